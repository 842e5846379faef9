#include "terminal/units.h"

#include "binary/error.h"
#include "binary/quantities.h"

namespace sonde {

std::string format_time(uint64_t microseconds) {
  const auto value = static_cast<double>(microseconds);
  if (value >= 999'500) return fmt::format("{:.2f} s", value / 1e6);
  return fmt::format("{:.{}f} ms", value / 1e3, value < 9'950 ? 1 : 0);
}

std::string format_size(uint64_t bytes) {
  const auto value = static_cast<double>(bytes);
  if (bytes < 1000) return fmt::format("{} B", bytes);
  if (value >= 999.95e6) return fmt::format("{:.2f} GB", value / 1e9);
  return value < 999.95e3 ? fmt::format("{:.1f} kB", value / 1e3) : fmt::format("{:.1f} MB", value / 1e6);
}

std::string format_weight(Unit unit, uint64_t weight) {
  if (unit == Unit::count) return format_number(weight);
  return unit == Unit::bytes ? format_size(weight) : format_time(weight);
}

const char* weight_name(Unit unit) {
  return unit == Unit::microseconds ? "time" : kUnitNames[static_cast<size_t>(unit)];
}

std::string format_share(uint64_t part, uint64_t whole) {
  return fmt::format("{:.1f}%",
                     whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string format_number(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string format_count(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_number(count), noun,
                     count == 1            ? ""
                     : noun.ends_with('s') ? "es"
                                           : "s");
}

uint64_t parse_duration(const std::string& text, uint64_t least) {
  const auto microseconds = read_duration(text);
  if (!microseconds || *microseconds < least) {
    throw Error("\"{}\" is not a duration between {}ms and 365d; write one such as 500ms, 30s, 1.5m or 2h.",
                text, least / 1000)
        .with_status(2);
  }
  return *microseconds;
}

}  // namespace sonde
