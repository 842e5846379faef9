#include "sampling/segments.h"

#include <sys/syscall.h>

#include <algorithm>
#include <ctime>

namespace sonde::sampling {

SegmentPool::SegmentPool(char* memory) {
  for (size_t i = 0; i < kCount; ++i) segments_[i].data_ = memory + i * Segment::kSize;
}

Segment* SegmentPool::begin_write() {
  for (size_t i = 0; i < kCount; ++i) {
    State state = states_[i].load(std::memory_order_relaxed);
    if (state <= State::open && states_[i].compare_exchange_strong(state, State::writing))
      return &segments_[i];
  }
  return nullptr;
}

bool SegmentPool::end_write(Segment& segment, size_t size) {
  segment.used_ += size;
  const bool full = segment.room() < Segment::kMinRoom;
  states_[&segment - segments_].store(full ? State::full : State::open, std::memory_order_release);
  return full;
}

bool SegmentPool::has_samples() const {
  return std::ranges::any_of(states_, [](const auto& state) { return state.load() != State::empty; });
}

bool SegmentPool::take(size_t index) {
  // A handler holds a segment for microseconds, unless its thread loses the processor meanwhile.
  constexpr int kSpins = 2000;
  constexpr int kNaps = 500;
  for (int attempt = 0; attempt < kSpins + kNaps; ++attempt) {
    State state = states_[index].load();
    if (state == State::empty || state == State::reading) return false;
    if (state != State::writing && states_[index].compare_exchange_strong(state, State::reading)) return true;
    const timespec nap{0, 100'000};
    if (attempt >= kSpins) raw_syscall(SYS_nanosleep, &nap);
  }
  return false;
}

std::span<Segment*> SegmentPool::take_written(Segment* (&taken)[kCount]) {
  size_t count = 0;
  // From the top down, so that handlers move to a segment that has been passed rather than are chased.
  for (size_t i = kCount; i-- > 0;) {
    if (take(i)) taken[count++] = &segments_[i];
  }
  return {taken, count};
}

void SegmentPool::hand_back(Segment& segment) {
  segment.used_ = 0;
  states_[&segment - segments_].store(State::empty, std::memory_order_release);
}

}  // namespace sonde::sampling
