#pragma once

#include <string>

#include "binary/byte_reader.h"

namespace sonde {

constexpr Bytes kGzipMagic = "\x1F\x8B";

std::string gzip(Bytes bytes);
// Throws Malformed, also for more than `limit` bytes.
std::string gunzip(Bytes packed, size_t limit);

}  // namespace sonde
