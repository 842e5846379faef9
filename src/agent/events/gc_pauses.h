#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "agent/session_clock.h"
#include "code/definitions.h"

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

// Holds pauses for the writer, so that the program is not kept stopped while they are encoded.
class GcPauses {
 public:
  // Set by the runtime for as long as the program is stopped.
  std::atomic<bool> under_way{false};

  void add(const GcPause& pause) {
    const std::lock_guard lock(mutex_);
    pauses_.push_back(pause);
  }

  void write(SessionClock clock, Definitions& definitions) {
    std::unique_lock lock(mutex_);
    const std::vector<GcPause> pauses = std::exchange(pauses_, {});
    lock.unlock();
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
  std::mutex mutex_;
  std::vector<GcPause> pauses_;
};

}  // namespace sonde
