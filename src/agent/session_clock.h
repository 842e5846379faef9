#pragma once

#include <algorithm>
#include <ctime>

#include "recording/records.h"
#include "sampling/clocks.h"

namespace sonde {

constexpr uint64_t kMillisecond = 1'000'000;
constexpr uint64_t kSecond = 1000 * kMillisecond;

// In nanoseconds, as the agent keeps all times until it writes them.
inline uint64_t monotonic_now() { return sampling::read_clock(CLOCK_MONOTONIC); }

// Turns those into a recording's times.
struct SessionClock {
  uint64_t origin = monotonic_now();

  record::Time at(uint64_t time) const { return (std::max(time, origin) - origin) / 1000; }
  record::Time now() const { return at(monotonic_now()); }
};

}  // namespace sonde
