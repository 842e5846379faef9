#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "agent/session_clock.h"
#include "code/definitions.h"
#include "sampling/sampler.h"

namespace sonde {

struct GcPause {
  uint64_t start = 0;
  uint64_t end = 0;
  record::Id thread = 0;
  int generation = -1;  // the oldest that is collected, or -1 when the pause collects nothing
  const char* reason = "";
  const char* kind = "";
  std::optional<uint64_t> bytes_moved;
  std::optional<uint64_t> bytes_in_place;
};

// Holds pauses and the program's own markers for the writer, so that nobody waits while they are encoded.
class Markers {
 public:
  explicit Markers(sampling::Sampler& sampler) : sampler_(sampler) {}

  // Set by the runtime for as long as the program is stopped.
  std::atomic<bool> gc_paused{false};

  void add(const GcPause& pause) { add(pauses_, pause); }
  // With its start and its length in nanoseconds.
  void add(record::Marker marker) { add(marks_, std::move(marker)); }

  void write(SessionClock clock, Definitions& definitions) {
    std::unique_lock lock(mutex_);
    const std::vector<GcPause> pauses = std::exchange(pauses_, {});
    std::vector<record::Marker> marks = std::exchange(marks_, {});
    lock.unlock();
    for (record::Marker& mark : marks) {
      mark.duration = clock.at(mark.start + mark.duration) - clock.at(mark.start);
      mark.start = clock.at(mark.start);
      definitions.write(mark);
    }
    for (const GcPause& pause : pauses) {
      record::Marker marker{record::kGcPauseMarker,
                            pause.thread,
                            clock.at(pause.start),
                            clock.at(pause.end) - clock.at(pause.start),
                            {{"reason", pause.reason}, {"kind", pause.kind}}};
      if (pause.generation >= 0) marker.details.push_back({"generation", std::to_string(pause.generation)});
      if (pause.bytes_moved) marker.details.push_back({"moved", std::to_string(*pause.bytes_moved)});
      if (pause.bytes_in_place) marker.details.push_back({"in place", std::to_string(*pause.bytes_in_place)});
      definitions.write(marker);
    }
  }

 private:
  template <class Item>
  void add(std::vector<Item>& items, Item item) {
    constexpr size_t kMaxWaiting = 10'000;
    if (sampler_.paused) return;
    const std::lock_guard lock(mutex_);
    items.size() < kMaxWaiting ? items.push_back(std::move(item)) : void(++sampler_.dropped);
  }

  sampling::Sampler& sampler_;
  std::mutex mutex_;
  std::vector<GcPause> pauses_;
  std::vector<record::Marker> marks_;
};

}  // namespace sonde
