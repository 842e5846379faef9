#pragma once

#include <sys/types.h>

#include <cstdint>

namespace sonde::sampling {

// In nanoseconds; 0 when the clock's thread has ended.
uint64_t read_clock(clockid_t clock);

// The kernel's ids for a thread's clocks (posix-timers_types.h). Thread 0 is the caller.
constexpr clockid_t cpu_clock(pid_t thread) { return static_cast<clockid_t>(~unsigned(thread) << 3 | 6); }
// Advances by a whole tick each time that the tick finds the thread in user mode.
constexpr clockid_t user_tick_clock(pid_t thread) {
  return static_cast<clockid_t>(~unsigned(thread) << 3 | 5);
}

// Signals `thread` at its next tick and then after every `period` of its CPU time, or just once if that is 0.
// The kernel checks such timers on the tick and signals on the way back to user mode, so that a blocked
// thread is never woken. Returns the timer's id, or -errno.
int start_cpu_timer(pid_t thread, int signal, void* value, uint64_t period);
void stop_cpu_timer(int timer);

}  // namespace sonde::sampling
