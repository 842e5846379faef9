#include "agent/events/site_tally.h"

#include "agent/chance.h"

namespace sonde {
namespace {

// A site has this many samples in a batch before any is left out, and about as many again each time that its
// events treble.
constexpr double kAlwaysSampled = 32;
constexpr uint32_t kMaxStackCopies = 4;

void absorb(sampling::Occurrence& into, const sampling::Occurrence& other) {
  into.weight += other.weight;
  into.count += other.count;
}

void keep(sampling::Occurrence& unsampled, sampling::Occurrence what) {
  absorb(what, unsampled);
  unsampled = what;
}

}  // namespace

double SiteTally::admit(sampling::Occurrence& what) {
  Shard& shard = shard_of(what);
  const std::lock_guard lock(shard.mutex);
  Site& site = shard.sites[what.site];
  const double odds =
      std::min(1.0, (site.stack_copies < kMaxStackCopies ? kAlwaysSampled : kMaxStackCopies) / ++site.seen);
  if (odds < 1 && chance() >= odds) return keep(site.unsampled, what), 0;
  absorb(what, std::exchange(site.unsampled, {}));
  return odds;
}

void SiteTally::put_back(const sampling::Occurrence& what) {
  Shard& shard = shard_of(what);
  const std::lock_guard lock(shard.mutex);
  keep(shard.sites[what.site].unsampled, what);
}

bool SiteTally::mark_new_code(const sampling::Occurrence& what) {
  Shard& shard = shard_of(what);
  const std::lock_guard lock(shard.mutex);
  return ++shard.sites[what.site].stack_copies == kMaxStackCopies;
}

std::vector<sampling::Occurrence> SiteTally::take_unsampled() {
  std::vector<sampling::Occurrence> unsampled;
  for (Shard& shard : shards_) {
    NumberMap<Site> sites;
    std::unique_lock lock(shard.mutex);
    sites.swap(shard.sites);
    lock.unlock();
    for (const auto& [key, site] : sites) {
      if (site.unsampled.weight != 0) unsampled.push_back(site.unsampled);
    }
  }
  return unsampled;
}

}  // namespace sonde
