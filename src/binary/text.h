#pragma once

#include <string>
#include <vector>

namespace sonde {

// Valid UTF-8 that cannot steer a terminal or break a line: anything else becomes U+FFFD.
std::string printable(std::string_view text);

std::string trimmed(std::string_view text);
// The parts that are not empty, trimmed.
std::vector<std::string> split(std::string_view text, char separator);
// With each %XX as its byte.
std::string percent_decoded(std::string_view text);
// ASCII lower case, without the white space around it.
std::string folded(std::string_view text);
// With one before each of the `special` characters.
std::string with_backslashes(std::string_view text, std::string_view special);

}  // namespace sonde
