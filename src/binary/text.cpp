#include "binary/text.h"

#include <utf8.h>

#include <charconv>

#include <algorithm>

namespace sonde {

std::string printable(std::string_view text) {
  constexpr char32_t kReplacement = 0xFFFD;
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  // The space keeps a character that is cut short at the very end from being an error.
  std::u32string characters = utf8::utf8to32(utf8::replace_invalid(std::string(text) + " "));
  if (characters.back() == ' ') characters.pop_back();
  for (char32_t& c : characters) {
    const bool control = c < 0x20 || (c >= 0x7F && c <= 0x9F);
    const bool rearranges = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    if (control || rearranges) c = kReplacement;
  }
  return utf8::utf32to8(characters);
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = 0;
    const char* end = text.data() + std::min(at + 3, text.size());
    const bool escaped =
        text[at] == '%' && std::from_chars(text.data() + at + 1, end, byte, 16).ptr == text.data() + at + 3;
    plain += escaped ? static_cast<char>(byte) : text[at];
    at += escaped ? 2 : 0;
  }
  return plain;
}

std::string trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(kSpace) + 1));
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    if (std::string part = trimmed(text.substr(start, end - start)); !part.empty())
      parts.push_back(std::move(part));
  }
  return parts;
}

std::string folded(std::string_view text) {
  std::string lower = trimmed(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text)
    escaped += special.find(c) == special.npos ? std::string{c} : std::string{'\\', c};
  return escaped;
}

}  // namespace sonde
