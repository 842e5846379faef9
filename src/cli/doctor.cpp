#include <sys/prctl.h>
#include <sys/resource.h>

#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "capture/attach.h"
#include "capture/launch.h"
#include "cli/verbs.h"
#include "symbols/dwarf_lines.h"

namespace sonde::cli {
namespace {

class Findings {
 public:
  // A check returns what works, or throws Error with what does not and the fix.
  template <class Check>
  void must(Check check) {
    failed_ |= !run("problem", check);
  }
  template <class Check>
  void should(Check check) {
    run("limited", check);
  }
  bool failed() const { return failed_; }

 private:
  template <class Check>
  bool run(std::string_view verdict, Check check) {
    bool passed = true;
    std::string text;
    try {
      text = check();
    } catch (const Error& error) {
      passed = false;
      text = error.what();
    }
    print(fmt::format("{:<8} {}\n", passed ? "ok" : verdict, printable(text)));
    return passed;
  }

  bool failed_ = false;
};

std::string check_high_rates(bool has_seccomp_filter) {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  const long hertz = 1'000'000'000 / tick.tv_nsec;
  if (has_seccomp_filter)
    throw Error("rates stop at {} Hz under a seccomp filter; for more, run the program without one.", hertz);
  const auto paranoid = read_file("/proc/sys/kernel/perf_event_paranoid");
  if (!paranoid) throw Error("rates stop at {} Hz, because this kernel has no perf events.", hertz);
  if (std::strtol(paranoid->c_str(), nullptr, 10) > 2 && geteuid() != 0) {
    throw Error("rates stop at {} Hz; for more, run `sudo sysctl kernel.perf_event_paranoid=2`.", hertz);
  }
  return fmt::format("CPU timers sample at up to {} Hz, and perf clocks above that", hertz);
}

std::string check_timers(pid_t pid) {
  constexpr rlim_t kEnough = 4096;
  rlimit limit{};
  if (prlimit(pid, RLIMIT_SIGPENDING, nullptr, &limit) != 0)
    throw Error("cannot read the limit on timers: {}.", system_cause());
  if (limit.rlim_cur < kEnough)
    throw Error("only {} threads can have a timer at once; raise `ulimit -i`.", limit.rlim_cur / 2);
  return "there are timers enough for thousands of threads";
}

void check_this_machine(Findings& findings) {
  findings.must([] {
    const std::string setting = setting_that_disables_profiling();
    if (!setting.empty()) throw Error("{} switches profiling off; unset it.", setting);
    return "this environment leaves .NET's diagnostics on";
  });
  findings.should([] {
    const auto dotnet = find_program("dotnet");
    if (!dotnet)
      throw Error("`dotnet` is not on PATH; give its full path, or record a self-contained program.");
    return "dotnet is " + *dotnet;
  });
  findings.should([] {
    if (!DwarfLines::available())
      throw Error("native frames will have no source lines; for those, install libdw1.");
    return "libdw will give native frames their source lines";
  });
  findings.should([] { return check_high_rates(prctl(PR_GET_SECCOMP) > 0); });
  findings.should([] { return check_timers(0); });
}

void check_process(pid_t pid, Findings& findings) {
  Target target;
  findings.must([&] {
    target = Target::inspect(pid);
    check_reachable(target);
    return fmt::format("{} (pid {}) runs {}, and its diagnostics socket answers", target.name, pid,
                       target.runtime);
  });
  if (target.pid == 0) return;
  if (target.is_dotnet())
    findings.should([&] {
      const std::string environment = '\0' + read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
      if (environment.find('\0' + std::string("DOTNET_RichDebugInfo=1") + '\0') == std::string::npos) {
        throw Error(
            "inlined methods will count as their callers; to see them, start it with "
            "DOTNET_RichDebugInfo=1.");
      }
      return "inlined methods will be shown";
    });
  findings.should([&] { return check_high_rates(target.has_seccomp_filter); });
  findings.should([&] { return check_timers(pid); });
}

}  // namespace

int doctor(pid_t pid) {
  Findings findings;
  findings.must([] { return "the agent is " + agent_path(); });
  pid == 0 ? check_this_machine(findings) : check_process(pid, findings);
  return findings.failed() ? 1 : 0;
}

}  // namespace sonde::cli
