#include <fmt/format.h>

#include "cli/verbs.h"
#include "profile/findings.h"
#include "profile/live_heap.h"
#include "terminal/event_tables.h"
#include "terminal/json_tables.h"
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

bool shows_sites(const Profile& profile, const Group& group, const ReportOptions& options) {
  return group.event != Event::cpu && !options.full && !profile.imported;
}

Detail detail_of(const ReportOptions& options) { return options.full ? Detail::full : Detail::folded; }

std::vector<Cost> wanted_functions(const Profile& profile, const Group& all, const ReportOptions& options) {
  const std::string name = options.callers + options.source;
  return name.empty()
             ? std::vector<Cost>()
             : find_functions(profile, costs(profile, all, detail_of(options), CostOf::functions), name);
}

// `wanted` holds the functions that --callers or --source named.
std::string body(const ReportWriter& writer, const Group& group, const ReportOptions& options,
                 const std::vector<Cost>& wanted) {
  const Profile& profile = writer.profile;
  const Detail detail = detail_of(options);
  if (options.kind == ReportKind::tree) return writer.tree(CallTree::top_down(profile, group, detail));
  if (options.kind == ReportKind::lines) return writer.lines(costs(profile, group, detail, CostOf::lines));
  if (wanted.empty() && shows_sites(profile, group, options))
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

const Group* if_plain(const Group& all, const Selection& selection) {
  return selection.split == Split::none && !selection.idle ? &all : nullptr;
}

std::string findings_text(const Profile& profile, const Group* known) {
  std::string text;
  for (const Finding& finding : find_findings(profile, known)) {
    text += fmt::format("\nfinding, {}: {}\n", finding.kind, finding.text);
    for (const std::string& frame : finding.stack) text += "    " + frame + "\n";
  }
  return text;
}

std::string groups_text(const Profile& profile, const std::vector<Group>& groups, const Group& all,
                        const ReportOptions& options) {
  const std::vector<Cost> wanted = wanted_functions(profile, all, options);
  if (all.sample_count == 0) return {};
  const ReportWriter writer{profile, all.weight, options.limit, profile.unit(all.event)};
  std::string text;
  const size_t shown =
      options.limit == 0 ? groups.size() : std::min(groups.size(), std::max<size_t>(options.limit, 30));
  for (const Group& group : std::span(groups).first(shown)) {
    text += "\n";
    if (!group.name.empty()) {
      text += fmt::format("{}: {}, {}\n", group.name, format_share(group.weight, all.weight),
                          format_weight(writer.unit, group.weight));
    }
    text += body(writer, group, options, wanted);
  }
  if (shown < groups.size())
    text += fmt::format("\nand {} lighter groups; --limit 0 shows all\n", groups.size() - shown);
  return text;
}

std::string other_events(const Profile& profile, Event shown) {
  std::vector<std::string_view> names;
  for (const Event event : recorded_events(profile)) {
    if (event != shown) names.push_back(kEventNames[static_cast<size_t>(event)]);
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

std::string counters_line(const Profile& profile) {
  return format_count(profile.counters.size() - 1, "counter") + ", which `sonde counters` shows\n";
}

bool has_only_counters(const Profile& profile) {
  return profile.counters.size() > 1 && !profile.recorded(recorded_events(profile).front());
}

std::string report_text(const Profile& profile, const ReportOptions& options) {
  if (options.kind == ReportKind::gc) return gc_text(profile, options.limit);
  if (options.kind == ReportKind::leaks) return leaks_text(profile, options.limit);
  if (options.kind == ReportKind::threads) {
    const Table threads = thread_table(profile, options.limit);
    return format_count(threads.rows.size() + threads.left_out, "thread") + "\n\n" + threads.text();
  }
  if (has_only_counters(profile) && !options.selection.event) return counters_line(profile);
  const std::vector<Group> groups = select(profile, options.selection);
  const Group all = merged(groups);
  const bool first_look =
      options.kind == ReportKind::usual && options.callers.empty() && options.source.empty();
  return summary(profile, all) + notes_text(caveats(profile)) +
         (first_look ? findings_text(profile, if_plain(all, options.selection)) : "") +
         groups_text(profile, groups, all, options) +
         (options.selection.event ? "" : other_events(profile, all.event));
}

// With --callers or --source, of the method that matches best.
std::vector<Table> group_tables(const Profile& profile, const Group& group, const Group& all,
                                const ReportOptions& options) {
  const Unit unit = profile.unit(group.event);
  const Detail detail = detail_of(options);
  const std::vector<Cost> wanted = wanted_functions(profile, all, options);
  const Profile::Index function = wanted.empty() ? 0 : profile.frames[wanted.front().frame].function;
  if (options.kind == ReportKind::tree)
    return {tree_table(profile, CallTree::top_down(profile, group, detail), unit, options.limit)};
  if (!options.callers.empty())
    return {tree_table(profile, CallTree::callers_of(function, profile, group, detail), unit, options.limit)};
  if (options.kind == ReportKind::lines || function != 0) {
    std::vector<Cost> lines = costs(profile, group, detail, CostOf::lines);
    std::erase_if(lines, [&](const Cost& line) {
      return function != 0 && profile.frames[line.frame].function != function;
    });
    return {cost_table(profile, lines, CostOf::lines, unit, options.limit)};
  }
  std::vector<Table> tables{cost_table(profile, costs(profile, group, detail, CostOf::functions),
                                       CostOf::functions, unit, options.limit)};
  if (shows_sites(profile, group, options))
    std::ranges::move(event_tables(profile, group, all.weight, options.limit), std::back_inserter(tables));
  return tables;
}

void add_event(Json& json, const Profile& profile, const ReportOptions& options) {
  const std::vector<Group> groups = select(profile, options.selection);
  const Group all = merged(groups);
  json.field("event", kEventNames[static_cast<size_t>(all.event)])
      .field("unit", kUnitNames[static_cast<size_t>(profile.unit(all.event))]);
  json.field("total", all.weight).field("samples", all.sample_count).field("idle", all.hidden_idle);
  json.objects("findings", find_findings(profile, if_plain(all, options.selection)),
               [&](const Finding& finding) { add_finding(json, finding); });
  json.objects("groups", groups, [&](const Group& group) {
    json.field("name", group.name).field("total", group.weight);
    for (const Table& table : group_tables(profile, group, all, options)) add_values(json, table);
  });
}

std::string report_json(const Profile& profile, const ReportOptions& options) {
  Json json;
  json.field("subject", subject(profile))
      .field("duration", profile.end - profile.start)
      .values("notes", caveats(profile));
  if (options.kind == ReportKind::gc) {
    for (const Table& table : gc_tables(profile, options.limit)) add_values(json, table);
  } else if (options.kind == ReportKind::threads) {
    add_values(json, thread_table(profile, options.limit));
  } else if (options.kind == ReportKind::leaks) {
    chosen_event(profile, {.event = Event::heap});
    add_values(json.field("full_collections", full_census_count(profile)),
               leak_table(profile, options.limit));
  } else {
    add_event(json, profile, options);
  }
  return json.finish();
}

}  // namespace

std::string overview(const Profile& profile) {
  if (has_only_counters(profile)) return subject(profile) + ": " + counters_line(profile);
  const std::vector<Event> events = recorded_events(profile);
  std::string text;
  for (const Event event : events) {
    const std::vector<Group> groups = select(profile, {.event = event});
    const std::string head = summary(profile, groups.front());
    text += text.empty() ? subject(profile) + ": " + head + notes_text(caveats(profile)) +
                               findings_text(profile, &groups.front())
                         : fmt::format("\n{}: {}", kEventNames[static_cast<size_t>(event)], head);
    text += groups_text(profile, groups, groups.front(), {.limit = events.size() == 1 ? 10U : 5U});
  }
  return profile.counters.size() > 1 ? text + "\n" + counters_line(profile) : text;
}

int report(const ReportOptions& options) {
  const Profile profile = options.input.load();
  print(options.json ? report_json(profile, options)
                     : subject(profile) + ": " + report_text(profile, options));
  return 0;
}

}  // namespace sonde::cli
