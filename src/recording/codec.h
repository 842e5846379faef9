#pragma once

#include <optional>
#include <string>

#include "binary/byte_reader.h"
#include "recording/records.h"

namespace sonde::record {

void encode(const Record& record, std::string& out);

// Reads one record, or skips one of an unknown type. Throws Malformed.
std::optional<Record> decode(ByteReader& in);

}  // namespace sonde::record
