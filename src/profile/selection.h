#pragma once

#include "profile/categories.h"

namespace sonde {

enum class Split : uint8_t { none, thread, process, assembly, tier };

// Which samples a verb reads, and how it divides them.
struct Selection {
  Event event = Event::cpu;
  std::string thread;  // an id, or a part of a name; empty for all
  Split split = Split::none;
};

struct StackWeight {
  Profile::Index stack;
  Category category;
  uint64_t weight;
};

struct Group {
  std::string name;  // empty when there is no split
  uint64_t weight = 0;
  uint64_t sample_count = 0;
  std::vector<StackWeight> stacks;
};

// Heaviest first. Throws Error when the event or the thread is not in the profile.
std::vector<Group> select(const Profile& profile, const Selection& selection);

std::string thread_title(const Profile& profile, Profile::Index thread);
std::string process_title(const Profile& profile, Profile::Index process);
std::string_view tier_name(Tier tier);

}  // namespace sonde
