#pragma once

#include "profile/categories.h"

namespace sonde {

enum class Split : uint8_t { none, thread, process, assembly, tier, state, owner, label };

// Which event a verb reads, and how it divides the samples.
struct Selection {
  std::optional<Event> event;  // by default the first that was recorded
  Split split = Split::none;
  std::string label;  // the key to split by
  bool idle = false;  // include the time in which threads waited for work
};

struct StackWeight {
  Profile::Index stack;
  Category category;
  uint64_t weight;
  uint64_t count = 0;
};

struct Group {
  Event event = Event::cpu;
  std::string name;  // empty when there is no split
  uint64_t weight = 0;
  uint64_t count = 0;  // of objects or waits
  uint64_t sample_count = 0;
  uint64_t hidden_idle = 0;
  std::vector<StackWeight> stacks;
};

// Those that were recorded; CPU time if none was.
std::vector<Event> recorded_events(const Profile& profile);
// Throws Error when the event is not in the profile.
Event chosen_event(const Profile& profile, const Selection& selection);
// Heaviest first. There is always at least one, which may be empty.
std::vector<Group> select(const Profile& profile, const Selection& selection);
// Calls `visit(sample, category)` for each of the selection's samples. Returns the idle time that it left
// out.
template <class Visit>
uint64_t for_each_selected(const Profile& profile, const Selection& selection, Visit visit) {
  const Event event = chosen_event(profile, selection);
  const Categories categories(profile);
  uint64_t hidden_idle = 0;
  for (const Profile::Sample& sample : profile.samples(event)) {
    const Category category = categories.of(sample, event);
    category == Category::idle && !selection.idle ? void(hidden_idle += sample.weight)
                                                  : visit(sample, category);
  }
  return hidden_idle;
}
Group merged(const std::vector<Group>& groups);

std::string thread_title(const Profile& profile, Profile::Index thread);
std::string process_title(const Profile& profile, Profile::Index process);
std::string_view tier_name(Tier tier);

}  // namespace sonde
