#include "sampling/clocks.h"

#include <sys/syscall.h>

#include <csignal>
#include <ctime>

#include "sampling/machine.h"

// glibc has this name only from 2.41.
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

namespace sonde::sampling {
namespace {
constexpr uint64_t kSecond = 1'000'000'000;
}

uint64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

int start_cpu_timer(pid_t thread, int signal, void* value, uint64_t period) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event.sigev_value.sival_ptr = value;
  event.sigev_notify_thread_id = thread;
  int timer = 0;
  const long created = raw_syscall(SYS_timer_create, cpu_clock(thread), &event, &timer);
  if (created < 0) return static_cast<int>(created);
  const itimerspec times{{static_cast<time_t>(period / kSecond), static_cast<long>(period % kSecond)},
                         {0, 1}};
  raw_syscall(SYS_timer_settime, timer, 0, &times, nullptr);
  return timer;
}

void stop_cpu_timer(int timer) {
  if (timer >= 0) raw_syscall(SYS_timer_delete, timer);
}

}  // namespace sonde::sampling
