// Mono beside its log profiler, and counters beside dotnet-counters.

#include <fmt/core.h>

#include "bench.h"
#include "binary/files.h"

namespace sonde::bench {
namespace {

// The log profiler listens on every network interface, so all of these run where there is none.
void beside_log_profiler(const std::string& name, const std::string& scenario, const Words& options,
                         const std::string& log, int rounds) {
  const Scratch scratch;
  const Words isolated{"unshare", "--user", "--map-current-user", "--net"};
  const Words command = mono_scenario("6.8", scenario);
  const Profilers all{
      {"none", isolated + command},
      {"Sonde",
       isolated + Words{kSonde, "record", "-o", scratch / "run.sonde"} + options + Words{"--"} + command},
      {"log:" + log,
       isolated + Words{"env", "MONO_ENV_OPTIONS=--profile=log:" + log + ",output=" + scratch / "run.mlpd"} +
           command}};
  std::map<std::string, Series> extra_cpu;
  for (int round = 0; round < rounds; ++round) {
    fs::remove(scratch / "run.mlpd");
    std::map<std::string, double> cpu;
    for (const Profiler& profiler : rotated(all, round))
      cpu[profiler.name] = must_run(profiler.options).cpu_seconds;
    for (const auto& [profiler, seconds] : cpu)
      extra_cpu[profiler].values.push_back(seconds / cpu["none"] - 1);
  }
  fmt::print("{}: extra CPU is {} for Sonde, and {} for {}\n", name, extra_cpu["Sonde"].as_percent(),
             extra_cpu[all[2].name].as_percent(), all[2].name);
}

// dotnet-counters shows values as they come only on a terminal, so both get one.
void first_counters(int rounds) {
  std::map<std::string, std::array<Series, 3>> figures;
  for (int round = 0; round < rounds; ++round) {
    for (const Profiler& tool : rotated({{"sonde", {kSonde, "counters"}},
                                         {"dotnet-counters", {kTools + "/peers/dotnet-counters", "monitor"}}},
                                        round)) {
      const Running program("busy 0 2 1");
      const auto start = Clock::now();
      const Child terminal({"script", "-qec",
                            fmt::format("stty rows 100 cols 200; exec {} {} -p {}", tool.options[0],
                                        tool.options[1], program.pid()),
                            "/dev/null"},
                           {{"TERM=dumb"}});
      auto& [any, runtimes, megabytes] = figures[tool.name];
      size_t answered = 0;
      const auto time_until = [&](const char* text) {
        const auto shown = [&] {
          const std::string out = terminal.out();
          // .NET asks where the cursor is, and waits.
          if (const size_t asked = out.find("\x1B[6n", answered); asked != std::string::npos)
            terminal.send("\x1B[1;1R"), answered = asked + 1;
          return out.find(text) != std::string::npos;
        };
        if (!eventually(shown, 10s)) throw std::runtime_error(tool.name + " shows no counters");
        return seconds_since(start);
      };
      any.values.push_back(time_until(tool.name == "sonde" ? "user CPU" : "dotnet.assembly.count"));
      runtimes.values.push_back(time_until("dotnet.assembly.count"));
      const std::string status =
          read_file(fmt::format("/proc/{}/status", descendant(terminal.pid(), tool.name))).value();
      megabytes.values.push_back(std::stod(status_field(status, "VmHWM")) / 1000);
    }
  }
  for (const auto& [tool, series] : figures)
    fmt::print("counters, {}: first values after {:.2f} s, the runtime's after {:.2f} s, in {:.0f} MB\n",
               tool, series[0].median(), series[1].median(), series[2].median());
}

}  // namespace

void mono_and_counters(int rounds, const Wanted& wanted) {
  // Asked for 1,000 Hz, the log profiler delivers the tick's 250.
  if (wanted("Mono: busy")) beside_log_profiler("Mono: busy", "OnMono.Steady 0", {}, "sample=1000", rounds);
  if (wanted("Mono: 50 sleeping"))
    beside_log_profiler("Mono: 50 sleeping", "OnMono.Steady 50", {}, "sample=1000", rounds);
  if (wanted("Mono: allocating"))
    beside_log_profiler("Mono: allocating", "OnMono.Allocating 300000", {"-e", "alloc"}, "alloc", rounds);
  if (wanted("counters")) first_counters(rounds);
}

}  // namespace sonde::bench
