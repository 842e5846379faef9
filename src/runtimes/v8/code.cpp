#include "runtimes/v8/code.h"

#include <charconv>
#include <map>

namespace sonde::v8 {
namespace {

// Takes ":12" off the end.
bool take_number(std::string_view& text, uint32_t& number) {
  const size_t colon = text.rfind(':');
  if (colon == text.npos) return false;
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), number);
  if (error != std::errc() || end != text.end()) return false;
  text = text.substr(0, colon);
  return true;
}

bool is_script_tag(std::string_view tag) {
  return tag == "JS" || tag == "Script" || tag == "Eval" || tag == "Function" || tag == "LazyCompile";
}

std::map<uint32_t, Position> deoptimizations_in(Bytes relocations) {
  // Relocations are written backwards. A deoptimization has four of consecutive modes: each is the mode, a
  // step in the code, and the character, the inlining, the reason or the id (Assembler::RecordDeoptReason).
  const std::string forwards(relocations.rbegin(), relocations.rend());
  constexpr size_t kGroupSize = 21;
  std::map<uint32_t, Position> by_id;
  for (size_t at = 0; at + kGroupSize <= forwards.size(); ++at) {
    const Bytes group = Bytes(forwards).substr(at, kGroupSize);
    const auto follows = [&](size_t place, int modes) {
      return group[place] == group[0] + 4 * modes && group[place + 1] == 0;
    };
    if ((group[0] & 3) != 3 || !follows(6, 1) || !follows(12, 2) || !follows(15, 3)) continue;
    by_id[read_at<uint32_t>(group, 17)] = {uint64_t{read_at<uint32_t>(group, 2) + 1} << 1 |
                                           uint64_t{read_at<uint32_t>(group, 8) + 1} << 31};
    at += kGroupSize - 1;
  }
  return by_id;
}

}  // namespace

std::pair<uint32_t, uint32_t> Script::place_of(int64_t character) const {
  const auto end = std::ranges::lower_bound(line_ends, character);
  const int64_t line = end - line_ends.begin() + 1 + line_offset;
  if (character < 0 || end == line_ends.end() || line <= 0) return {};
  return {line, character + (end == line_ends.begin() ? 1 : -int64_t{end[-1]})};
}

Position position_at(Bytes table, int64_t offset) {
  ByteReader in(table);
  const auto zigzag = [&] {
    const uint64_t number = in.uleb();
    return number >> 1 ^ -(number & 1);
  };
  Position found;
  for (int64_t at = -1; !in.done();) {
    const auto step = static_cast<int32_t>(zigzag());
    at += step < 0 ? ~step : step;  // the sign marks an expression
    if (at > offset) break;
    found.bits += zigzag();
  }
  return found;
}

std::vector<Landmark> find_landmarks(Bytes body, size_t instructions_size, Bytes relocations) {
  constexpr int64_t kExitSize = 4;  // the code ends with an exit for each deoptimization, in order
  const std::map<uint32_t, Position> by_id = deoptimizations_in(relocations);
  std::vector<Landmark> landmarks;
  const auto add = [&](size_t end, int64_t id) {
    if (const auto found = by_id.find(id); found != by_id.end() && found->first == id)
      landmarks.push_back({static_cast<uint32_t>(end - 1), found->second});
  };
  // A MaglevSafepointTable.
  ByteReader in(body, instructions_size + 4);
  const uint32_t count = in.u32();
  const uint32_t sizes = in.u32();
  in.skip(4);
  const auto number = [&](int size_at) {
    int64_t value = 0;
    const Bytes bytes = in.take(sizes >> size_at & 7);
    return std::memcpy(&value, bytes.data(), bytes.size()), value;
  };
  int64_t first_exit = 0;
  for (uint32_t i = 0; (sizes & 1) != 0 && i < count; ++i) {
    const int64_t returns_to = number(4);
    const int64_t id = number(7) - 1;
    const int64_t exit = number(4) - 1;
    in.skip(1), number(1);
    if (id >= 0) add(returns_to, id), first_exit = exit - kExitSize * id;
  }
  // A check ends in a conditional jump to its exit.
  const Bytes code = body.substr(0, std::min<size_t>(first_exit, instructions_size));
  for (size_t at = code.find('\x0F'); at != Bytes::npos && at + 6 <= code.size();
       at = code.find('\x0F', at + 1)) {
    const int64_t target = static_cast<int64_t>(at) + 6 + read_at<int32_t>(code, at + 2) - first_exit;
    if ((code[at + 1] & 0xF0) == 0x80 && target % kExitSize == 0) add(at + 6, target / kExitSize);
  }
  std::ranges::sort(landmarks, {}, &Landmark::offset);
  return landmarks;
}

Position position_at(const std::vector<Landmark>& landmarks, int64_t offset) {
  const auto next = std::ranges::lower_bound(landmarks, offset, {}, &Landmark::offset);
  if (next == landmarks.end()) return {};
  if (next == landmarks.begin()) return next->offset == offset ? next->position : Position();
  return (next->offset - offset <= offset - next[-1].offset ? *next : next[-1]).position;
}

Tier CodeName::tier_of(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == text.npos || !is_script_tag(text.substr(0, colon))) return Tier::none;
  const std::string_view marks = text.substr(colon + 1, 2);
  if (marks.starts_with('^')) return Tier::baseline;
  if (marks.starts_with('+') || marks == "o+") return Tier::mid_tier;
  return marks.starts_with('*') || marks == "o*" ? Tier::optimized : Tier::interpreted;
}

CodeName::CodeName(std::string_view text) {
  const Tier tier = tier_of(text);
  if (tier == Tier::none) {
    const size_t source = text.starts_with("RegExp.") ? text.find("src: '") : text.npos;
    name = !text.starts_with("RegExp") ? "[stub]"
           : source == text.npos
               ? "RegExp /" + std::string(text.substr(text.find(':') + 1)) + "/"
               : "RegExp /" + std::string(text.substr(source + 6, text.rfind("' flags") - source - 6)) + "/";
    return;
  }
  text.remove_prefix(text.find(':') + 1);
  if (tier != Tier::interpreted && text.starts_with('o')) text.remove_prefix(1);
  text.remove_prefix(std::min(text.find_first_not_of("~^+*'"), text.size()));
  if (!take_number(text, column) || !take_number(text, line)) line = column = 1;
  // Either part may hold spaces.
  size_t space = std::min({text.find(" /"), text.find(" file:"), text.find(" node:")});
  if (space == text.npos) space = text.starts_with(' ') ? 0 : text.rfind(' ');
  name = text.substr(0, space);
  if (space != text.npos) url = text.substr(space + 1);
  if (url.empty() && space != text.npos) url = "eval";
}

}  // namespace sonde::v8
