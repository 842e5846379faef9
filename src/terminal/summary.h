#pragma once

#include "profile/selection.h"

namespace sonde {

using Notes = std::vector<std::string>;

// What was profiled.
std::string subject(const Profile& profile);
// How much of the event there was, in a few words.
std::string headline(const Profile& profile, const Group& all);
// The headline, the kinds of code or of waiting, and the event's caveats.
std::string summary(const Profile& profile, const Group& all);
Notes event_caveats(const Profile& profile, const Group& all);

// All that a reader must know to trust the figures: lost samples, damage, and the agent's notices.
Notes caveats(const Profile& profile);
std::string notes_text(const Notes& notes);

// Everything but the samples, for `sonde info`.
std::string description(const Profile& profile);

}  // namespace sonde
