#pragma once

#include "agent/events/events.h"
#include "recording/session_request.h"

namespace sonde::clr {

// Makes pauses and collections out of the runtime's callbacks, which come on several threads.
//
// A blocking collection starts and finishes within one pause. A background one starts in a pause, in which a
// young one may finish, may be interrupted by foreground collections, has a second pause to finish marking,
// and ends with no pause at all.
class Collections {
 public:
  struct Switches {
    long waits;
    long preemptions;
  };
  explicit Collections(GcRanges ranges) : ranges_(ranges) {}

  void suspending(Events& events, uint32_t reason);
  void resuming(Events& events);
  void started(int generation, bool induced);
  void finished(Events& events);

  // From the runtime's events, when they are on.
  void describe(uint32_t generation, uint32_t reason, uint32_t type);
  void add_ranges(uint64_t moved, uint64_t in_place, bool compacting);

 private:
  bool began_in_background(const GcPause& pause) const;
  const GcRanges ranges_;
  std::mutex mutex_;
  std::optional<GcPause> pause_;
  sampling::SampledThread* suspender_ = nullptr;
  pid_t suspender_id_ = 0;
  bool compacted_ = false;
  std::optional<Switches> switches_at_finish_;
  std::optional<bool> said_background_;
  std::optional<GcPause> background_;  // the first pause of the background collection that is under way
};

}  // namespace sonde::clr
