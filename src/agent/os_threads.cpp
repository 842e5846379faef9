#include "agent/os_threads.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "binary/files.h"

namespace sonde::os_threads {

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
  std::string name = read_file("/proc/self/task/" + std::to_string(thread) + "/comm").value_or("");
  if (name.ends_with('\n')) name.pop_back();
  return name;
}

long spare_timers() {
  constexpr rlim_t kPlenty = 1 << 20;
  rlimit limit{};
  getrlimit(RLIMIT_SIGPENDING, &limit);
  const std::string queued = status_field(read_file("/proc/thread-self/status").value_or(""), "SigQ");
  return static_cast<long>(std::min(limit.rlim_cur, kPlenty) / 2) - std::strtol(queued.c_str(), nullptr, 10);
}

}  // namespace sonde::os_threads
