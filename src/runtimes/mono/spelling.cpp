#include "runtimes/mono/spelling.h"

#include <algorithm>

#include "binary/text.h"

namespace sonde::mono {
namespace {

// Takes the last "<a, b>" off the text. The compiler's own names have brackets only at their start.
Names take_arguments(std::string_view& text) {
  if (!text.ends_with('>')) return {};
  Names arguments;
  size_t end = text.size() - 1;
  for (int at = static_cast<int>(end), depth = 0; at > 0; --at) {
    const char c = text[at];
    depth += c == '>' || c == ']' ? 1 : c == '<' || c == '[' ? -1 : 0;
    if (depth > 1 || (depth == 1 && c != ',')) continue;
    const std::string argument = trimmed(text.substr(at + 1, end - std::min<size_t>(end, at + 1)));
    arguments.insert(arguments.begin(), spell_type(argument, Qualify::no));
    end = at;
    if (depth == 1) continue;
    text = text.substr(0, at);
    return arguments;
  }
  return {};
}

}  // namespace

std::string spell_type(std::string_view text, Qualify qualify) {
  constexpr size_t kMaxLength = 4096;  // which also bounds the recursion
  constexpr std::pair<std::string_view, const char*> kKeywords[] = {{"single", "float"},
                                                                    {"int16", "short"},
                                                                    {"uint16", "ushort"},
                                                                    {"intptr", "nint"},
                                                                    {"uintptr", "nuint"}};
  if (text.size() > kMaxLength) return "[unnamed type]";
  const size_t ranks = text.find_last_not_of("[],*&") + 1;
  const std::string suffix(text.substr(ranks));
  text = text.substr(0, ranks);
  for (const auto& [monos, keyword] : kKeywords) {
    if (text == monos) return keyword + suffix;
  }
  for (const char* shared :
       {"_REF", "_INST", "_GSHAREDVT", "_INT", "_UINT", "_LONG", "_ULONG", "_BYTE", "_CHAR", "_BOOL"}) {
    if (text.starts_with('T') && text.ends_with(shared)) return {};
  }
  Names arguments = take_arguments(text);
  std::ranges::replace(arguments, std::string(), std::string("T"));
  if (const size_t dot = text.substr(0, text.find_first_of("/<")).rfind('.'); qualify == Qualify::no)
    text.remove_prefix(dot + 1);
  std::string name;
  for (std::span<const std::string> rest = arguments; !text.empty();) {
    const std::string part(text.substr(0, text.find('/')));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    const size_t tick = part.find('`');
    const size_t own = tick == std::string::npos
                           ? 0
                           : std::min<size_t>(std::strtoul(&part[tick + 1], nullptr, 10), rest.size());
    name += part.substr(0, tick) + angle_list(rest.first(own)) + (text.empty() ? "" : ".");
    rest = rest.subspan(own);
  }
  return name + suffix;
}

MethodText::MethodText(std::string_view text) {
  constexpr std::string_view kWrapper = "(wrapper ";
  if (const size_t end = text.find(") "); text.starts_with(kWrapper) && end != std::string_view::npos) {
    wrapper = text.substr(kWrapper.size(), end - kWrapper.size());
    text.remove_prefix(end + 2);
  }
  std::string_view owner = text.substr(0, text.find(':'));
  const std::string member = trimmed(text.substr(std::min(owner.size() + 1, text.size())));
  type = spell_type(owner, Qualify::yes);
  type_arguments = take_arguments(owner);
  std::string_view rest = member;
  method_arguments = take_arguments(rest);
  name = rest;
}

}  // namespace sonde::mono
