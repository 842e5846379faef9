#include "binary/error.h"
#include "binary/text.h"
#include "capture/live_profile.h"
#include "cli/verbs.h"
#include "terminal/screen.h"
#include "terminal/summary.h"
#include "terminal/table.h"
#include "terminal/units.h"

namespace sonde::cli {
namespace {

Cell quantity(double value, const std::string& unit) {
  const auto whole = [&](double scale) { return static_cast<uint64_t>(std::llround(value * scale)); };
  const bool plain = value >= 0 && value < 0x1p52;
  if (plain && (unit == "bytes" || unit == "By" || unit == "B")) return {value, format_size(whole(1))};
  if (plain && (unit == "us" || unit == "100ns")) return {value, format_time(whole(unit == "us" ? 1 : 0.1))};
  const bool exact = plain && (value == std::trunc(value) || value >= 1000);
  const bool says_more = !unit.empty() && unit != "count" && !unit.starts_with('{');
  return {value,
          (exact ? format_number(whole(1)) : fmt::format("{:.4g}", value)) + (says_more ? " " + unit : "")};
}

std::string table_of(const Profile& profile, const Counters& counters) {
  const auto row = [&](const Profile::Counter* counter) {
    const record::Counter& facts = counter->facts;
    const auto [start, first] = counter->values.front();
    const auto [end, last] = counter->values.back();
    std::vector<Cell> cells(4);
    cells[0] = facts.type == CounterType::string ? Cell{0.0, counter->texts[static_cast<size_t>(last)]}
                                                 : quantity(last, facts.unit);
    if (facts.type != CounterType::string && facts.variance == Variance::monotonic && end > start) {
      cells[1] = quantity(1e6 * (last - first) / static_cast<double>(end - start), facts.unit);
    } else if (const auto [least, most] =
                   std::ranges::minmax(counter->values, {}, &std::pair<Profile::Time, double>::second);
               facts.type != CounterType::string && least.second != most.second) {
      cells[2] = quantity(least.second, facts.unit);
      cells[3] = quantity(most.second, facts.unit);
    }
    cells.push_back(profile.processes.size() > 2 ? Cell::id(profile.processes[counter->process].facts.pid)
                                                 : Cell());
    cells.push_back(Cell::words(facts.section));
    cells.push_back(Cell::words(counter->full_name()));
    return cells;
  };
  return subject(profile) + ": " + format_count(counters.size(), "counter") + "\n\n" +
         Table{"counters", {"value", "per second", "least", "most", "pid", "section", "name"}}
             .fill(counters, 0, row)
             .text();
}

std::string written(const Profile& profile, const CountersOptions& options) {
  const Counters found = find_counters(profile, options.names);
  switch (options.format) {
    case CounterFormat::json_lines: return counter_json_lines(profile, found);
    case CounterFormat::csv: return counter_csv_rows(profile, found);
    case CounterFormat::prometheus: return counter_metrics(profile, found);
    default: return table_of(profile, found);
  }
}

void show_live(const CountersOptions& options) {
  const auto end = deadline_after(duration_of(options.duration));
  const Target target = Target::inspect(options.pid);
  SessionRequest request{.events = 0};
  options.counting.add_to(request);
  LiveProfile live(target, request);

  if (options.format == CounterFormat::csv) print(kCounterCsvHeader);
  std::optional<Screen> screen;
  if (options.format == CounterFormat::table) screen.emplace();
  Profile& profile = live.profile();
  Profile::Time shown = 0;
  for (int rounds = 0; !(screen && screen->asked_to_quit()) && live.step(end);) {
    if (profile.counters.size() < 2 || profile.counters[1].values.empty()) continue;
    const Profile::Time latest = profile.counters[1].values.back().first;
    if (std::exchange(shown, latest) == latest) continue;
    if (options.format == CounterFormat::prometheus) {
      // One exposition has one value of each, and .NET's come only with the second round.
      if (++rounds == (target.is_dotnet() ? 2 : 1)) break;
      continue;
    }
    screen ? screen->draw(written(profile, options)) : print(written(profile, options));
    // A table's rates are over the last interval.
    for (Profile::Counter& counter : profile.counters)
      std::erase_if(counter.values, [&](const auto& value) { return !screen || value.first != latest; });
  }
  screen.reset();
  if (options.format == CounterFormat::prometheus) print(written(profile, options));
  for (const std::string& notice : profile.notices) tell("note: " + notice + "\n");
  if (live.finish()) tell(fmt::format("Process {} has ended.\n", target.pid));
}

}  // namespace

void Counting::add_to(SessionRequest& request) const {
  constexpr uint64_t kShortest = 100'000;  // .NET's own limit
  constexpr uint64_t kLongest = 86'400'000'000;
  constexpr size_t kMaxSources = 4096;
  request.counter_interval = std::min(parse_duration(interval, kShortest), kLongest) / 1000;
  request.counter_sources.clear();
  for (const std::string& source : sources) request.counter_sources += source + ",";
  if (request.counter_sources.find(';') != std::string::npos || request.counter_sources.size() > kMaxSources)
    throw Error("--event-source takes names with commas between, up to 4,096 bytes in all.").with_status(2);
}

int counters(const CountersOptions& options) {
  if (options.input.recording.empty() == (options.pid == 0))
    throw Error(
        "give either a recording or a pid: `sonde counters app.sonde`, or `sonde counters --pid 1234`.")
        .with_status(2);
  if (options.pid != 0) return show_live(options), 0;
  const Profile profile = options.input.load();
  if (profile.counters.size() < 2)
    throw Error("the recording has no counters; make one with `sonde record -e cpu,counters`.");
  if (find_counters(profile, options.names).empty())
    throw Error("no counter matches; leave out the filters to see them all.");
  for (const std::string& notice : profile.notices) tell("note: " + notice + "\n");
  print((options.format == CounterFormat::csv ? kCounterCsvHeader : "") + written(profile, options));
  return 0;
}

}  // namespace sonde::cli
