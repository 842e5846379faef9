#pragma once

#include "profile/selection.h"

namespace sonde {

// What was profiled.
std::string subject(const Profile& profile);
// How much of the event there was, in a few words.
std::string headline(const Profile& profile, const Group& all);
// The headline, the kinds of code or of waiting, and the event's caveats.
std::string summary(const Profile& profile, const Group& all);
std::string event_caveats(const Profile& profile, const Group& all);

// All that a reader must know to trust the figures: lost samples, damage, and the agent's notices.
std::string caveats(const Profile& profile);

// Everything but the samples, for `sonde info`.
std::string description(const Profile& profile);

}  // namespace sonde
