#include "profile/live_heap.h"

#include <cmath>

#include "binary/number_map.h"

namespace sonde {
namespace {

using Censuses = std::vector<const Profile::Census*>;

Censuses last_censuses(const Profile& profile) {
  Censuses last(profile.processes.size());
  for (const Profile::Census& census : profile.censuses) last[census.process] = &census;
  std::erase(last, nullptr);
  return last;
}

std::vector<Censuses> full_censuses_by_process(const Profile& profile) {
  std::vector<Censuses> full(profile.processes.size());
  for (const Profile::Census& census : profile.censuses) {
    if (census.full) full[census.process].push_back(&census);
  }
  return full;
}

class SiteTotals {
 public:
  explicit SiteTotals(const Profile& profile) : finder_(profile, Event::heap) {}

  void add(const Profile::Census& census, std::map<Site, LiveBytes>& totals) {
    for (const Profile::LiveSite& live : census.sites) {
      const auto [site, added] = sites_.try_emplace(live.sample.stack);
      if (added) site.value() = finder_.of({live.sample.stack, Category::user, 0});
      totals[site->second].add(live);
    }
  }

 private:
  SiteFinder finder_;
  NumberMap<Site> sites_;  // by stack
};

bool rises(const LiveBytes& from, const LiveBytes& to, double standard_errors) {
  return to.bytes - from.bytes > standard_errors * std::sqrt(from.variance + to.variance);
}

// The censuses are taken in thirds, each by its least, so that a buffer which fills and empties does not
// count. Neither does a cache that has filled, since the growth must go on to the last third.
void add_leaks(const Censuses& censuses, SiteTotals& sites, std::vector<Leak>& leaks) {
  std::map<Site, LiveBytes> first;
  std::map<Site, LiveBytes> last;
  sites.add(*censuses.front(), first);
  sites.add(*censuses.back(), last);
  std::map<Site, std::array<std::optional<LiveBytes>, 3>> floors;
  for (size_t index = 0; index < censuses.size(); ++index) {
    std::map<Site, LiveBytes> totals;
    sites.add(*censuses[index], totals);
    for (const auto& [site, ignored] : last) {
      std::optional<LiveBytes>& floor = floors[site][index * 3 / censuses.size()];
      if (!floor || totals[site].bytes < floor->bytes) floor = totals[site];
    }
  }
  for (const auto& [site, floor] : floors) {
    const bool sustained = rises(*floor[0], *floor[2], 3) && rises(*floor[0], *floor[1], 0) &&
                           rises(*floor[1], *floor[2], 1.5) &&
                           floor[2]->bytes - floor[1]->bytes > (floor[2]->bytes - floor[0]->bytes) / 5;
    if (!sustained || last[site].bytes <= first[site].bytes) continue;
    leaks.push_back({site, last[site], static_cast<uint64_t>(last[site].bytes - first[site].bytes),
                     std::max<uint64_t>(censuses.back()->time - censuses.front()->time, 1)});
  }
}

}  // namespace

void use_last_censuses(Profile& profile) {
  if (profile.censuses.empty()) return;
  Profile::Samples& samples = profile.samples_by_event[static_cast<size_t>(Event::heap)];
  samples.clear();
  for (const Profile::Census* census : last_censuses(profile)) {
    for (const Profile::LiveSite& site : census->sites) samples.push_back(site.sample);
  }
}

void LiveBytes::add(const Profile::LiveSite& site) {
  const auto weight = static_cast<double>(site.sample.weight);
  bytes += weight;
  variance += std::pow(static_cast<double>(site.error), 2);
  byte_age += weight * static_cast<double>(site.age);
  objects += site.sample.count;
  if (site.sample.weight >= heaviest.weight)
    heaviest = {site.sample.stack, Category::user, site.sample.weight};
}

uint64_t LiveBytes::error() const { return static_cast<uint64_t>(std::min(std::sqrt(variance), 1e18)); }

std::vector<std::pair<Site, LiveBytes>> live_sites(const Profile& profile) {
  SiteTotals sites(profile);
  std::map<Site, LiveBytes> totals;
  for (const Profile::Census* census : last_censuses(profile)) sites.add(*census, totals);
  std::vector<std::pair<Site, LiveBytes>> ranked(totals.begin(), totals.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second.bytes; });
  return ranked;
}

size_t full_census_count(const Profile& profile) {
  return std::ranges::max(full_censuses_by_process(profile), {}, &Censuses::size).size();
}

std::vector<Leak> find_leaks(const Profile& profile) {
  std::vector<Leak> leaks;
  if (profile.censuses.empty()) return leaks;
  SiteTotals sites(profile);
  for (const Censuses& censuses : full_censuses_by_process(profile)) {
    if (censuses.size() >= kLeastFullCensuses) add_leaks(censuses, sites, leaks);
  }
  std::ranges::stable_sort(leaks, std::greater(), &Leak::growth);
  return leaks;
}

}  // namespace sonde
