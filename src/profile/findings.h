#pragma once

#include "profile/selection.h"

namespace sonde {

// Something that the recording clearly shows.
struct Finding {
  std::string kind;
  std::string text;                // a sentence, with the figure behind it
  std::vector<std::string> stack;  // innermost first; empty when the recording has none for it
};

// `known` is an event's samples, neither split nor with idle time, if the caller has added them up already.
std::vector<Finding> find_findings(const Profile& profile, const Group* known = nullptr);

}  // namespace sonde
