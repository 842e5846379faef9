#include "profile/selection.h"

#include <algorithm>

#include "binary/error.h"
#include "binary/number_map.h"
#include "binary/text.h"

namespace sonde {
namespace {

using Index = Profile::Index;

std::vector<bool> chosen_threads(const Profile& profile, const std::string& wanted) {
  const std::string text = folded(wanted);
  std::vector<bool> chosen;
  for (const Profile::Thread& thread : profile.threads) {
    chosen.push_back(std::to_string(thread.os_id) == text ||
                     folded(thread.name).find(text) != std::string::npos);
  }
  if (std::ranges::count(chosen, true) == 0) {
    throw Error("no thread matches \"{}\"; `sonde report --by thread` lists them.", wanted);
  }
  return chosen;
}

Index group_key(const Profile& profile, const Profile::Sample& sample, Split split) {
  switch (split) {
    case Split::thread: return sample.thread;
    case Split::process: return profile.threads[sample.thread].process;
    case Split::assembly: return profile.function_of(profile.stacks[sample.stack].frame).module;
    case Split::tier: return static_cast<Index>(profile.frames[profile.stacks[sample.stack].frame].tier);
    default: return 0;
  }
}

std::string group_name(const Profile& profile, Index key, Split split) {
  switch (split) {
    case Split::thread: return thread_title(profile, key);
    case Split::process: return process_title(profile, key);
    case Split::assembly: return key == 0 ? "no assembly" : profile.modules[key].name;
    case Split::tier: return std::string(tier_name(static_cast<Tier>(key)));
    default: return {};
  }
}

void require_event(const Profile& profile, Event event) {
  const auto number = static_cast<size_t>(event);
  const auto recorded = [&](const Profile::Process& process) {
    return (process.facts.events >> number & 1) != 0;
  };
  if (event != Event::cpu && profile.samples(event).empty() &&
      std::ranges::none_of(profile.processes, recorded)) {
    throw Error("the recording has no {} events; `sonde info` lists those that it has.", kEventNames[number]);
  }
}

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
    default: return "native";
  }
}

std::vector<Group> select(const Profile& profile, const Selection& selection) {
  require_event(profile, selection.event);
  const std::vector<bool> chosen = chosen_threads(profile, selection.thread);
  const Categories categories(profile);
  struct Totals {
    Group group;
    NumberMap<uint64_t> weights;
  };
  std::map<Index, Totals> by_key;
  for (const Profile::Sample& sample : profile.samples(selection.event)) {
    if (!chosen[sample.thread]) continue;
    Totals& totals = by_key[group_key(profile, sample, selection.split)];
    totals.group.weight += sample.weight;
    ++totals.group.sample_count;
    totals.weights[uint64_t{sample.stack} << 8 | static_cast<uint8_t>(categories.of(sample))] +=
        sample.weight;
  }
  std::vector<Group> groups;
  for (auto& [key, totals] : by_key) {
    totals.group.name = group_name(profile, key, selection.split);
    for (const auto& [stack, weight] : totals.weights) {
      totals.group.stacks.push_back(
          {static_cast<Index>(stack >> 8), static_cast<Category>(stack & 0xFF), weight});
    }
    groups.push_back(std::move(totals.group));
  }
  std::ranges::stable_sort(groups, std::greater(), &Group::weight);
  return groups;
}

}  // namespace sonde
