#include "agent/waits/wall_times.h"

namespace sonde {

void WallTimes::advance(record::Id thread, Track& track, uint64_t time, bool last) {
  time = std::max(time, track.since);
  const uint64_t elapsed = time - std::exchange(track.since, time);
  const auto add = [&](uint64_t weight, ThreadState state, const sampling::Labels& labels, record::Id stack) {
    encoder_.add({.time = time,
                  .weight = weight,
                  .labels = labels,
                  .thread = thread,
                  .event = Event::wall,
                  .state = state},
                 stack);
  };
  if (track.stack == 0) track.running += elapsed;
  if (track.stack != 0 && elapsed != 0) add(elapsed, track.state, track.labels, track.stack);
  if (track.running != 0 && (track.cpu_stack_fresh || last)) {
    add(std::exchange(track.running, 0), track.cpu_state, track.cpu_labels,
        track.cpu_stack != 0 ? track.cpu_stack : encoder_.labelled("[running]"));
  }
}

void WallTimes::observe(const sampling::Occurrence& what, record::Id stack) {
  Track& track = tracks_.try_emplace(what.thread, Track{.since = what.time}).first.value();
  if (track.stack == stack && track.state == what.state && (stack == 0 || track.labels == what.labels))
    return;
  advance(what.thread, track, what.time, false);
  track.state = what.state;
  track.labels = what.labels;
  track.stack = stack;
  if (stack != 0) track.cpu_stack_fresh = false;
}

void WallTimes::add_cpu_sample(const sampling::Occurrence& what, record::Id stack) {
  const auto found = tracks_.find(what.thread);
  if (found == tracks_.end()) return;
  Track& track = found.value();
  track.cpu_stack = stack;
  track.cpu_labels = what.labels;
  track.cpu_state = what.state == ThreadState::lock_wait || what.state == ThreadState::waiting
                        ? ThreadState::running
                        : what.state;
  track.cpu_stack_fresh = true;
  // A thread that was last seen blocked stays so until the next round, or its time would count twice.
  advance(what.thread, track, track.stack == 0 ? what.time : track.since, false);
}

void WallTimes::end(record::Id thread, uint64_t time) {
  const auto found = tracks_.find(thread);
  if (found == tracks_.end()) return;
  advance(thread, found.value(), time, true);
  tracks_.erase(found);
}

void WallTimes::flush(bool last) {
  const uint64_t time = monotonic_now();
  for (auto track = tracks_.begin(); track != tracks_.end(); ++track)
    advance(track.key(), track.value(), time, last);
  if (last) tracks_.clear();
}

}  // namespace sonde
