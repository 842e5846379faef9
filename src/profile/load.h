#pragma once

#include "binary/byte_reader.h"
#include "profile/filters.h"

namespace sonde {

// Reads a .sonde file, all of those in a folder, or another tool's profile. Throws Error.
Profile load_profile(const std::string& path);
// With only what passes the filters. Of a folder of periods, only those in the range are read.
Profile load_profile(const std::string& path, const Filters& filters);
Profile load_profile_from_bytes(Bytes recording, const std::string& name);

}  // namespace sonde
