// Steady state: one warm process, to which each profiler attaches in turn.

#include <fmt/core.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "bench.h"
#include "binary/files.h"
#include "sampling/clocks.h"

namespace sonde::bench {
namespace {

constexpr auto kWindow = 1s;

// For each piece of work done. The CPU time is the profiler's own process's too.
struct Cost {
  double seconds;
  double cpu_seconds;
};

Cost measure(const Running& program, pid_t profiler = 0) {
  const auto cpu = [&] { return cpu_seconds(program.pid()) + (profiler != 0 ? cpu_seconds(profiler) : 0); };
  const auto start = Clock::now();
  const double done_before = program.progress();
  const double cpu_before = cpu();
  std::this_thread::sleep_for(kWindow);
  const double done = program.progress() - done_before;
  return {seconds_since(start) / done, (cpu() - cpu_before) / done};
}

// The machine's speed drifts by more than a profiler costs, and does so for both twins alike. They keep one
// core busy, so the CPU time of a piece of work is also what sets the pace.
Cost against_twin(const Running& program, const Running& twin, pid_t profiler = 0) {
  const auto read = [&] {
    return std::array{program.progress(), cpu_seconds(program.pid()),
                      profiler != 0 ? cpu_seconds(profiler) : 0, twin.progress(), cpu_seconds(twin.pid())};
  };
  const auto before = read();
  std::this_thread::sleep_for(3 * kWindow);
  auto used = read();
  std::ranges::transform(used, before, used.begin(), std::minus());
  const auto [done, cpu, profilers_cpu, twins_done, twins_cpu] = used;
  const double usual = done * twins_cpu / twins_done;
  return {cpu / usual, (cpu + profilers_cpu) / usual};
}

// Runs `work` once the profiler has started and settled.
template <class Work>
auto under(const Profiler& profiler, const Running& program, const std::string& file, Work work) {
  fs::remove_all(file);
  Child tool(profiler.attaching(program.pid(), file));
  if (!eventually([&] { return fs::exists(file); }))
    throw std::runtime_error(profiler.name + " did not start:\n" + tool.out() + tool.err());
  std::this_thread::sleep_for(profiler.is_continuous() ? 3s : 500ms);
  const auto result = work(tool.pid());
  tool.signal(SIGINT);
  tool.wait();
  return result;
}

// In a new process, where no earlier session has left memory to reuse.
double extra_megabytes(const Profiler& profiler, const Workload& workload, const std::string& file) {
  const Running program(workload.arguments, workload.prefix);
  const auto resident = [&] {
    return std::stod(
               status_field(read_file(fmt::format("/proc/{}/status", program.pid())).value(), "VmRSS")) /
           1000;
  };
  const double before = resident();
  return under(profiler, program, file,
               [&](pid_t) { return std::this_thread::sleep_for(1500ms), resident() - before; });
}

void compare(const Workload& workload, int rounds) {
  const Scratch scratch;
  Overheads found = measure_steady(workload, kCpuProfilers, rounds);
  const bool busy = workload.arguments.starts_with("busy");
  const std::string title = workload.name + (busy ? "" : fmt::format(", {:.0f}/s", found.pace.median()));
  for (const Profiler& profiler : kCpuProfilers) {
    const double megabytes = extra_megabytes(profiler, workload, scratch / "run");
    fmt::print("| {} | {} | {} | {} | {:.1f} MB | {} |\n", title, profiler.name,
               found.slowdown[profiler.name].as_percent(), found.extra_cpu[profiler.name].as_percent(),
               megabytes, profiler.delivered(scratch / "run", busy));
  }
}

}  // namespace

double cpu_seconds(pid_t pid) {
  clockid_t clock = 0;
  return clock_getcpuclockid(pid, &clock) == 0 ? static_cast<double>(sampling::read_clock(clock)) / 1e9 : 0;
}

Overheads measure_steady(const Workload& workload, const Profilers& profilers, int rounds) {
  const Scratch scratch;
  Overheads found;
  const Running program(workload.arguments, workload.prefix);
  std::optional<Running> twin;
  if (workload.has_twin) twin.emplace(workload.arguments, workload.prefix);
  const auto window = [&](pid_t tool) {
    return twin ? against_twin(program, *twin, tool) : measure(program, tool);
  };
  // Each profiled window is held against the unprofiled ones on both sides of it.
  Cost before = window(0);
  for (int round = 0; round < rounds; ++round) {
    for (const Profiler& profiler : rotated(profilers, round)) {
      const Cost cost = under(profiler, program, scratch / "run", window);
      const Cost after = window(0);
      found.slowdown[profiler.name].values.push_back(2 * cost.seconds / (before.seconds + after.seconds) - 1);
      found.extra_cpu[profiler.name].values.push_back(
          2 * cost.cpu_seconds / (before.cpu_seconds + after.cpu_seconds) - 1);
      found.pace.values.push_back(1 / after.seconds);
      before = after;
    }
  }
  return found;
}

Running::Running(const std::string& workload, const Words& prefix) {
  put_file(scratch_ / "progress", std::string(4096, '\0'));
  Words command = prefix + Words{kSdk, kWorkloads, scratch_ / "progress"};
  std::istringstream words(workload);
  for (std::string word; words >> word;) command.push_back(word);
  program_ = std::make_unique<Child>(command, Setup{{"DOTNET_RichDebugInfo=1"}});
  program_->await_text("ready");
  if (workload == "service") {
    const std::string url =
        fmt::format("http://127.0.0.1:{:.0f}/orders/7", number_after(program_->out(), "port"));
    const Words elsewhere = prefix == kOnOneCore ? Words{"taskset", "-c", "1"} : Words{};
    load_ = std::make_unique<Child>(elsewhere + Words{"wrk", "-t1", "-c32", "-d30m", url});
  }
  std::this_thread::sleep_for(load_ ? 8s : 500ms);
}

double Running::progress() const {
  const std::string counters = read_file(scratch_ / "progress").value();
  return static_cast<double>(read_at<uint64_t>(counters, 0) + read_at<uint64_t>(counters, 128));
}

void Running::set_switch(bool on) const {
  std::fstream file(scratch_ / "progress", std::ios::in | std::ios::out | std::ios::binary);
  file.seekp(256).put(on ? 1 : 0);
}

double Running::pace() const { return 1 / measure(*this).seconds; }

void steady_workloads(int rounds, const Wanted& wanted) {
  const std::vector<Workload> workloads = {
      {"1 busy thread", "busy 1 0 30", {}},
      {"2 busy threads", "busy 2 0 30", {}},
      {"2 busy, 200 parked", "busy 2 200 30", {}},
      {"handoff on one core", "handoff", kOnOneCore},
      {"ASP.NET Core", "service", {}},
  };
  for (const Workload& workload : workloads) {
    if (wanted(workload.name)) compare(workload, rounds);
  }
}

}  // namespace sonde::bench
