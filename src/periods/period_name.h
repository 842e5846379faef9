#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sonde {

// A period's file is named after its start, its length and its writer: "20270102T031200Z-60s-1a2b3c4d.sonde".
// Times are seconds since 1970.
struct PeriodName {
  int64_t start = 0;
  uint32_t length = 0;
  uint32_t writer = 0;

  int64_t end() const { return start + length; }
  std::string text() const;
  // Nothing for any name that `text` would not give.
  static std::optional<PeriodName> parse(const std::string& text);
};

// Beside a period's file, under its name and one of these.
constexpr const char* kUnsentSuffix = ".unsent";
constexpr const char* kRewriteSuffix = ".tmp";

// Oldest first.
std::vector<PeriodName> periods_in(const std::string& folder);

}  // namespace sonde
