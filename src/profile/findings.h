#pragma once

#include "profile/profile.h"

namespace sonde {

// Something that the recording clearly shows.
struct Finding {
  std::string kind;
  std::string text;                // a sentence, with the figure behind it
  std::vector<std::string> stack;  // innermost first; empty when the recording has none for it
};

std::vector<Finding> find_findings(const Profile& profile);

}  // namespace sonde
