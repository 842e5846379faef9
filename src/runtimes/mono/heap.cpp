#include "runtimes/mono/heap.h"

#include <cmath>

#include "agent/chance.h"
#include "runtimes/mono/spelling.h"

namespace sonde::mono {
namespace {

enum GcEvent : int { kStart = 0, kEnd = 5, kBeforeStop = 6, kAfterRestart = 9, kUnlocked = 11 };

int64_t next_gap() { return static_cast<int64_t>(-std::log1p(-chance()) * Events::Allocation::kMeanGap) + 1; }

}  // namespace

bool Heap::is_sampled(uint32_t size) {
  thread_local int64_t bytes_left = 0;  // 0 until the thread's first object
  const bool first = bytes_left == 0;
  if ((bytes_left -= size) > 0) [[likely]]
    return false;
  if (first && (bytes_left += next_gap()) > 0) return false;
  bytes_left = next_gap();
  return true;
}

[[gnu::noinline]] void Heap::sample(Object* object, uint32_t size, Events& events) {
  events.allocated({.type = type_of(object),
                    .address = reinterpret_cast<uintptr_t>(object),
                    .size = size,
                    .bytes = Events::Allocation::bytes_for(size),
                    .old = size > kLargeObject});
}

uintptr_t Heap::type_of(Object* object) {
  constexpr size_t kMaxNames = 100'000;
  Class* type = api.object_get_class(object);
  const auto key = reinterpret_cast<uintptr_t>(type);
  std::unique_lock lock(mutex_);
  if (const auto found = classes_.find(key); found != classes_.end())
    return reinterpret_cast<uintptr_t>(found->second);
  lock.unlock();
  const std::string name = spell_type(api.take(api.type_full_name(api.class_get_type(type))), Qualify::yes);
  lock.lock();
  const bool room = type_names_.size() < kMaxNames || type_names_.contains(name);
  return reinterpret_cast<uintptr_t>(classes_[key] =
                                         &*type_names_.insert(room ? name : "[unnamed type]").first);
}

void Heap::forget_classes() {
  const std::lock_guard lock(mutex_);
  classes_.clear();
}

uintptr_t Heap::watch(Object* object, bool old) {
  const Watched watched{api.gchandle_new_weakref(object, 0), std::make_shared<std::atomic<bool>>(true)};
  const std::lock_guard lock(mutex_);
  (old ? old_ : young_).push_back(watched);
  return reinterpret_cast<uintptr_t>(new Alive(watched.alive));
}

void Heap::check_handles(bool all) {
  const auto done_with = [](const Watched& watched) {
    if (watched.alive.use_count() > 1 && api.gchandle_get_target(watched.handle) != nullptr) return false;
    *watched.alive = false;
    api.gchandle_free(watched.handle);
    return true;
  };
  const std::lock_guard lock(mutex_);
  if (all) std::erase_if(old_, done_with);
  for (Watched& watched : std::exchange(young_, {})) {
    if (!done_with(watched)) old_.push_back(std::move(watched));
  }
}

void Heap::end_pause(Events& events) {
  if (sampling::SampledThread* thread = events.own_thread()) {
    thread->state = ThreadState::running;
    pause_.thread = thread->id;
  }
  if (collected_) events.heap().collected(LiveHeap::Collected::young, pause_.start);
  if (collected_ == LiveHeap::Collected::everything) events.heap().collected(*collected_, major_start_);
  events.markers().gc_paused = false;
  events.markers().add(pause_);
}

void Heap::on_gc_event(int event, uint32_t generation) {
  if (event == kBeforeStop) {
    pause_ = {.start = monotonic_now(), .kind = "other"};
    collected_.reset();
    Events::use([](Events& events) {
      if (sampling::SampledThread* thread = events.own_thread()) thread->state = ThreadState::gc;
      events.markers().gc_paused = true;
    });
  } else if (event == kStart) {
    pause_.generation = std::max(pause_.generation, static_cast<int>(generation));
    pause_.kind = generation != 0 ? "background" : major_running_ ? "foreground" : "blocking";
    if (generation != 0) major_start_ = pause_.start, major_running_ = true;
  } else if (event == kEnd && generation != 0) {
    pause_.kind = major_start_ == pause_.start ? "blocking" : "background end";
    major_running_ = false;
    collected_ = LiveHeap::Collected::everything;
  } else if (event == kEnd && !collected_) {
    collected_ = LiveHeap::Collected::young;
  } else if (event == kAfterRestart) {
    pause_.end = monotonic_now();
  } else if (event == kUnlocked) {
    if (collected_) check_handles(collected_ == LiveHeap::Collected::everything);
    Events::use([this](Events& events) { end_pause(events); });
  }
}

}  // namespace sonde::mono
