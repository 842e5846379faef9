#pragma once

#include <mutex>

#include "agent/sample_encoder.h"

namespace sonde {

// Follows sampled objects through collections by weak handles. An object counts as alive only once it has
// survived a collection of its own generation, so garbage that has yet to be looked at never does.
class LiveHeap {
 public:
  // What a collection has dealt with.
  enum class Collected : bool { young, everything };

  struct Object {
    uintptr_t handle = 0;
    uint64_t born = 0;
    double bytes = 0;  // that it stands for
    uint64_t size = 0;
    record::Id thread = 0;
    uint32_t labels = 0;  // the set alone, since a span would make a site of every object
    record::Id stack = 0;
    uint32_t serial = 0;
  };

  LiveHeap(Runtime& runtime, SampleEncoder& encoder, SessionClock clock, uint32_t events,
           const std::atomic<bool>& gc_paused)
      : runtime_(runtime), encoder_(encoder), clock_(clock), events_(events), gc_paused_(gc_paused) {}

  // While the runtime reports the allocation. Returns the serial number for its sample, or 0 if it is not
  // followed. `old` is for an object that only a full collection can free.
  uint32_t follow(uintptr_t address, Object object, bool old);
  // As a collection that began at `start` ends.
  void collected(Collected what, uint64_t start);

  // On the writer thread, in this order for each batch.
  void begin_batch();
  void set_stack(uint32_t serial, record::Id stack) { stacks_[serial] = stack; }
  void end_batch(Definitions& definitions, bool last);
  void list_stacks(std::vector<record::Id>& stacks) const;
  // Of the objects that were born before `time`. Returns how many sites they have.
  size_t write_census(const std::vector<Object>& objects, uint64_t time, bool full, Definitions& definitions);
  // Once no callback can come.
  void release();

 private:
  struct Judged {
    Object object;
    uint64_t survived;  // when; 0 for one that is dead or no longer followed
  };
  // At most so many objects. Past that, the light ones are thinned and those that stay stand for more.
  struct Bounded {
    std::vector<Object> objects;
    double least_bytes = 0;

    template <class Drop>
    void add(const Object& object, Drop drop);
  };

  void judge(Bounded& group, uint64_t start, uint64_t now);
  void take_census(Definitions& definitions, bool full);

  Runtime& runtime_;
  SampleEncoder& encoder_;
  const SessionClock clock_;
  const uint32_t events_;
  const std::atomic<bool>& gc_paused_;

  std::mutex mutex_;
  uint32_t last_serial_ = 0;
  Bounded young_;
  Bounded born_old_;
  std::vector<Judged> judged_;
  uint64_t last_collection_ = 0;
  uint64_t last_full_start_ = 0;

  // The writer's.
  std::vector<Judged> batch_;
  uint64_t batch_collection_ = 0;
  uint64_t batch_full_start_ = 0;
  NumberMap<record::Id> stacks_;
  Bounded survivors_;
  uint64_t counted_collection_ = 0;
  uint64_t counted_full_start_ = 0;
  uint64_t next_census_ = 0;
  uint64_t next_full_census_ = 0;
};

}  // namespace sonde
