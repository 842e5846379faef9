#include "terminal/table.h"

#include <fmt/format.h>

#include "terminal/units.h"

namespace sonde {

Cell Cell::number(uint64_t number) { return {number, format_number(number)}; }
Cell Cell::time(uint64_t microseconds) {
  return {microseconds, microseconds < 995 ? fmt::format("{:.2f} ms", static_cast<double>(microseconds) / 1e3)
                                           : format_time(microseconds)};
}
Cell Cell::size(uint64_t bytes) { return {bytes, format_size(bytes)}; }
Cell Cell::weight(Unit unit, uint64_t weight) { return {weight, format_weight(unit, weight)}; }
Cell Cell::share(uint64_t part, uint64_t whole) {
  return {whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole), format_share(part, whole)};
}

std::string Table::text() const {
  // One very long name must not push every row's later columns off the screen.
  constexpr size_t kMaxWidth = 48;
  if (rows.empty()) return {};
  std::vector<std::string> lines(rows.size() + 1);
  for (size_t column = 0; column < columns.size(); ++column) {
    size_t width = 0;
    bool words = false;
    for (const auto& row : rows) {
      width = std::max(width, fmt::formatted_size("{}", row[column].text));
      words |= std::holds_alternative<std::string>(row[column].value);
    }
    if (width == 0) continue;
    width = std::min(std::max(width, columns[column].size()), kMaxWidth);
    for (size_t line = 0; line < lines.size(); ++line) {
      const std::string& text = line == 0 ? columns[column] : rows[line - 1][column].text;
      lines[line] += words ? fmt::format("  {:<{}}", text, width) : fmt::format("  {:>{}}", text, width);
    }
  }
  std::string text;
  for (const std::string& line : lines) text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return left_out == 0 ? text : text + fmt::format("  and {} more\n", format_number(left_out));
}

}  // namespace sonde
