#include <pwd.h>

#include <filesystem>

#include "binary/error.h"
#include "capture/target.h"
#include "cli/verbs.h"

namespace sonde::cli {

int ps() {
  std::map<pid_t, Target> targets;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    try {
      if (pid != 0) targets[pid] = Target::inspect(pid);
    } catch (const std::runtime_error&) {
      continue;  // not one that can be profiled; `sonde doctor --pid` says why
    }
  }
  if (targets.empty()) {
    tell(
        "No process that you can profile is running. `sonde doctor --pid PID` says why one is "
        "missing.\n");
    return 0;
  }
  std::string text = fmt::format("{:>8}  {:<12} {:<14} {}\n", "PID", "USER", "RUNTIME", "PROGRAM");
  for (const auto& [pid, target] : targets) {
    const passwd* user = getpwuid(target.user);
    text += fmt::format("{:>8}  {:<12} {:<14} {}\n", pid,
                        user != nullptr ? user->pw_name : std::to_string(target.user), target.runtime,
                        target.name);
  }
  print(text);
  return 0;
}

}  // namespace sonde::cli
