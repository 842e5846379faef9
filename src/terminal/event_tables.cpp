#include "terminal/event_tables.h"

#include <fmt/format.h>

#include "profile/live_heap.h"
#include "terminal/units.h"

namespace sonde {
namespace {

using Row = std::vector<Cell>;
using Index = Profile::Index;

Cell count_of(uint64_t count) { return count == 0 ? Cell() : Cell::number(count); }

// Without namespaces, which would make a row too long to read.
std::string short_name(std::string_view name, bool is_root) {
  const size_t end = std::min(name.find('<'), name.size());
  size_t dot = name.rfind('.', end);
  if (is_root && dot != std::string_view::npos && dot != 0) dot = name.rfind('.', dot - 1);
  return std::string(name.starts_with('[') ? name : name.substr(dot + 1));
}

Cell leaf_cell(const Profile& profile, const Site& site, Event event) {
  const std::string& name = profile.functions[site.leaf].name;
  if (!weighs_time(event)) return {name, short_name(name, false)};
  return Cell::words(site.leaf == 0 ? "running" : name.substr(1, name.size() - 2));
}

Table type_table(const Profile& profile, const std::vector<SiteCost>& sites, Event event, uint64_t whole,
                 size_t limit) {
  std::map<Index, SiteCost> by_type;
  for (const SiteCost& cost : sites) {
    SiteCost& sum = by_type[cost.site.leaf];
    sum = {cost.site, sum.weight + cost.weight, sum.count + cost.count};
  }
  std::vector<std::pair<Index, SiteCost>> types(by_type.begin(), by_type.end());
  std::ranges::stable_sort(types, std::greater(), [](const auto& type) { return type.second.weight; });
  return Table{"types", {"share", weight_name(profile.unit(event)), "objects", "type"}}.fill(
      types, limit, [&](const auto& type) {
        const SiteCost& cost = type.second;
        return Row{Cell::share(cost.weight, whole), Cell::weight(profile.unit(event), cost.weight),
                   count_of(cost.count), Cell::words(profile.functions[type.first].name)};
      });
}

Table site_table(const Profile& profile, const std::vector<SiteCost>& sites, Event event, uint64_t whole,
                 size_t limit) {
  const bool time = weighs_time(event);
  Table table{"sites",
              {"share", weight_name(profile.unit(event)), time ? "waits" : "objects", time ? "state" : "type",
               "where"}};
  return table.fill(sites, limit, [&](const SiteCost& cost) {
    return Row{Cell::share(cost.weight, whole), Cell::weight(profile.unit(event), cost.weight),
               count_of(cost.count), leaf_cell(profile, cost.site, event),
               Cell::words(site_title(profile, cost.site))};
  });
}

Table live_table(const Profile& profile, uint64_t whole, size_t limit) {
  return Table{"sites", {"share", "bytes", "error", "objects", "age", "type", "where"}}.fill(
      live_sites(profile), limit, [&](const auto& entry) {
        const auto& [site, live] = entry;
        const auto bytes = static_cast<uint64_t>(live.bytes);
        return Row{Cell::share(bytes, whole),
                   Cell::size(bytes),
                   Cell::size(live.error()),
                   Cell::number(live.objects),
                   Cell::time(live.age()),
                   leaf_cell(profile, site, Event::heap),
                   Cell::words(site_title(profile, site))};
      });
}

Table owner_table(const Profile& profile, uint64_t whole, size_t limit) {
  constexpr std::string_view kPrefix = "held by ";
  std::vector<Group> owners = select(profile, {.event = Event::lock, .split = Split::owner});
  std::erase_if(owners, [&](const Group& owner) { return !owner.name.starts_with(kPrefix); });
  return Table{"owners", {"share", "time", "waits", "held by"}}.fill(owners, limit, [&](const Group& owner) {
    return Row{Cell::share(owner.weight, whole), Cell::time(owner.weight), Cell::number(owner.count),
               Cell::words(owner.name.substr(kPrefix.size()))};
  });
}

std::vector<Table> snapshot_tables(const Profile& profile, const Group& group, uint64_t whole, size_t limit) {
  std::map<std::string, StackWeight> by_path;
  for (const StackWeight& stack : group.stacks) {
    std::string path;
    for (Index at = stack.stack; at != 0; at = profile.stacks[at].caller) {
      const Index caller = profile.stacks[at].caller;
      const std::string& name = profile.function_of(profile.stacks[at].frame).name;
      // The array inside a collection is how it holds things, and says nothing more.
      const bool inner_array =
          at != stack.stack && name.ends_with("[]") &&
          profile.function_of(profile.stacks[caller].frame).name.starts_with("System.Collections.");
      if (!inner_array) path = short_name(name, caller == 0).append(path.empty() ? "" : " -> ").append(path);
    }
    by_path[path].weight += stack.weight;
    by_path[path].count += stack.count;
  }
  std::vector<std::pair<std::string, StackWeight>> paths(by_path.begin(), by_path.end());
  std::ranges::stable_sort(paths, std::greater(), [](const auto& path) { return path.second.weight; });
  Table types{"types", {"retained", "shallow", "objects", "type"}};
  // Retained sizes are of the whole heap, so they cannot be filtered.
  if (!profile.filtered) {
    types.fill(profile.heap_types, limit, [](const record::HeapType& type) {
      return Row{Cell::size(type.retained), Cell::size(type.shallow), Cell::number(type.count),
                 Cell::words(type.name)};
    });
  }
  return {types, Table{"paths", {"share", "bytes", "objects", "shortest path from a root"}}.fill(
                     paths, limit, [&](const auto& path) {
                       return Row{Cell::share(path.second.weight, whole), Cell::size(path.second.weight),
                                  Cell::number(path.second.count), Cell::words(path.first)};
                     })};
}

Row pause_statistics(const std::string& name, std::vector<uint64_t> durations) {
  std::ranges::sort(durations);
  const auto percentile = [&](size_t percent) {
    return Cell::time(durations[(durations.size() * percent + 99) / 100 - 1]);
  };
  uint64_t total = 0;
  for (const uint64_t duration : durations) total += duration;
  return {Cell::words(name), Cell::number(durations.size()),
          Cell::time(total), percentile(50),
          percentile(90),    percentile(99),
          percentile(100)};
}

}  // namespace

Table cost_table(const Profile& profile, const std::vector<Cost>& costs, CostOf what, Unit unit,
                 size_t limit) {
  return Table{what == CostOf::lines ? "lines" : "methods",
               {"self", "total", "method", "module", "inlined", "file", "line"}}
      .fill(costs, limit, [&](const Cost& cost) {
        const Profile::Frame& frame = profile.frames[cost.frame];
        const bool line = what == CostOf::lines;
        return Row{Cell::weight(unit, cost.self),
                   Cell::weight(unit, cost.total),
                   Cell::words(profile.function_of(cost.frame).name),
                   Cell::words(profile.module_of(cost.frame).name),
                   Cell::flag(cost.always_inlined),
                   line ? Cell::words(profile.files[frame.file]) : Cell(),
                   line ? Cell::id(frame.line) : Cell()};
      });
}

Table tree_table(const Profile& profile, const CallTree& tree, Unit unit, size_t limit) {
  const CallTree::Listing listing = tree.list(limit);
  Table table{"tree", {"depth", "self", "total", "method", "inlined"}, {}, listing.hidden_branches};
  return table.fill(listing.rows, 0, [&](const auto& row) {
    const auto& [cost, depth] = row;
    return Row{Cell::id(depth), Cell::weight(unit, cost.self), Cell::weight(unit, cost.total),
               Cell::words(profile.function_of(cost.frame).name), Cell::flag(cost.always_inlined)};
  });
}

std::vector<Table> event_tables(const Profile& profile, const Group& group, uint64_t whole, size_t limit) {
  const Event event = group.event;
  if (event == Event::heap && !profile.heap_types.empty())
    return snapshot_tables(profile, group, whole, limit);
  const std::vector<SiteCost> sites = site_costs(profile, group);
  const bool unsplit = group.name.empty();
  std::vector<Table> tables;
  if (!weighs_time(event)) tables.push_back(type_table(profile, sites, event, whole, limit));
  const bool has_ages = event == Event::heap && unsplit && !profile.censuses.empty();
  tables.push_back(has_ages ? live_table(profile, whole, limit)
                            : site_table(profile, sites, event, whole, limit));
  if (event == Event::lock && unsplit) tables.push_back(owner_table(profile, whole, limit));
  return tables;
}

std::vector<Table> gc_tables(const Profile& profile, size_t limit) {
  std::vector<const Profile::Marker*> pauses;
  std::map<std::string, std::vector<uint64_t>> by_class;
  std::vector<uint64_t> all;
  for (const Profile::Marker& marker : profile.markers) {
    if (marker.name != record::kGcPauseMarker) continue;
    pauses.push_back(&marker);
    all.push_back(marker.duration);
    const std::string_view generation = profile.label(marker.details, "generation");
    const std::string_view kind = profile.label(marker.details, "kind");
    if (!kind.empty())
      by_class[generation.empty() ? std::string(kind) : fmt::format("gen {} {}", generation, kind)].push_back(
          marker.duration);
  }
  Table statistics{"percentiles", {"collections", "pauses", "total", "p50", "p90", "p99", "max"}};
  for (const auto& [name, durations] : by_class) statistics.rows.push_back(pause_statistics(name, durations));
  if (!all.empty()) statistics.rows.push_back(pause_statistics("all", all));

  // With a limit these are the longest, still in the order in which they came.
  Table table{"pauses", {"start", "pause", "generation", "kind", "reason", "moved", "in place", "process"}};
  if (limit != 0 && pauses.size() > limit) {
    std::ranges::stable_sort(pauses, std::greater(), &Profile::Marker::duration);
    table.left_out = pauses.size() - limit;
    pauses.resize(limit);
  }
  std::ranges::stable_sort(pauses, {}, &Profile::Marker::start);
  table.fill(pauses, 0, [&](const Profile::Marker* pause) {
    const auto number = [&](const char* key) {
      const std::string text(profile.label(pause->details, key));
      return text.empty() ? Cell() : Cell::number(std::strtoull(text.c_str(), nullptr, 10));
    };
    const uint64_t start = pause->start - std::min(pause->start, profile.origin);
    return Row{{start, fmt::format("{:.3f} s", static_cast<double>(start) / 1e6)},
               Cell::time(pause->duration),
               number("generation"),
               Cell::words(profile.label(pause->details, "kind")),
               Cell::words(profile.label(pause->details, "reason")),
               number("moved"),
               number("in place"),
               profile.processes.size() > 2
                   ? Cell::words(process_title(profile, profile.threads[pause->thread].process))
                   : Cell()};
  });
  return {statistics, table};
}

Table thread_table(const Profile& profile, size_t limit) {
  std::vector<uint64_t> cpu(profile.threads.size());
  for (const Profile::Sample& sample : profile.samples(Event::cpu)) cpu[sample.thread] += sample.weight;
  std::vector<Index> threads;
  for (Index index = 1; index < profile.threads.size(); ++index) {
    if (!profile.threads[index].filtered_out) threads.push_back(index);
  }
  std::ranges::stable_sort(threads, std::greater(), [&](Index thread) { return cpu[thread]; });
  Table table{"threads", {"pid", "thread", "runtime id", "CPU", "started", "ended", "AppDomain", "name"}};
  return table.fill(threads, limit, [&](Index index) {
    const Profile::Thread& thread = profile.threads[index];
    const auto moment = [&](Profile::Time time) {
      return time == 0 ? Cell{{}, "-"} : Cell::time(time - std::min(time, profile.origin));
    };
    return Row{Cell::id(profile.processes[thread.process].facts.pid),
               Cell::id(thread.os_id),
               thread.runtime_id == 0 ? Cell() : Cell::words(fmt::format("{:#x}", thread.runtime_id)),
               profile.recorded(Event::cpu) ? Cell::time(cpu[index]) : Cell(),
               moment(thread.start),
               moment(thread.end),
               Cell::words(thread.domain),
               Cell::words(thread.name)};
  });
}

Table leak_table(const Profile& profile, size_t limit) {
  return Table{"leaks", {"growth", "a minute", "live", "error", "age", "type", "where"}}.fill(
      find_leaks(profile), limit, [&](const Leak& leak) {
        const double rate =
            std::min(static_cast<double>(leak.growth) * 60e6 / static_cast<double>(leak.duration), 1e18);
        return Row{Cell::size(leak.growth),
                   Cell::size(static_cast<uint64_t>(rate)),
                   Cell::size(static_cast<uint64_t>(leak.live.bytes)),
                   Cell::size(leak.live.error()),
                   Cell::time(leak.live.age()),
                   leaf_cell(profile, leak.site, Event::heap),
                   Cell::words(site_title(profile, leak.site))};
      });
}

}  // namespace sonde
