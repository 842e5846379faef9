#pragma once

// The signal handler and all the state that it touches.

#include <atomic>
#include <csignal>

#include "sampling/rule_table.h"
#include "sampling/segments.h"
#include "sampling/thread_stack.h"
#include "sampling/weigher.h"

namespace sonde::sampling {

struct alignas(64) SampledThread {
  // Set before the thread's first timer starts.
  uint32_t id = 0;
  pid_t os_id = 0;
  uintptr_t stack_top = 0;  // 0 means the thread's control block

  std::atomic<int> timer{-1};
  std::atomic<bool> has_perf_clock{false};
  std::atomic<bool> wants_perf_clock{false};
  std::atomic<ThreadState> state{ThreadState::running};
  std::atomic<uint32_t> ticks{0};
  // A wait that the runtime has reported: from when its time has yet to be counted, or 0, and who holds the
  // lock.
  std::atomic<uint64_t> waiting_since{0};
  std::atomic<uint32_t> lock_owner{0};

  std::atomic<const ThreadLabels*> labels{nullptr};

  Labels current_labels() const {
    const ThreadLabels* own = labels.load(std::memory_order_relaxed);
    return own != nullptr ? own->read() : Labels();
  }

  // The rest belongs to the thread itself.
  uintptr_t owner = 0;
  StackBounds stack;
  AlternateStack alternate_stack;
  Weigher weigher;
  uint64_t user_ticks = 0;
  uint64_t window_cpu = 0;
  uint64_t window_switches = 0;
  bool writer_needed = false;
  // In a storm of waits: those that the next sampled one will stand for, and when the last ended.
  uint64_t carried_wait = 0;
  uint32_t carried_waits = 0;
  uint64_t last_wait_end = 0;
};

// Ties a perf clock's descriptor, which is all that its signal carries, to its thread.
struct PerfClock {
  std::atomic<int> fd{-1};
  std::atomic<SampledThread*> thread{nullptr};
};

struct Sampler {
  static constexpr size_t kMaxPerfClocks = 256;

  Sampler(char* segment_memory, std::span<SampledThread> threads, uint64_t period, uint64_t tick)
      : segments(segment_memory), threads(threads), period(period), tick(tick) {}

  RuleTable rules;
  SegmentPool segments;
  std::span<SampledThread> threads;
  PerfClock perf_clocks[kMaxPerfClocks];
  const uint64_t period;  // nanoseconds
  const uint64_t tick;
  const PerfCadence cadence{period, tick};
  std::atomic<int> signal{0};
  // Clocks still tick and weights are still paid, so that none of the pause goes to the first sample after
  // it.
  std::atomic<bool> paused{false};

  std::atomic<uint32_t> wake_count{0};  // a futex, on which the writer sleeps
  std::atomic<uint64_t> dropped{0};
  std::atomic<uint64_t> handler_calls{0};
  std::atomic<uint64_t> handler_nanoseconds{0};

  void wake_writer();
};

// Handlers do nothing unless a sampler is active.
void activate(Sampler& sampler);
void deactivate();
bool handlers_running();

// The handler of Sampler::signal.
void on_sample_signal(int signal, siginfo_t* info, void* context);

// A thread that is already running may be on its small alternate stack at any moment. So its first signal,
// the greeting, is one that the runtime keeps off that stack; the handler then makes room and starts the real
// timer. Returns false for a signal that is not a greeting.
bool handle_greeting(const siginfo_t& info, ucontext_t& context);

enum class Taken : uint8_t { no, with_stack_copy, yes };

// For the runtime's callbacks: `thread` is the caller, and `registers` are those of one of its frames. A
// sample that finds no room is not counted as dropped.
Taken sample_here(Sampler& sampler, SampledThread& thread, const Registers& registers,
                  const Occurrence& what);
// Tells call sites apart by the stack's depth and its first frames, for much less than a whole walk.
uint64_t site_here(Sampler& sampler, SampledThread& thread, Registers registers);

// For a stack that something else has walked, leaf first.
void add_sample(Sampler& sampler, const Occurrence& what, std::span<const uint64_t> frames, WalkEnd end);

}  // namespace sonde::sampling
