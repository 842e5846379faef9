#include <charconv>

#include "binary/error.h"
#include "binary/text.h"
#include "cli/verbs.h"
#include "formats/html.h"
#include "terminal/diff_table.h"
#include "terminal/json_tables.h"
#include "terminal/summary.h"

namespace sonde::cli {
namespace {

// Apart from 1, which is for errors, so that a script can tell the two.
constexpr int kRegressed = 3;

double parse_percent(const std::string& text) {
  const std::string plain = folded(text);
  double percent = -1;
  const std::string rest = folded(std::from_chars(plain.data(), plain.data() + plain.size(), percent).ptr);
  // A bare 0.05 could be meant either way.
  if (!(percent >= 0 && percent < 1e9) || (rest != "%" && (!rest.empty() || (percent > 0 && percent < 1))))
    throw Error("\"{}\" is not a percentage; write one such as 5% or 0.5%.", text).with_status(2);
  return percent / 100;
}

// Empty if nothing grew by more than that share of the first total.
std::string regression(const Comparison& comparison, double share) {
  const auto too_much = [&](const Comparison::Change& change) {
    return change.real() && change.growth() > share * comparison.total.before;
  };
  const auto worst = std::ranges::max_element(comparison.changes, {}, [](const auto& change) {
    return std::pair(change.real() && change.growth() > 0, change.growth());
  });
  if (worst == comparison.changes.end() || (!too_much(*worst) && !too_much(comparison.total))) return {};
  return fmt::format("more than {:g}% worse: the total changed by {}, and {} by {}.", 100 * share,
                     format_growth(comparison.unit, comparison.total.growth()), worst->name,
                     format_growth(comparison.unit, worst->growth()));
}

}  // namespace

int diff(const DiffOptions& options) {
  const double limit = options.fail_above.empty() ? 0 : parse_percent(options.fail_above);
  const Profile before = options.before.load();
  const Profile after = Input{options.after, options.before.filters}.load();
  const Comparison comparison(before, after, options.selection, options.normalize);
  if (!options.output.empty())
    write_output(options.output, {options.before.recording, options.after},
                 [&] { return write_diff_html(comparison); });
  const std::string failure = options.fail_above.empty() ? "" : regression(comparison, limit);
  const Table table = diff_table(comparison, options.limit);
  Notes notes = caveats(before);
  std::ranges::copy_if(caveats(after), std::back_inserter(notes),
                       [&](const std::string& note) { return std::ranges::count(notes, note) == 0; });
  const std::string_view event = kEventNames[static_cast<size_t>(comparison.sides[0].all.event)];
  if (options.json) {
    Json json;
    json.field("event", event)
        .field("unit", kUnitNames[static_cast<size_t>(comparison.unit)])
        .values("notes", notes);
    add_values(json.field("before", comparison.total.before)
                   .field("after", comparison.total.after)
                   .field("failed", !failure.empty()),
               table);
    print(json.finish());
  } else if (options.output != "-") {
    print(fmt::format("{}: {}\n{}\n{}", event, diff_headline(comparison), notes_text(notes), table.text()));
  }
  if (failure.empty()) return 0;
  tell("sonde: " + failure + "\n");
  return kRegressed;
}

}  // namespace sonde::cli
