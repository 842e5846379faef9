#include "runtimes/coreclr/collections.h"

#include <sys/resource.h>
#include <unistd.h>

#include "binary/thread_id.h"
#include "runtimes/coreclr/abi.h"

namespace sonde::clr {
namespace {

Collections::Switches own_context_switches() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {usage.ru_nvcsw, usage.ru_nivcsw};
}

}  // namespace

void Collections::suspending(Events& events, uint32_t reason) {
  if (reason != kSuspendForGc && reason != kSuspendForGcPrep) return;
  const uint64_t start = monotonic_now();
  sampling::SampledThread* thread = events.own_thread();
  const std::lock_guard lock(mutex_);
  pause_ = GcPause{
      .start = start, .thread = thread != nullptr ? thread->id : 0, .reason = "automatic", .kind = "other"};
  if (reason == kSuspendForGcPrep) pause_->reason = "";
  if (reason == kSuspendForGcPrep && background_) pause_->kind = "background end";
  suspender_ = thread;
  suspender_id_ = own_thread_id();
  compacted_ = false;
  switches_at_finish_.reset();
  said_background_.reset();
  if (thread != nullptr) thread->state = ThreadState::gc;
  events.markers().gc_paused = true;
}

void Collections::started(int generation, bool induced) {
  const std::lock_guard lock(mutex_);
  if (!pause_) return;
  pause_->generation = std::max(pause_->generation, generation);
  if (induced) pause_->reason = "induced";
  if (generation == kOldestGeneration) background_.reset();
}

void Collections::describe(uint32_t generation, uint32_t reason, uint32_t type) {
  constexpr uint32_t kBackground = 1;
  // GCStart's reasons (gc_reason in gc/gc.h), with the several kinds of induced and of low memory merged.
  constexpr const char* kReasons[] = {"allocation",       "induced",      "low memory",   "automatic",
                                      "large allocation", "out of space", "out of space", "induced",
                                      "automatic",        "low memory",   "induced"};
  const std::lock_guard lock(mutex_);
  if (pause_ && reason < std::size(kReasons)) pause_->reason = kReasons[reason];
  if (generation == kOldestGeneration) said_background_ = type == kBackground;
}

// Without events: only for a background collection does this thread wait between the finish and the
// resumption, for that one's thread. That may preempt it instead, but so may any thread, and an induced one
// is seldom that.
bool Collections::began_in_background(const GcPause& pause) const {
  if (pause.generation != kOldestGeneration || said_background_) return said_background_.value_or(false);
  const Switches now = own_context_switches();
  return !switches_at_finish_ || now.waits != switches_at_finish_->waits ||
         (now.preemptions != switches_at_finish_->preemptions && pause.reason != std::string_view("induced"));
}

void Collections::add_ranges(uint64_t moved, uint64_t in_place, bool compacting) {
  const std::lock_guard lock(mutex_);
  if (!pause_) return;
  pause_->bytes_moved = pause_->bytes_moved.value_or(0) + moved;
  pause_->bytes_in_place = pause_->bytes_in_place.value_or(0) + in_place;
  compacted_ |= compacting;
}

void Collections::finished(Events& events) {
  const std::lock_guard lock(mutex_);
  if (pause_ && own_thread_id() == suspender_id_) {
    // Whether it was a full one shows only at the resumption: a background one may begin with a young one.
    events.heap().collected(LiveHeap::Collected::young, pause_->start);
    if (pause_->generation == kOldestGeneration) switches_at_finish_ = own_context_switches();
  } else if (background_) {
    events.heap().collected(LiveHeap::Collected::everything, std::exchange(background_, std::nullopt)->start);
  }
}

void Collections::resuming(Events& events) {
  const std::lock_guard lock(mutex_);
  if (!pause_) return;
  GcPause pause = *std::exchange(pause_, std::nullopt);
  if (began_in_background(pause)) {
    pause.kind = "background";
    background_ = pause;
  } else if (pause.generation >= 0) {
    pause.kind = background_ ? "foreground" : "blocking";
    if (pause.generation == kOldestGeneration)
      events.heap().collected(LiveHeap::Collected::everything, pause.start);
    if (ranges_ == GcRanges::all && !pause.bytes_moved) pause.bytes_moved = pause.bytes_in_place = 0;
  }
  if (ranges_ == GcRanges::compacting && !compacted_) pause.bytes_moved = pause.bytes_in_place = std::nullopt;
  if (suspender_ != nullptr) suspender_->state = ThreadState::running;
  events.markers().gc_paused = false;
  pause.end = monotonic_now();
  events.markers().add(pause);
}

}  // namespace sonde::clr
