#pragma once

#include "profile/selection.h"

namespace sonde {

// What was profiled, how much CPU time it took, and in what kind of code.
std::string summary(const Profile& profile, const std::vector<Group>& groups);

// All that a reader must know to trust the figures: lost samples, damage, and the agent's notices.
std::string caveats(const Profile& profile);

// Everything but the samples, for `sonde info`.
std::string description(const Profile& profile);

}  // namespace sonde
