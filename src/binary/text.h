#pragma once

#include <string>

namespace sonde {

// Valid UTF-8 that cannot steer a terminal or break a line: anything else becomes U+FFFD.
std::string printable(std::string_view text);

std::string trimmed(std::string_view text);
// ASCII lower case, without the white space around it.
std::string folded(std::string_view text);

}  // namespace sonde
