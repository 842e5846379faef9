#include "binary/quantities.h"

#include <charconv>
#include <map>

#include "binary/text.h"

namespace sonde {
namespace {

std::optional<uint64_t> read_quantity(std::string_view text, const std::map<std::string, double>& units,
                                      double most) {
  const std::string plain = folded(text);
  double number = 0;
  const char* end = std::from_chars(plain.data(), plain.data() + plain.size(), number).ptr;
  const auto unit = units.find(folded(end));
  if (unit == units.end() || end == plain.data() || !(number >= 0 && number * unit->second <= most))
    return std::nullopt;
  return static_cast<uint64_t>(number * unit->second);
}

}  // namespace

std::optional<uint64_t> read_duration(std::string_view text) {
  return read_quantity(text,
                       {{"", 1e6},
                        {"ms", 1e3},
                        {"s", 1e6},
                        {"sec", 1e6},
                        {"m", 60e6},
                        {"min", 60e6},
                        {"h", 3600e6},
                        {"d", 86400e6}},
                       365 * 86400e6);
}

std::optional<uint64_t> read_size(std::string_view text) {
  return read_quantity(text,
                       {{"", 1},
                        {"b", 1},
                        {"k", 1e3},
                        {"kb", 1e3},
                        {"kib", 0x1p10},
                        {"m", 1e6},
                        {"mb", 1e6},
                        {"mib", 0x1p20},
                        {"g", 1e9},
                        {"gb", 1e9},
                        {"gib", 0x1p30},
                        {"tb", 1e12}},
                       1e15);
}

}  // namespace sonde
