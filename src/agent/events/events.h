#pragma once

#include <cmath>

#include "agent/events/live_heap.h"
#include "agent/events/markers.h"
#include "agent/events/site_tally.h"
#include "agent/thread_table.h"
#include "agent/waits/blocked_walker.h"

namespace sonde {

// What a runtime reports on the program's own threads: allocations, exceptions, waits and collections. They
// are sampled with the same unwinder as CPU time, into the same segments.
class Events {
 public:
  struct Allocation {
    uintptr_t type;
    uintptr_t address;
    uint64_t size;
    double bytes;  // that it stands for
    bool old;      // in a heap that only full collections sweep

    // When each byte is sampled with the same small chance, an object stands for its size over its own.
    static constexpr double kMeanGap = 100 * 1024;
    static double bytes_for(double size) { return size / -std::expm1(-size / kMeanGap); }
  };

  Events(sampling::Sampler& sampler, ThreadTable& threads, Runtime& runtime, SampleEncoder& encoder,
         SessionClock clock, uint32_t events)
      : sampler_(sampler),
        threads_(threads),
        runtime_(runtime),
        encoder_(encoder),
        clock_(clock),
        events_(events),
        heap_(runtime, encoder, clock, events, markers_.gc_paused) {}

  // Runs `act` if a session is taking events, and keeps that session from ending meanwhile. It takes no lock.
  template <class Act>
  static void use(Act act) noexcept {
    users_.fetch_add(1);
    try {
      if (Events* events = active_.load()) act(*events);
    } catch (const std::exception&) {
      failures_.fetch_add(1);  // nothing may be thrown into the runtime
    }
    users_.fetch_sub(1);
  }
  void activate() { active_ = this; }
  // Returns once no callback is at work.
  static void deactivate();

  // For `use`, on the thread that it happens to.
  void allocated(const Allocation& allocation);
  void thrown(uintptr_t type);
  // `kind` is lock_wait or waiting. `owner` is the OS id of the thread that holds the lock, or 0.
  void wait_began(ThreadState kind, uint32_t owner);
  void wait_ended(ThreadState kind);
  sampling::SampledThread* own_thread() { return threads_.own(); }
  Runtime& runtime() { return runtime_; }
  LiveHeap& heap() { return heap_; }
  Markers& markers() { return markers_; }

  // A wait counts only from here.
  void resumed() { resumed_ = monotonic_now(); }

  // On the writer thread. A batch begins before its segments are taken.
  void begin_batch();
  void add(const sampling::Occurrence& what, record::Id stack);
  // Counts the waits that are still going on, so that one which never ends shows too.
  void add_open_waits(BlockedWalker& walker, bool last);
  void end_batch(Definitions& definitions, bool last);
  // Adds those that later batches may refer to.
  void list_stacks(std::vector<record::Id>& stacks) const;

 private:
  struct OpenWait {
    uint64_t cpu;
    record::Id stack;
  };

  bool has(Event event) const { return (events_ & bit(event)) != 0; }
  // A weighty event is always sampled, and stands for itself alone.
  void take(sampling::SampledThread& thread, sampling::Occurrence what, bool weighty,
            const Allocation* allocation = nullptr);

  static inline std::atomic<Events*> active_{nullptr};
  static inline std::atomic<uint32_t> users_{0};
  static inline std::atomic<uint64_t> failures_{0};

  sampling::Sampler& sampler_;
  ThreadTable& threads_;
  Runtime& runtime_;
  SampleEncoder& encoder_;
  const SessionClock clock_;
  const uint32_t events_;
  SiteTally tally_;
  Markers markers_{sampler_};
  std::atomic<uint64_t> resumed_{0};
  LiveHeap heap_;

  // The writer's.
  std::vector<sampling::Occurrence> unsampled_;
  NumberMap<record::Id> site_stacks_;
  NumberMap<record::Id> earlier_site_stacks_;
  NumberMap<OpenWait> open_waits_;  // by thread
};

}  // namespace sonde
