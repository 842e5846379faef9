#pragma once

#include <atomic>
#include <span>

#include "recording/records.h"
#include "sampling/unwinder.h"

namespace sonde::sampling {

// What the program has said that a thread is working for.
struct Labels {
  uint64_t trace_high = 0;
  uint64_t trace_low = 0;
  uint64_t span = 0;
  uint32_t set = 0;

  auto operator<=>(const Labels&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// Written by their thread, and read by its handler or by the writer.
struct ThreadLabels {
  std::atomic<uint64_t> trace_high{0};
  std::atomic<uint64_t> trace_low{0};
  std::atomic<uint64_t> span{0};  // 0 while the trace is being written
  std::atomic<uint32_t> set{0};

  Labels read() const { return span == 0 ? Labels{.set = set} : Labels{trace_high, trace_low, span, set}; }
};

// What happened, apart from where.
struct Occurrence {
  uint64_t time = 0;     // CLOCK_MONOTONIC, in nanoseconds
  uint64_t weight = 0;   // nanoseconds, bytes or a count
  uint64_t subject = 0;  // the runtime's id of the type allocated or thrown, or the OS id of a lock's owner
  uint64_t site = 0;     // see SiteTally
  Labels labels;
  uint32_t thread = 0;
  uint32_t count = 0;
  uint32_t object = 0;  // see LiveHeap
  Event event = Event::cpu;
  ThreadState state = ThreadState::running;
};

// A sample as it lies in a segment: this header, the frames, and for an unfinished walk a Suspended.
struct RawSample {
  Occurrence what;
  uint32_t size;  // in bytes, with all that follows
  uint16_t frame_count;
  WalkEnd end;

  // What the writer needs to finish a walk that met new code. The copy of the stack follows it.
  struct Suspended {
    Registers registers;
    uintptr_t low;
    uintptr_t high;
  };

  uint64_t* frames() { return reinterpret_cast<uint64_t*>(this + 1); }
  const uint64_t* frames() const { return reinterpret_cast<const uint64_t*>(this + 1); }
  const Suspended& suspended() const { return *reinterpret_cast<const Suspended*>(frames() + frame_count); }
};

// A block of samples with one owner at a time: a handler while it writes one, or the reader.
class Segment {
 public:
  static constexpr size_t kSize = 256 << 10;
  // What a handler can count on: the deepest walk, and a stack copy of about 80 KiB.
  static constexpr size_t kMinRoom = 96 << 10;

  char* end() { return data_ + used_; }
  size_t room() const { return kSize - used_; }

  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t at = 0; at < used_;) {
      const auto& sample = *reinterpret_cast<const RawSample*>(data_ + at);
      visit(sample);
      at += sample.size;
    }
  }

 private:
  friend class SegmentPool;
  size_t used_ = 0;
  char* data_ = nullptr;
};

// Preallocated segments, shared by all handlers and one reader. A handler never waits: with no segment to
// be had it drops its sample. The lowest free segment is always used, so the others cost no memory.
class SegmentPool {
 public:
  static constexpr size_t kCount = 20;
  static constexpr size_t kMemorySize = kCount * Segment::kSize;

  explicit SegmentPool(char* memory);

  Segment* begin_write();
  // Returns true when that filled the segment, and the reader should be woken.
  bool end_write(Segment& segment, size_t size);
  // True when `segment` is one of the last, which are too precious for stack copies.
  bool scarce(const Segment& segment) const { return &segment >= &segments_[kCount - 2]; }

  bool has_samples() const;
  // Takes every segment that holds samples, waiting briefly for one that a handler has.
  std::span<Segment*> take_written(Segment* (&taken)[kCount]);
  void hand_back(Segment& segment);

 private:
  enum class State : uint8_t { empty, open, writing, full, reading };
  bool take(size_t index);

  std::atomic<State> states_[kCount]{};
  Segment segments_[kCount];
};

}  // namespace sonde::sampling
