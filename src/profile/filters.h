#pragma once

#include <optional>

#include "profile/time_range.h"

namespace sonde {

// As the user typed them. An empty one keeps everything, and case does not matter.
struct Filters {
  std::string process;  // a pid, or a part of a name
  std::string thread;   // an id, or a part of a name
  TypedRange range;
  std::vector<std::string> focus;  // a stack must have each of these in a frame's name
  std::vector<std::string> ignore;
  std::vector<std::string> labels;  // each "key=value", or a key alone; these are matched exactly
};

// Removes what does not pass, so that all that reads the profile agrees. Throws Error for a filter that names
// nothing in it. `range` is for a profile that is only a part of its recording.
void apply_filters(const Filters& filters, Profile& profile, std::optional<TimeRange> range = std::nullopt);

// For each stack: whether a function that passes the test is anywhere in it.
template <class Test>
std::vector<bool> stacks_with(const Profile& profile, Test test) {
  std::vector<bool> passes;
  for (const Profile::Function& function : profile.functions) passes.push_back(test(function.name));
  std::vector<bool> stacks(profile.stacks.size());
  for (size_t index = 1; index < stacks.size(); ++index) {
    const auto [caller, frame] = profile.stacks[index];
    stacks[index] = stacks[caller] || passes[profile.frames[frame].function];
  }
  return stacks;
}

}  // namespace sonde
