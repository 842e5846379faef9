// Whole commands, from the profiler's start to its exit, and the figures that have no peer.

#include <fmt/core.h>

#include "bench.h"
#include "profile/load.h"

namespace sonde::bench {
namespace {

void compare(const std::string& name, const Words& command, int rounds, bool in_milliseconds) {
  const Scratch scratch;
  Overheads found = measure_command(command, kCpuProfilers, rounds, scratch);
  const auto cell = [&](const Series& series) {
    return in_milliseconds ? fmt::format("{:.0f} ms", series.median() * found.pace.median() * 1000)
                           : series.as_percent();
  };
  for (const Profiler& profiler : kCpuProfilers) {
    fmt::print("| {}, {:.2f} s | {} | {} | {} | {:.1f} MB | {} |\n", name, found.pace.median(), profiler.name,
               cell(found.slowdown[profiler.name]), cell(found.extra_cpu[profiler.name]),
               found.megabytes[profiler.name].median(), profiler.delivered(scratch / profiler.name, false));
  }
}

double now_in_milliseconds() {
  return std::chrono::duration<double, std::milli>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

void handler_time() {
  const Running program("busy 1 0 32");
  const Recorded recorded;
  attach(program.pid(), recorded.path, {"--rate", "1000", "--duration", "5s"})->wait();
  const Profile profile = load_profile(recorded.path);
  int depth = 0;
  for (auto at = profile.samples(Event::cpu).back().stack; at != 0; at = profile.stacks[at].caller) ++depth;
  fmt::print("handler: {:.0f} ns a sample, for {} frames\n",
             number_after(recorded.read("info"), "in its writer,"), depth);
}

void attach_time() {
  Series first;
  for (int round = 0; round < 7; ++round) {
    const Running program("busy 1 200 30");
    const Recorded recorded;
    const double start = now_in_milliseconds();
    attach(program.pid(), recorded.path, {"--duration", "300ms"})->wait();
    first.values.push_back(
        static_cast<double>(load_profile(recorded.path).samples(Event::cpu).front().time) / 1000 - start);
  }
  fmt::print("attach: the first sample comes {:.0f} ms after the command starts\n", first.median());
}

void cost_afterwards() {
  const Running program("busy 1 200 30");
  const auto pace = [&] {
    Series windows;
    for (int window = 0; window < 8; ++window) windows.values.push_back(program.pace());
    return windows.median();
  };
  const double before = pace();
  const Recorded recorded;
  for (int round = 0; round < 100; ++round)
    attach(program.pid(), recorded.path, {"--duration", "20ms"})->wait();
  fmt::print("afterwards: 100 attaches leave a busy process {:.1f}% slower\n", 100 * (before / pace() - 1));
}

void finishing_time() {
  const Scratch scratch;
  Series finishing;
  for (int round = 0; round < 3; ++round) {
    const Words timed =
        Words{"sh", "-c", "\"$@\"; echo ended $(date +%s%3N)", "-"} + compile_library(scratch);
    const Recorded recorded = run_recorded(timed, false, {"--rate", "1000"});
    finishing.values.push_back(now_in_milliseconds() - number_after(recorded.program.out, "ended"));
  }
  fmt::print("finishing: a recording of Roslyn at 1 kHz is saved and reported {:.0f} ms after it exits\n",
             finishing.median());
}

void whole_stacks() {
  const auto show = [](const std::string& name, const Recorded& recorded) {
    const Stacks stacks = recorded.stacks();
    double broken = 0;
    for (const auto& [stack, weight] : stacks.all()) {
      if (stack.starts_with(";[truncated];") || stack.find(";[unknown];") != std::string::npos)
        broken += weight;
    }
    fmt::print("whole stacks: {:.2f}% of the CPU time of {}\n", 100 - 100 * broken / stacks.weight(), name);
  };
  const Scratch scratch;
  const Words rate{"--rate", "1000"};
  show("Roslyn", run_recorded(compile_library(scratch), false, rate));
  for (const char* file : {"Primes.cs", "Primes.csproj"})
    fs::copy(kSources + "/examples/primes/" + file, scratch.path());
  show("dotnet build",
       run_recorded({kSdk, "build", "--disable-build-servers", scratch / "Primes.csproj"}, false, rate));
  const std::string script =
      "1..3 | % { Get-Command | ConvertTo-Json -Depth 1 -WarningAction Ignore | ConvertFrom-Json | "
      "Sort-Object Name | Out-String } | Out-Null";
  show("PowerShell", run_recorded({kTools + "/powershell/bin/pwsh", "-NoProfile", "-Command", script}, false,
                                  rate, {{"POWERSHELL_TELEMETRY_OPTOUT=1"}}));
  const Running service("service");
  const Recorded recorded;
  attach(service.pid(), recorded.path, rate + Words{"--duration", "10s"})->wait();
  show("ASP.NET Core under wrk", recorded);
}

}  // namespace

Overheads measure_command(const Words& command, const Profilers& profilers, int rounds,
                          const Scratch& scratch) {
  Overheads found;
  Profilers all = profilers;
  all.push_back({"none", {}});
  must_run(command);
  for (int round = 0; round < rounds; ++round) {
    std::map<std::string, Outcome> outcomes;
    for (const Profiler& profiler : rotated(all, round))
      outcomes[profiler.name] =
          must_run(profiler.name == "none" ? command : profiler.launching(command, scratch / profiler.name));
    const Outcome& plain = outcomes["none"];
    found.pace.values.push_back(plain.seconds);
    for (const auto& [profiler, outcome] : outcomes) {
      found.slowdown[profiler].values.push_back(outcome.seconds / plain.seconds - 1);
      found.extra_cpu[profiler].values.push_back(outcome.cpu_seconds / plain.cpu_seconds - 1);
      found.megabytes[profiler].values.push_back(
          static_cast<double>(outcome.peak_kilobytes - plain.peak_kilobytes) / 1000);
    }
  }
  return found;
}

Words compile_library(const Scratch& scratch) {
  Words command{kSdk,
                SONDE_COMPILER,
                "-nologo",
                "-target:library",
                "-optimize",
                "-unsafe",
                "-warn:0",
                "-define:NETSTANDARD2_0",
                "-out:" + scratch / "library.dll",
                "-recurse:" + kTools + "/dnlib/src/*.cs"};
  for (const auto& entry : fs::directory_iterator(SONDE_REFERENCES)) {
    if (entry.path().extension() == ".dll") command.push_back("-reference:" + entry.path().string());
  }
  return command;
}

void whole_commands(int rounds, const Wanted& wanted) {
  const Scratch scratch;
  if (wanted("Roslyn")) compare("Roslyn", compile_library(scratch), rounds, false);
  if (wanted("hello world")) compare("hello world", {kSdk, kWorkloads, "hello"}, rounds, true);
}

void single_figures(const Wanted& wanted) {
  if (wanted("handler")) handler_time();
  if (wanted("attach")) attach_time();
  if (wanted("afterwards")) cost_afterwards();
  if (wanted("finishing")) finishing_time();
  if (wanted("whole stacks")) whole_stacks();
}

}  // namespace sonde::bench
