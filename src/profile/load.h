#pragma once

#include "binary/byte_reader.h"
#include "profile/profile.h"

namespace sonde {

// Reads a .sonde file, all of those in a folder, or another tool's profile. Throws Error.
Profile load_profile(const std::string& path);
Profile load_profile_from_bytes(Bytes recording, const std::string& name);

}  // namespace sonde
