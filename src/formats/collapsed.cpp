#include "formats/collapsed.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace sonde {
namespace {

// The format has no escapes.
void append_frame(std::string_view name, std::string& line) {
  if (!line.empty()) line += ';';
  line += name;
  for (size_t at = line.size() - name.size(); (at = line.find(';', at)) != std::string::npos;) line[at] = ':';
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

void read_collapsed(Bytes text, Importer& importer) {
  constexpr std::string_view kSpace = " \t";
  importer.count_samples();
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(
        std::min(text.size(), line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
    line = line.substr(0, line.find_last_not_of(kSpace) + 1);
    line.remove_prefix(std::min(line.find_first_not_of(kSpace), line.size()));
    if (line.empty() || line.starts_with('#')) continue;
    const size_t gap = line.find_last_of(kSpace);
    double count = 0;
    const auto [end, error] =
        std::from_chars(line.begin() + (gap + 1), line.end(), count, std::chars_format::fixed);
    if (gap == std::string_view::npos || error != std::errc() || end != line.end() ||
        !(count >= 0 && count < 1e18) || count != std::floor(count))
      throw Malformed("line " + std::to_string(number) + " does not end in a space and a whole count");
    record::Id stack = 0;
    for (std::string_view frames = line.substr(0, line.find_last_not_of(kSpace, gap) + 1); !frames.empty();) {
      const std::string_view name = frames.substr(0, frames.find(';'));
      frames.remove_prefix(std::min(frames.size(), name.size() + 1));
      if (!name.empty()) stack = importer.stack(stack, importer.location({{std::string(name)}}));
    }
    importer.add_sample(Event::cpu, {.stack = stack, .weight = static_cast<uint64_t>(count)});
  }
}

}  // namespace sonde
