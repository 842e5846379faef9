#pragma once

#include <algorithm>
#include <cstdint>

namespace sonde::sampling {

// The ticks go on giving samples for nothing, so a perf clock's interrupts need only make up the rest.
struct PerfCadence {
  // For a `wanted` period below the tick's.
  PerfCadence(uint64_t wanted, uint64_t tick) {
    // A whole number to a tick would keep in step with it. If the two met once they would meet every time,
    // and one signal would hide the other, or each tick would find the thread in the kernel.
    constexpr uint64_t kWhole = 1024;
    constexpr uint64_t kDrift = kWhole / 16;
    uint64_t per_tick = std::max(tick * kWhole / wanted, kWhole) - kWhole;
    if ((per_tick + kDrift) % kWhole < 2 * kDrift) per_tick = (per_tick + kDrift) / kWhole * kWhole + kDrift;
    interrupts = tick * kWhole / per_tick;
    samples = tick * kWhole / (per_tick + kWhole);
  }

  uint64_t interrupts;  // nanoseconds between those of the perf clock
  uint64_t samples;     // and, on average, between those of both clocks
};

// Shares out one thread's CPU time among its samples, so that weights add up to what its clock shows.
// All values are nanoseconds.
class Weigher {
 public:
  // `cpu` is the thread's clock at the moment from which its time counts.
  void reset(uint64_t cpu) { *this = Weigher(), paid_ = static_cast<int64_t>(cpu); }

  // A thread that has only its timer: the sample stands for all the time since the last one.
  uint64_t timer_alone(uint64_t cpu, uint64_t tick) {
    const int64_t owed = static_cast<int64_t>(cpu) - paid_;
    // The first sample comes at the first tick, so it stands for a whole one. That makes up for the time
    // after a thread's last sample, and for threads too brief to meet a tick at all.
    const int64_t weight = std::max<int64_t>(owed, first_ ? static_cast<int64_t>(tick) : 0);
    paid_ = std::max<int64_t>(paid_, static_cast<int64_t>(cpu));
    first_ = false;
    return weight;
  }

  // Beside a perf clock, a tick in user mode is one more sample like its. That clock is blind to the kernel,
  // so a tick there stands for a whole tick. Any error is spread thinly over later samples, favouring no
  // stack.
  uint64_t timer_beside_perf(uint64_t cpu, uint64_t period, uint64_t tick, bool in_kernel) {
    if (in_kernel) paid_ += static_cast<int64_t>(tick);
    const uint64_t weight = in_kernel ? tick : perf(period);
    correction_ = (static_cast<int64_t>(cpu) - paid_) / kSpread;
    return weight;
  }

  uint64_t perf(uint64_t period) {
    const auto usual = static_cast<int64_t>(period);
    const int64_t weight = std::clamp(usual + correction_, usual / 8, usual * 4);
    paid_ += weight;
    return weight;
  }

 private:
  static constexpr int64_t kSpread = 128;
  int64_t paid_ = 0;
  int64_t correction_ = 0;
  bool first_ = true;
};

}  // namespace sonde::sampling
