#pragma once

#include <mutex>

#include "binary/number_map.h"
#include "sampling/segments.h"

namespace sonde {

// Thins a storm of events before their stacks are walked, site by site, so that a rare site keeps all of its
// own. The weight of an event that is not sampled goes to another at its site, so totals stay exact.
class SiteTally {
 public:
  // On the event's thread. Returns the chance that it had of being sampled, or 0 if it is not to be. A
  // sampled event takes on the weight and the count of those before it that were not.
  double admit(sampling::Occurrence& what);
  // For a sample that found no room after all.
  void put_back(const sampling::Occurrence& what);

  // For a sample that had to copy its stack. Such a site gets few samples, or it would fill the segments
  // before the writer has learned its code. Returns true when it has recurred, and the writer should hurry.
  bool mark_new_code(const sampling::Occurrence& what);

  // On the writer thread. Starts every site afresh, and returns what has yet to go to a sample.
  std::vector<sampling::Occurrence> take_unsampled();

 private:
  struct Site {
    sampling::Occurrence unsampled;
    uint32_t seen = 0;
    uint32_t stack_copies = 0;
  };
  struct alignas(64) Shard {
    std::mutex mutex;
    NumberMap<Site> sites;
  };

  Shard& shard_of(const sampling::Occurrence& what) { return shards_[what.thread % std::size(shards_)]; }

  Shard shards_[16];
};

}  // namespace sonde
