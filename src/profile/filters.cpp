#include "profile/filters.h"

#include <functional>

#include "binary/error.h"
#include "binary/text.h"
#include "profile/live_heap.h"

namespace sonde {
namespace {

bool contains(const std::string& name, const std::string& wanted) {
  return folded(name).find(wanted) != std::string::npos;
}

// An id wins over the names that happen to hold its digits.
template <class Table, class Id, class Name>
std::vector<bool> matching(const Table& table, const std::string& text, Id id, Name name) {
  const std::string wanted = folded(text);
  const auto has_id = [&](const auto& entry) { return std::to_string(id(entry)) == wanted; };
  const bool by_id = std::ranges::any_of(table, has_id);
  std::vector<bool> chosen;
  chosen.reserve(table.size());
  for (const auto& entry : table) chosen.push_back(by_id ? has_id(entry) : contains(name(entry), wanted));
  return chosen;
}

// Returns the processes that pass.
std::vector<bool> filter_threads(const Filters& filters, Profile& profile) {
  std::vector<bool> processes = matching(
      profile.processes, filters.process, [](const auto& process) { return process.facts.pid; },
      [](const auto& process) { return process.facts.name; });
  if (std::ranges::count(processes, true) == 0)
    throw Error("no process matches \"{}\"; `sonde info` lists them.", filters.process);
  const auto threads = matching(profile.threads, filters.thread, std::mem_fn(&Profile::Thread::os_id),
                                std::mem_fn(&Profile::Thread::name));
  if (std::ranges::count(threads, true) == 0)
    throw Error("no thread matches \"{}\"; `sonde report --threads` lists them.", filters.thread);
  for (size_t index = 0; index < threads.size(); ++index) {
    Profile::Thread& thread = profile.threads[index];
    thread.filtered_out = !threads[index] || !processes[thread.process];
  }
  return processes;
}

std::vector<bool> passing_stacks(const Filters& filters, const Profile& profile) {
  std::vector<bool> passing(profile.stacks.size(), true);
  const auto require = [&](const std::string& text, bool present) {
    const std::string wanted = folded(text);
    if (wanted.empty()) return;
    const std::vector<bool> found =
        stacks_with(profile, [&](const std::string& name) { return contains(name, wanted); });
    if (present && std::ranges::count(found, true) == 0)
      throw Error("no frame matches \"{}\"; `sonde report --limit 0` lists them all.", text);
    for (size_t stack = 0; stack < found.size(); ++stack)
      passing[stack] = passing[stack] && found[stack] == present;
  };
  for (const std::string& text : filters.focus) require(text, true);
  for (const std::string& text : filters.ignore) require(text, false);
  return passing;
}

std::vector<bool> passing_labels(const Filters& filters, const Profile& profile) {
  std::vector<bool> passing(profile.label_sets.size(), true);
  for (const std::string& text : filters.labels) {
    const size_t equals = text.find('=');
    const auto matches = [&](const record::Label& label) {
      return label.key == trimmed(text.substr(0, equals)) &&
             (equals == std::string::npos || label.value == trimmed(text.substr(equals + 1)));
    };
    bool found = false;
    for (size_t set = 0; set < passing.size(); ++set) {
      const bool has = std::ranges::any_of(profile.label_sets[set], matches);
      passing[set] = passing[set] && has;
      found |= has;
    }
    if (!found)
      throw Error("no sample has the label \"{}\"; `sonde report --by-label KEY` lists a key's values.",
                  text);
  }
  return passing;
}

}  // namespace

void apply_filters(const Filters& filters, Profile& profile, std::optional<TimeRange> range) {
  const bool by_time = filters.range.given();
  profile.filtered = by_time || !filters.process.empty() || !filters.thread.empty() ||
                     !filters.focus.empty() || !filters.ignore.empty() || !filters.labels.empty();
  if (!profile.filtered) return;
  const std::vector<bool> processes = filter_threads(filters, profile);
  const std::vector<bool> stacks = passing_stacks(filters, profile);
  const std::vector<bool> labels = passing_labels(filters, profile);
  if (!range) range = filters.range.within({profile.start, profile.end});
  profile.start = std::max(profile.start, range->start);
  profile.end = std::max(profile.start, std::min(profile.end, range->end));
  const auto outside = [&](Profile::Time time) {
    return by_time && (time < range->start || time > range->end);
  };
  const auto unwanted = [&](const Profile::Sample& sample) {
    return !stacks[sample.stack] || !labels[sample.labels] || profile.threads[sample.thread].filtered_out ||
           outside(sample.time);
  };
  // A wait may be long, and counts for the part that is in the range.
  for (const Event event : {Event::wall, Event::lock}) {
    for (Profile::Sample& sample : profile.samples_by_event[static_cast<size_t>(event)]) {
      const Profile::Time start = std::max(sample.time - std::min(sample.weight, sample.time), profile.start);
      const Profile::Time end = std::min(sample.time, profile.end);
      if (by_time && start < end && (event == Event::wall || sample.count <= 1))
        sample.time = end, sample.weight = end - start;
    }
  }
  for (Profile::Samples& samples : profile.samples_by_event) std::erase_if(samples, unwanted);
  std::erase_if(profile.markers, [&](const Profile::Marker& marker) {
    // A pause stops every thread, whichever began it.
    const Profile::Thread& thread = profile.threads[marker.thread];
    return outside(marker.start) ||
           (marker.name == record::kGcPauseMarker ? !processes[thread.process] : thread.filtered_out);
  });
  for (Profile::Counter& counter : profile.counters)
    std::erase_if(counter.values,
                  [&](const auto& value) { return outside(value.first) || !processes[counter.process]; });
  std::erase_if(profile.censuses, [&](const Profile::Census& census) {
    return outside(census.time) || !processes[census.process];
  });
  for (Profile::Census& census : profile.censuses)
    std::erase_if(census.sites, [&](const Profile::LiveSite& site) { return unwanted(site.sample); });
  for (Profile::Thread& thread : profile.threads)
    thread.filtered_out |= thread.start > profile.end || (thread.end != 0 && thread.end < profile.start);
  use_last_censuses(profile);
}

}  // namespace sonde
