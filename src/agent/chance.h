#pragma once

#include <random>

#include "agent/session_clock.h"

namespace sonde {

// Uniform in [0, 1), and cheap on any thread.
inline double chance() {
  thread_local std::minstd_rand random(monotonic_now());
  return static_cast<double>(random() - 1) / std::minstd_rand::max();
}

}  // namespace sonde
