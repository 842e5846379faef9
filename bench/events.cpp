// Every event but CPU time, and heap snapshots.

#include <fmt/core.h>

#include <thread>

#include "bench.h"
#include "binary/files.h"

namespace sonde::bench {
namespace {

Profiler sonde(const std::string& events) { return {"Sonde " + events, {"-e", events}}; }
Profiler trace(const std::string& keywords_and_level) {
  return {"dotnet-trace", {"--providers", "Microsoft-Windows-DotNETRuntime:" + keywords_and_level}};
}
const Profiler kGcVerbose{"dotnet-trace gc-verbose", {"--profile", "gc-verbose"}};

void print_rows(const std::string& name, const Profilers& profilers, Overheads found) {
  for (const Profiler& profiler : profilers) {
    fmt::print("| {} | {} | {} | {} |\n", name, profiler.name, found.slowdown[profiler.name].as_percent(),
               found.extra_cpu[profiler.name].as_percent());
  }
}

void idle_threads() {
  const Running program("busy 0 2000 30");
  const Recorded recorded;
  const auto sonde = attach(program.pid(), recorded.path, {"-e", "wall"});
  std::this_thread::sleep_for(3s);
  const auto cpu = [&] { return cpu_seconds(program.pid()) + cpu_seconds(sonde->pid()); };
  const double before = cpu();
  std::this_thread::sleep_for(10s);
  fmt::print("idle: wall time on 2,000 threads that do nothing takes {:.2f}% of a core\n",
             10 * (cpu() - before));
}

// The program's progress is the longest that one of its short naps has taken.
void snapshot(int objects) {
  const Scratch scratch;
  std::map<std::string, std::array<Series, 3>> figures;
  for (int round = 0; round < 3; ++round) {
    for (const Profiler& tool :
         rotated({{"Sonde", {kSonde, "heap"}},
                  {"dotnet-gcdump", {kTools + "/peers/dotnet-gcdump", "collect", "-t", "100"}}},
                 round)) {
      const Running program(fmt::format("hold {}", objects));
      const std::string pid = std::to_string(program.pid());
      const auto megabytes = [&](const char* field) {
        return std::stod(status_field(read_file("/proc/" + pid + "/status").value(), field)) / 1000;
      };
      put_file("/proc/" + pid + "/clear_refs", "5");  // the peak starts afresh
      const double before = megabytes("VmRSS");
      const std::string file = scratch / (tool.is_sonde() ? "heap.sonde" : "heap.gcdump");
      fs::remove(file);
      const Outcome outcome = must_run(tool.options + Words{"-p", pid, "-o", file});
      std::this_thread::sleep_for(100ms);
      auto& [seconds, pause, memory] = figures[tool.name];
      seconds.values.push_back(outcome.seconds);
      pause.values.push_back(program.progress() / 1e6);
      memory.values.push_back(megabytes("VmHWM") - before);
    }
  }
  for (const auto& [tool, series] : figures) {
    fmt::print("snapshot of {} objects, {}: {:.2f} s, paused for {:.2f} s, {:.0f} MB more in the program\n",
               objects, tool, series[0].median(), series[1].median(), series[2].median());
  }
  fmt::print(
      "snapshot of {} objects: Sonde counted {:.0f} of them\n", objects,
      number_after(must_run({kSonde, "report", scratch / "heap.sonde", "--focus", "Workloads.Link"}).out,
                   "B in"));
}

// Both runs have the same events, so the difference is that of the weak handles.
void pauses_with_tracked_objects(int rounds) {
  Series longer;
  for (int round = 0; round < rounds; ++round) {
    std::map<std::string, double> paused;
    for (const Profiler& profiler : rotated({sonde("alloc"), sonde("alloc,heap")}, round)) {
      const Scratch scratch;
      paused[profiler.name] = number_after(
          must_run(profiler.launching({kSdk, kWorkloads, "collect"}, scratch / "run")).out, "paused");
    }
    longer.values.push_back(paused["Sonde alloc,heap"] / paused["Sonde alloc"] - 1);
  }
  fmt::print("tracking: following the objects of a 2 GB heap makes GC pauses {} longer\n",
             longer.as_percent());
}

}  // namespace

void other_events(int rounds, const Wanted& wanted) {
  const std::vector<std::pair<Workload, Profilers>> comparisons = {
      {{"wall: 2 busy, 200 parked", "busy 2 200 30", {}},
       {sonde("wall"), {"Sonde wall, suspend", {"-e", "wall", "--sampler", "suspend"}}}},
      {{"events: ASP.NET Core", "service", kOnOneCore, true}, {sonde("wall"), sonde("alloc,heap")}},
      {{"exceptions", "throw", {}}, {sonde("exception"), trace("0x8000:2")}},
      {{"contention", "contend", {}}, {sonde("lock"), trace("0x40000004000:5")}},
      {{"waits: handoff on one core", "handoff", kOnOneCore}, {sonde("lock"), trace("0x40000004000:5")}},
      {{"allocation", "allocate", {}}, {sonde("alloc,heap"), kGcVerbose}},
  };
  fmt::print("| workload | profiler | slowdown | extra CPU |\n|---|---|--:|--:|\n");
  for (const auto& [workload, profilers] : comparisons) {
    if (!wanted(workload.name)) continue;
    const Overheads found = measure_steady(workload, profilers, rounds);
    print_rows(workload.name + (workload.arguments.starts_with("busy") || workload.has_twin
                                    ? ""
                                    : fmt::format(", {:.0f}/s", found.pace.median())),
               profilers, found);
  }
  if (const Scratch scratch; wanted("memory: Roslyn")) {
    const Profilers profilers{sonde("alloc,heap"), kGcVerbose};
    print_rows("memory: Roslyn", profilers,
               measure_command(compile_library(scratch), profilers, rounds, scratch));
  }
  fmt::print("\n");
  if (wanted("idle")) idle_threads();
  if (wanted("tracking")) pauses_with_tracked_objects(rounds);
  if (wanted("snapshot")) snapshot(1'000'000), snapshot(15'000'000);
}

}  // namespace sonde::bench
