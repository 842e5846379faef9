#pragma once

#include <set>

#include "agent/events/events.h"
#include "runtimes/mono/api.h"

namespace sonde::mono {

// SGen's allocations and collections, and the types of objects.
class Heap {
 public:
  // For every object, so it is quick unless this one is sampled.
  static bool is_sampled(uint32_t size);
  void sample(Object* object, uint32_t size, Events& events);
  // The address of the name, which stays valid.
  uintptr_t type_of(Object* object);
  // Before classes may be freed.
  void forget_classes();

  // Mono holds its GC lock through all of a pause's events.
  void on_gc_event(int event, uint32_t generation);

  // Only Mono's threads may touch its handles, so the answers are noted for the others after each collection.
  uintptr_t watch(Object* object, bool old);
  static bool alive(uintptr_t handle) { return **reinterpret_cast<Alive*>(handle); }
  static void unwatch(uintptr_t handle) { delete reinterpret_cast<Alive*>(handle); }

  static constexpr uint32_t kLargeObject = 8000;

 private:
  using Alive = std::shared_ptr<std::atomic<bool>>;
  struct Watched {
    uint32_t handle;
    Alive alive;
  };

  void check_handles(bool all);
  void end_pause(Events& events);

  std::mutex mutex_;  // never taken while the program is stopped
  NumberMap<const std::string*> classes_;
  std::set<std::string> type_names_;
  std::vector<Watched> young_;
  std::vector<Watched> old_;

  GcPause pause_;
  uint64_t major_start_ = 0;
  bool major_running_ = false;
  std::optional<LiveHeap::Collected> collected_;
};

}  // namespace sonde::mono
