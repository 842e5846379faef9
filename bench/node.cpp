// Node.js beside `node --cpu-prof` and @datadog/pprof. Sonde's figures include its own process.

#include <fmt/core.h>

#include <span>
#include <thread>

#include "bench.h"

namespace sonde::bench {
namespace {

const std::string kNodeWorkloads = kSources + "/bench/programs/workloads.cjs";

// Each one's options are the command up to the script.
Profilers node_profilers(int rate) {
  const std::string interval = std::to_string(1'000'000 / rate);
  return {
      {"none", {kNode}},
      {"Sonde", {kSonde, "record", "-o", "run.sonde", "--rate", std::to_string(rate), "--", kNode}},
      {"--cpu-prof",
       {kNode, "--cpu-prof", "--cpu-prof-name=run.cpuprofile", "--cpu-prof-interval=" + interval}},
      {"@datadog/pprof",
       {"env", "INTERVAL=" + interval, "DATADOG_MODULE=" + kTools + "/datadog/node_modules/@datadog/pprof",
        kNode, "--require", kSources + "/bench/programs/datadog.cjs"}}};
}

Outcome run_workload(const Words& command, const Scratch& scratch) {
  Child program(command, {.folder = scratch.path()});
  if (command.back() != "server") return program.wait();
  program.await_text("port");
  const Child load({"wrk", "-t1", "-c32", "-d5m",
                    fmt::format("http://127.0.0.1:{:.0f}/orders/7", number_after(program.out(), "port"))});
  return program.wait();
}

void beside_node_peers(const std::string& name, const Words& arguments, int rate, int rounds) {
  const Scratch scratch;
  const Profilers all = node_profilers(rate);
  std::map<std::string, std::array<Series, 2>> extra;
  Series seconds;
  for (int round = 0; round < rounds; ++round) {
    std::map<std::string, std::array<double, 2>> cpu;
    for (const Profiler& profiler : rotated(all, round)) {
      const Outcome outcome = run_workload(profiler.options + Words{kNodeWorkloads} + arguments, scratch);
      if (outcome.status != 0)
        throw std::runtime_error(profiler.name + " failed: " + outcome.out + outcome.err);
      cpu[profiler.name] = {outcome.cpu_seconds, number_after(outcome.out, "thread")};
    }
    seconds.values.push_back(cpu["none"][0]);
    for (const auto& [profiler, times] : cpu) {
      for (size_t i = 0; i < times.size(); ++i)
        extra[profiler][i].values.push_back(times[i] / cpu["none"][i] - 1);
    }
  }
  fmt::print("{} at {} Hz, {:.2f} s of CPU: extra in all, and on the JavaScript thread\n", name, rate,
             seconds.median());
  for (const Profiler& profiler : std::span(all).subspan(1))
    fmt::print("  {:<15} {:>14} {:>14}\n", profiler.name, extra[profiler.name][0].as_percent(),
               extra[profiler.name][1].as_percent());
}

void idle_node() {
  const Scratch scratch;
  for (const Profiler& profiler : node_profilers(1000)) {
    const Child program(profiler.options + Words{kNodeWorkloads, "idle"}, {.folder = scratch.path()});
    program.await_text("ready");
    std::this_thread::sleep_for(2s);
    const pid_t node = profiler.is_sonde() ? descendant(program.pid(), "MainThread") : 0;
    const auto cpu = [&] { return cpu_seconds(program.pid()) + (node != 0 ? cpu_seconds(node) : 0); };
    const double before = cpu();
    std::this_thread::sleep_for(5s);
    fmt::print("Node: idle, {}: {:.2f} ms of CPU a second\n", profiler.name, (cpu() - before) * 200);
  }
}

}  // namespace

void node(int rounds, const Wanted& wanted) {
  const std::map<std::string, Words> workloads{{"Node: empty", {"loop", "0"}},
                                               {"Node: loop", {"loop", "20000"}},
                                               {"Node: long loop", {"loop", "100000"}},
                                               {"Node: tsc", {"tsc", "-p", kSources}},
                                               {"Node: server", {"server"}}};
  for (const auto& [name, arguments] : workloads) {
    for (const int rate : {250, 1000}) {
      if (wanted(fmt::format("{} {}", name, rate))) beside_node_peers(name, arguments, rate, rounds);
    }
  }
  if (wanted("Node: idle")) idle_node();
}

}  // namespace sonde::bench
