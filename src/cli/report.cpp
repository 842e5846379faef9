#include <fmt/format.h>

#include "cli/verbs.h"
#include "profile/findings.h"
#include "profile/live_heap.h"
#include "terminal/event_tables.h"
#include "terminal/report_writer.h"
#include "terminal/summary.h"
#include "terminal/units.h"

namespace sonde::cli {
namespace {

constexpr size_t kMaxMatches = 5;

std::string tables_text(const std::vector<Table>& tables) {
  std::string text;
  for (const Table& table : tables) text += (text.empty() || table.rows.empty() ? "" : "\n") + table.text();
  return text;
}

// `wanted` holds the functions that --callers or --source named.
std::string body(const ReportWriter& writer, const Group& group, const ReportOptions& options,
                 const std::vector<Cost>& wanted) {
  const Profile& profile = writer.profile;
  const Detail detail = options.full ? Detail::full : Detail::folded;
  if (options.kind == ReportKind::tree) return writer.tree(CallTree::top_down(profile, group, detail));
  if (options.kind == ReportKind::lines) return writer.lines(costs(profile, group, detail, CostOf::lines));
  if (wanted.empty() && group.event != Event::cpu && !options.full)
    return tables_text(event_tables(profile, group, writer.whole, writer.limit));
  if (wanted.empty()) return writer.methods(costs(profile, group, detail, CostOf::functions));
  std::string text;
  for (const Cost& function : std::span(wanted).first(std::min(wanted.size(), kMaxMatches))) {
    if (!text.empty()) text += "\n";
    text += options.callers.empty()
                ? writer.source(function, costs(profile, group, detail, CostOf::lines), options.source_root)
                : writer.tree(
                      CallTree::callers_of(profile.frames[function.frame].function, profile, group, detail));
  }
  if (wanted.size() > kMaxMatches)
    text += fmt::format("\n{} more match; give more of the name.\n", wanted.size() - kMaxMatches);
  return text;
}

std::string findings_text(const Profile& profile) {
  std::string text;
  for (const Finding& finding : find_findings(profile)) {
    text += fmt::format("\nfinding, {}: {}\n", finding.kind, finding.text);
    for (const std::string& frame : finding.stack) text += "    " + frame + "\n";
  }
  return text;
}

std::string groups_text(const Profile& profile, const std::vector<Group>& groups, const Group& all,
                        const ReportOptions& options) {
  std::vector<Cost> wanted;
  if (const std::string name = options.callers + options.source; !name.empty()) {
    wanted = find_functions(
        profile, costs(profile, all, options.full ? Detail::full : Detail::folded, CostOf::functions), name);
  }
  if (all.sample_count == 0) return {};
  const ReportWriter writer{profile, all.weight, options.limit, all.event};
  std::string text;
  const size_t shown =
      options.limit == 0 ? groups.size() : std::min(groups.size(), std::max<size_t>(options.limit, 30));
  for (const Group& group : std::span(groups).first(shown)) {
    text += "\n";
    if (!group.name.empty()) {
      text += fmt::format("{}: {}, {}\n", group.name, format_share(group.weight, all.weight),
                          format_weight(all.event, group.weight));
    }
    text += body(writer, group, options, wanted);
  }
  if (shown < groups.size())
    text += fmt::format("\nand {} lighter groups; --limit 0 shows all\n", groups.size() - shown);
  return text;
}

std::string other_events(const Profile& profile, Event shown) {
  std::vector<std::string_view> names;
  for (size_t event = 0; event < kEventCount; ++event) {
    if (static_cast<Event>(event) != shown && profile.recorded(static_cast<Event>(event)))
      names.push_back(kEventNames[event]);
  }
  return names.empty() ? "" : fmt::format("\nAlso recorded, for --event: {}\n", fmt::join(names, ", "));
}

std::string leaks_text(const Profile& profile, size_t limit) {
  chosen_event(profile, {.event = Event::heap});
  const size_t count = full_census_count(profile);
  if (count < kLeastFullCensuses) {
    return fmt::format(
        "only {} seen, and it takes {} to tell a leak from garbage. Record for longer, or see what is alive "
        "with --event heap.\n",
        format_count(count, "full collection"), kLeastFullCensuses);
  }
  const Table leaks = leak_table(profile, limit);
  return fmt::format(
      "{} kept growing across {}\n{}",
      leaks.rows.empty() ? "no site" : format_count(leaks.rows.size() + leaks.left_out, "site"),
      format_count(count, "full collection"), leaks.rows.empty() ? "" : "\n" + leaks.text());
}

std::string gc_text(const Profile& profile, size_t limit) {
  uint64_t paused = 0;
  for (const Profile::Marker& marker : profile.markers)
    paused += marker.name == record::kGcPauseMarker ? marker.duration : 0;
  if (paused == 0) return "no GC pauses\n";
  return fmt::format("paused for {}, {} of {}\n\n{}", format_time(paused),
                     format_share(paused, profile.end - profile.start),
                     format_time(profile.end - profile.start), tables_text(gc_tables(profile, limit)));
}

std::string report_text(const Profile& profile, const ReportOptions& options) {
  if (options.kind == ReportKind::gc) return gc_text(profile, options.limit);
  if (options.kind == ReportKind::leaks) return leaks_text(profile, options.limit);
  if (options.kind == ReportKind::threads) {
    const Table threads = thread_table(profile, options.limit);
    return format_count(threads.rows.size() + threads.left_out, "thread") + "\n\n" + threads.text();
  }
  const std::vector<Group> groups = select(profile, options.selection);
  const Group all = merged(groups);
  const bool first_look =
      options.kind == ReportKind::usual && options.callers.empty() && options.source.empty();
  return summary(profile, all) + caveats(profile) + (first_look ? findings_text(profile) : "") +
         groups_text(profile, groups, all, options) +
         (options.selection.event ? "" : other_events(profile, all.event));
}

}  // namespace

std::string overview(const Profile& profile) {
  std::vector<Event> events{chosen_event(profile, {})};
  for (size_t event = static_cast<size_t>(events[0]) + 1; event < kEventCount; ++event) {
    if (profile.recorded(static_cast<Event>(event))) events.push_back(static_cast<Event>(event));
  }
  std::string text;
  for (const Event event : events) {
    const std::vector<Group> groups = select(profile, {.event = event});
    const std::string head = summary(profile, groups.front());
    text += text.empty() ? subject(profile) + ": " + head + caveats(profile) + findings_text(profile)
                         : fmt::format("\n{}: {}", kEventNames[static_cast<size_t>(event)], head);
    text += groups_text(profile, groups, groups.front(), {.limit = events.size() == 1 ? 10U : 5U});
  }
  return text;
}

int report(const ReportOptions& options) {
  const Profile profile = options.input.load();
  print(subject(profile) + ": " + report_text(profile, options));
  return 0;
}

}  // namespace sonde::cli
