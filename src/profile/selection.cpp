#include "profile/selection.h"

#include <algorithm>
#include <utility>

#include "binary/error.h"
#include "binary/number_map.h"

namespace sonde {
namespace {

using Index = Profile::Index;

class Splitter {
 public:
  Splitter(const Profile& profile, const Selection& selection)
      : profile_(profile), split_(selection.split), label_(selection.label) {
    std::map<std::string_view, Index> first_with_value{{"", 0}};
    for (Index set = 0; split_ == Split::label && set < profile.label_sets.size(); ++set)
      by_value_.push_back(first_with_value.try_emplace(profile.label(set, label_), set).first->second);
    if (split_ == Split::label && first_with_value.size() == 1)
      throw Error("no sample has the label \"{}\"; `sonde info` lists the keys.", label_);
    for (Index thread = 1; split_ == Split::owner && thread < profile.threads.size(); ++thread)
      threads_[{profile.threads[thread].process, std::to_string(profile.threads[thread].os_id)}] = thread;
  }

  Index key(const Profile::Sample& sample, Category category) const {
    switch (split_) {
      case Split::thread: return sample.thread;
      case Split::process: return profile_.threads[sample.thread].process;
      case Split::assembly: return profile_.function_of(profile_.stacks[sample.stack].frame).module;
      case Split::tier: return static_cast<Index>(profile_.frames[profile_.stacks[sample.stack].frame].tier);
      case Split::state: return is_wait(category) ? static_cast<Index>(category) : 0;
      case Split::label: return by_value_[sample.labels];
      case Split::owner: {
        const auto owner =
            threads_.find({profile_.threads[sample.thread].process,
                           std::string(profile_.label(sample.labels, record::kLockOwnerLabel))});
        return owner == threads_.end() ? 0 : owner->second;
      }
      default: return 0;
    }
  }

  std::string name(Index key) const {
    switch (split_) {
      case Split::thread: return thread_title(profile_, key);
      case Split::process: return process_title(profile_, key);
      case Split::assembly: return key == 0 ? "no assembly" : profile_.modules[key].name;
      case Split::tier: return std::string(tier_name(static_cast<Tier>(key)));
      case Split::state: return std::string(key == 0 ? "running" : kCategoryNames[key]);
      case Split::label:
        return key == 0 ? "no " + label_ : label_ + "=" + std::string(profile_.label(key, label_));
      case Split::owner: return key == 0 ? "no known owner" : "held by " + thread_title(profile_, key);
      default: return {};
    }
  }

 private:
  const Profile& profile_;
  Split split_;
  std::string label_;
  std::vector<Index> by_value_;  // for each label set, the first that has the same value
  std::map<std::pair<Index, std::string>, Index> threads_;  // by process and OS id
};

}  // namespace

std::string thread_title(const Profile& profile, Index thread) {
  const Profile::Thread& entry = profile.threads[thread];
  return fmt::format("{} (thread {})", entry.name.empty() ? "unnamed" : entry.name, entry.os_id);
}

std::string process_title(const Profile& profile, Index process) {
  const record::Process& facts = profile.processes[process].facts;
  return facts.pid == 0 ? "unknown process" : fmt::format("{} (pid {})", facts.name, facts.pid);
}

std::string_view tier_name(Tier tier) {
  switch (tier) {
    case Tier::ready_to_run: return "ReadyToRun";
    case Tier::tier0: return "tier 0";
    case Tier::osr: return "OSR";
    case Tier::tier1: return "tier 1";
    case Tier::interpreted: return "interpreted";
    case Tier::baseline: return "baseline";
    case Tier::mid_tier: return "mid-tier";
    case Tier::optimized: return "optimized";
    case Tier::ahead_of_time: return "AOT";
    case Tier::c_interpreted: return "C interpreter";
    case Tier::deoptimized: return "deoptimized";
    default: return "native";
  }
}

std::vector<Event> recorded_events(const Profile& profile) {
  std::vector<Event> events;
  for (size_t event = 0; event < kEventCount; ++event) {
    if (profile.recorded(static_cast<Event>(event))) events.push_back(static_cast<Event>(event));
  }
  return events.empty() ? std::vector{Event::cpu} : events;
}

Event chosen_event(const Profile& profile, const Selection& selection) {
  const std::vector<Event> events = recorded_events(profile);
  if (!selection.event || std::ranges::count(events, *selection.event) != 0)
    return selection.event.value_or(events.front());
  throw Error("the recording has no {0} events; make one with `sonde record -e {0}`.",
              kEventNames[static_cast<size_t>(*selection.event)]);
}

std::vector<Group> select(const Profile& profile, const Selection& selection) {
  const Event event = chosen_event(profile, selection);

  const Splitter splitter(profile, selection);
  struct Totals {
    Group group;
    NumberMap<uint32_t> rows;  // by stack and category
  };
  // A stack's samples nearly always have one group and category, so they add up in an array until that
  // changes.
  struct Run {
    uint64_t weight = 0;
    uint64_t count = 0;
    uint32_t samples = 0;
    Index key = 0;
    Category category{};
  };
  std::map<Index, Totals> by_key;
  std::vector<Run> runs(profile.stacks.size());
  const auto end_run = [&](Index stack) {
    if (runs[stack].samples == 0) return;
    const Run run = std::exchange(runs[stack], {});
    auto& [group, rows] = by_key[run.key];
    const auto [row, added] =
        rows.try_emplace(uint64_t{stack} << 8 | static_cast<uint8_t>(run.category), group.stacks.size());
    if (added) group.stacks.push_back({stack, run.category, 0});
    group.stacks[row->second].weight += run.weight;
    group.stacks[row->second].count += run.count;
    group.weight += run.weight;
    group.count += run.count;
    group.sample_count += run.samples;
  };
  const uint64_t hidden_idle =
      for_each_selected(profile, selection, [&](const Profile::Sample& sample, Category category) {
        const Index key = splitter.key(sample, category);
        Run& run = runs[sample.stack];
        if ((run.key != key || run.category != category) && run.samples != 0) end_run(sample.stack);
        run = {run.weight + sample.weight, run.count + sample.count, run.samples + 1, key, category};
      });
  for (Index stack = 0; stack < runs.size(); ++stack) end_run(stack);
  std::vector<Group> groups;
  for (auto& [key, totals] : by_key) {
    totals.group.name = splitter.name(key);
    groups.push_back(std::move(totals.group));
  }
  if (groups.empty()) groups.emplace_back();
  for (Group& group : groups) group.event = event;
  std::ranges::stable_sort(groups, std::greater(), &Group::weight);
  groups.front().hidden_idle = hidden_idle;
  return groups;
}

Group merged(const std::vector<Group>& groups) {
  Group all{.event = groups.front().event, .hidden_idle = groups.front().hidden_idle};
  for (const Group& group : groups) {
    all.weight += group.weight;
    all.count += group.count;
    all.sample_count += group.sample_count;
    all.stacks.insert(all.stacks.end(), group.stacks.begin(), group.stacks.end());
  }
  return all;
}

}  // namespace sonde
