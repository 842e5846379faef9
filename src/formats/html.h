#pragma once

#include "formats/formats.h"
#include "profile/comparison.h"

namespace sonde {

// One page that needs no other file and no network.
std::string write_html(const Profile& profile, const WriteOptions& options);
// A differential flame graph, with the table of changes.
std::string write_diff_html(const Comparison& comparison);

}  // namespace sonde
