#include "agent/perf_clocks.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>

#include "agent/signals.h"
#include "binary/descriptor.h"

namespace sonde {

std::string PerfClocks::give(sampling::SampledThread& thread) {
  // A filter may answer an unexpected call by killing the process, as systemd's do, so it is never tried.
  if (!std::exchange(checked_, true) && prctl(PR_GET_SECCOMP) > 0) return "the process has a seccomp filter";
  auto* clock = std::ranges::find_if(sampler_.perf_clocks, [](const auto& entry) { return entry.fd < 0; });
  if (clock == std::end(sampler_.perf_clocks)) return {};

  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_TASK_CLOCK;
  attributes.sample_period = sampler_.cadence.interrupts;
  attributes.disabled = 1;
  attributes.exclude_kernel = 1;  // needs no privilege, and interrupts no system call
  Descriptor event(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, thread.os_id, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event) {
    if (errno == ESRCH || errno == EMFILE || errno == ENFILE) return {};
    return errno == EACCES ? "kernel.perf_event_paranoid is above 2" : "the kernel refuses perf_event_open";
  }
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  if (static_cast<rlim_t>(event.get()) > descriptors.rlim_cur / 2) return {};  // the rest are the program's

  const f_owner_ex owner{F_OWNER_TID, thread.os_id};
  if (fcntl(event.get(), F_SETOWN_EX, &owner) != 0 || fcntl(event.get(), F_SETSIG, kPreferredSignal) != 0 ||
      fcntl(event.get(), F_SETFL, O_ASYNC) != 0) {
    return {};
  }
  clock->thread = &thread;
  clock->fd = event.get();
  thread.has_perf_clock = true;
  ioctl(event.release(), PERF_EVENT_IOC_ENABLE, 0);
  return {};
}

void PerfClocks::take_away(sampling::SampledThread& thread) {
  if (!thread.has_perf_clock.exchange(false)) return;
  for (auto& clock : sampler_.perf_clocks) {
    if (clock.fd < 0 || clock.thread != &thread) continue;
    const Descriptor event(clock.fd.exchange(-1));
    ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);  // a forked child may hold a copy of the descriptor
  }
}

std::string PerfClocks::update(std::span<sampling::SampledThread> threads) {
  if (sampler_.period >= sampler_.tick || refused_) return {};
  for (auto& thread : threads) {
    // Unlike a timer's, a perf signal survives exec, where any other would be fatal.
    if (!thread.wants_perf_clock || sampler_.signal != kPreferredSignal) {
      take_away(thread);
    } else if (!thread.has_perf_clock) {
      std::string refusal = give(thread);
      refused_ = !refusal.empty();
      if (refused_) return refusal;
    }
  }
  return {};
}

}  // namespace sonde
