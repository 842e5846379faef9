#include "terminal/diff_table.h"

#include <fmt/core.h>

#include "terminal/units.h"

namespace sonde {
namespace {

uint64_t whole(double weight) { return static_cast<uint64_t>(std::min(std::abs(weight) + 0.5, 1e18)); }

Cell share_of_total(const Comparison& comparison, double growth) {
  if (comparison.total.before == 0) return {};
  return {growth / comparison.total.before, fmt::format("{:+.1f}%", 100 * growth / comparison.total.before)};
}

}  // namespace

std::string format_growth(Unit unit, double growth) {
  return (growth < 0 ? "-" : "+") + format_weight(unit, whole(growth));
}

std::string diff_headline(const Comparison& comparison) {
  const Comparison::Change& total = comparison.total;
  const size_t real = std::ranges::count_if(comparison.changes, &Comparison::Change::real);
  const std::string share = share_of_total(comparison, total.growth()).text;
  return fmt::format(
      "{} before, {} after{}. {} beyond sampling noise.", format_weight(comparison.unit, whole(total.before)),
      format_weight(comparison.unit, whole(total.after)), share.empty() ? "" : " (" + share + ")",
      real == 0 ? "No change is" : format_count(real, "change") + (real == 1 ? " is" : " are"));
}

Table diff_table(const Comparison& comparison, size_t limit) {
  const Unit unit = comparison.unit;
  const bool time = unit == Unit::microseconds;
  return Table{"changes", {"verdict", "change", "of total", "noise", "before", "after", "name"}}.fill(
      comparison.changes, limit, [&](const Comparison::Change& change) {
        const char* verdict = !change.real()        ? "noise"
                              : change.growth() > 0 ? (time ? "slower" : "more")
                                                    : (time ? "faster" : "less");
        return std::vector<Cell>{Cell::words(verdict),
                                 {change.growth(), format_growth(unit, change.growth())},
                                 share_of_total(comparison, change.growth()),
                                 Cell::weight(unit, whole(change.noise)),
                                 Cell::weight(unit, whole(change.before)),
                                 Cell::weight(unit, whole(change.after)),
                                 Cell::words(change.name)};
      });
}

}  // namespace sonde
