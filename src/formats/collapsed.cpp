#include "formats/collapsed.h"

#include <algorithm>

namespace sonde {
namespace {

// The format has no escapes.
void append_frame(std::string_view name, std::string& line) {
  if (!line.empty()) line += ';';
  std::ranges::replace_copy(name, std::back_inserter(line), ';', ':');
}

}  // namespace

std::string to_collapsed(const Profile& profile, const std::vector<Group>& groups, Detail detail) {
  std::map<std::string, uint64_t> weights;
  StackReader reader(profile, detail);
  for (const Group& group : groups) {
    for (const StackWeight& stack : group.stacks) {
      std::string line;
      if (!group.name.empty()) append_frame("[" + group.name + "]", line);
      for (const Profile::Index frame : reader.frames(stack))
        append_frame(profile.function_of(frame).name, line);
      if (stack.weight != 0) weights[std::move(line)] += stack.weight;
    }
  }
  std::string text;
  for (const auto& [line, weight] : weights)
    text.append(line).append(" ").append(std::to_string(weight)) += '\n';
  return text;
}

}  // namespace sonde
