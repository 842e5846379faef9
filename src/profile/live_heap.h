#pragma once

#include "profile/sites.h"

namespace sonde {

// Makes the heap's samples those of each process's last census.
void use_last_censuses(Profile& profile);

// The live bytes of one site, with their standard error and their mean age.
struct LiveBytes {
  double bytes = 0;
  double variance = 0;
  double byte_age = 0;
  uint64_t objects = 0;
  StackWeight heaviest{};

  void add(const Profile::LiveSite& site);
  uint64_t error() const;
  uint64_t age() const { return bytes == 0 ? 0 : static_cast<uint64_t>(byte_age / bytes); }
};

// Those of the last censuses, heaviest first.
std::vector<std::pair<Site, LiveBytes>> live_sites(const Profile& profile);

struct Leak {
  Site site;
  LiveBytes live;  // after the last full collection
  uint64_t growth;
  uint64_t duration;
};

// A trend needs this many full collections.
constexpr size_t kLeastFullCensuses = 3;
// The most that any process has.
size_t full_census_count(const Profile& profile);
// The sites whose live bytes kept growing across full collections, by more than chance. Fastest first.
std::vector<Leak> find_leaks(const Profile& profile);

}  // namespace sonde
