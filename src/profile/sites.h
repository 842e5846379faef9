#pragma once

#include "profile/stack_reader.h"

namespace sonde {

// Where in the program something happened: the innermost frame of its own code, since the frames beneath that
// are the same for every wait, allocation or throw.
struct Site {
  Profile::Index frame = 0;
  Profile::Index callee = 0;  // the function that it called, unless that is the leaf
  Profile::Index leaf = 0;    // the function that is the type, or the kind of wait; 0 for running code

  auto operator<=>(const Site&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

class SiteFinder {
 public:
  SiteFinder(const Profile& profile, Event event)
      : profile_(profile), event_(event), reader_(profile, Detail::folded) {}
  // One method's tiers give the same site.
  Site of(const StackWeight& stack);

 private:
  const Profile& profile_;
  Event event_;
  StackReader reader_;
  std::map<std::pair<Profile::Index, uint32_t>, Profile::Index> frames_;  // by function and line
};

struct SiteCost {
  Site site;
  uint64_t weight = 0;
  uint64_t count = 0;
  StackWeight heaviest{};
};

// Heaviest first.
std::vector<SiteCost> site_costs(const Profile& profile, const Group& group);

// "Shop.Cart.Add(int) at Cart.cs:12, in List<T>.Add(T)".
std::string site_title(const Profile& profile, const Site& site);

}  // namespace sonde
