#include "agent/os_threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "binary/descriptor.h"
#include "binary/files.h"

namespace sonde::os_threads {
namespace {

std::string path_of(pid_t thread, const char* file) {
  return "/proc/self/task/" + std::to_string(thread) + "/" + file;
}

ThreadState state_in(long system_call) {
  switch (system_call) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep: return ThreadState::sleeping;
    case SYS_flock: return ThreadState::lock_wait;
    case SYS_futex:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_wait4:
    case SYS_waitid: return ThreadState::waiting;
    default: return ThreadState::io;  // a page fault too
  }
}

// For a process that has changed its user or has file capabilities, whose threads' "syscall" files are
// root's.
ThreadState state_by_scheduler(pid_t thread) {
  const std::string state = status_field(read_file(path_of(thread, "status")).value_or(""), "State");
  if (state.starts_with('S')) return ThreadState::waiting;
  return state.starts_with('D') ? ThreadState::io : ThreadState::running;
}

}  // namespace

size_t count() {
  struct stat status {};
  return stat("/proc/self/task", &status) == 0 ? status.st_nlink - 2 : 0;
}

std::vector<pid_t> list() {
  std::vector<pid_t> threads;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc/self/task"), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (const auto id = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10))) threads.push_back(id);
  }
  return threads;
}

bool alive(pid_t thread) { return syscall(SYS_tgkill, getpid(), thread, 0) == 0 || errno != ESRCH; }

std::string name(pid_t thread) {
  std::string name = read_file(path_of(thread, "comm")).value_or("");
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

Position position(pid_t thread) {
  // "running", or else the system call and its arguments, and then sp and pc.
  const Descriptor file(open(path_of(thread, "syscall").c_str(), O_RDONLY | O_CLOEXEC));
  char line[256] = {};
  if (!file || read(file.get(), line, sizeof line - 1) <= 0) return {state_by_scheduler(thread)};
  const std::string_view text(line);
  const size_t pc = text.rfind(' ');
  if (pc == std::string_view::npos) return {};
  return {state_in(std::strtol(line, nullptr, 10)), std::strtoul(line + text.rfind(' ', pc - 1), nullptr, 16),
          std::strtoul(line + pc, nullptr, 16)};
}

long spare_timers() {
  constexpr rlim_t kPlenty = 1 << 20;
  rlimit limit{};
  getrlimit(RLIMIT_SIGPENDING, &limit);
  const std::string queued = status_field(read_file("/proc/thread-self/status").value_or(""), "SigQ");
  return static_cast<long>(std::min(limit.rlim_cur, kPlenty) / 2) - std::strtol(queued.c_str(), nullptr, 10);
}

}  // namespace sonde::os_threads
