#include "runtimes/coreclr/abi.h"

#include <utf8.h>

namespace sonde::clr {

std::string to_utf8(std::u16string_view text) {
  std::string converted;
  try {
    utf8::utf16to8(text.begin(), text.end(), std::back_inserter(converted));
  } catch (const utf8::exception&) {
    converted += "\uFFFD";
  }
  return converted;
}

}  // namespace sonde::clr
