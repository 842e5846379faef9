#pragma once

#include "agent/sample_encoder.h"

namespace sonde {

// Turns what was seen of each thread into wall-time samples. What was seen holds until something else is, so
// a thread that stays blocked costs one sample a second. On the writer thread.
class WallTimes {
 public:
  explicit WallTimes(SampleEncoder& encoder) : encoder_(encoder) {}

  // `stack` is 0 for a thread that is running: its CPU samples say where.
  void observe(const sampling::Occurrence& what, record::Id stack);
  void add_cpu_sample(const sampling::Occurrence& what, record::Id stack);
  void end(record::Id thread, uint64_t time);
  // Writes all the time up to now. After the last flush, a thread counts again from when it is next observed.
  void flush(bool last);
  void list_stacks(std::vector<record::Id>& stacks) const {
    for (const auto& [thread, track] : tracks_) stacks.insert(stacks.end(), {track.stack, track.cpu_stack});
  }

 private:
  struct Track {
    uint64_t since = 0;
    ThreadState state = ThreadState::running;
    record::Id stack = 0;  // when blocked
    sampling::Labels labels;
    // Of its last CPU sample. That stands for the time after it, unless the thread has blocked in between.
    record::Id cpu_stack = 0;
    ThreadState cpu_state = ThreadState::running;
    sampling::Labels cpu_labels;
    bool cpu_stack_fresh = false;
    uint64_t running = 0;  // time that waits for a CPU sample
  };

  void advance(record::Id thread, Track& track, uint64_t time, bool last);

  SampleEncoder& encoder_;
  NumberMap<Track> tracks_;
};

}  // namespace sonde
