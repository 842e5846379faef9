// Continuous mode on a loaded ASP.NET Core service.

#include <fmt/core.h>

#include <csignal>
#include <thread>

#include "bench.h"
#include "profile/load.h"

namespace sonde::bench {
namespace {

const Profilers kContinuous{{"Sonde, continuous cpu", {}},
                            {"Sonde, continuous with five events", {"-e", "cpu,alloc,heap,lock,exception"}}};

// Noise in the service's pace is larger than the cost of cpu alone, so this adds up the parts that have
// clocks.
void endure(const Profiler& profiler, int minutes) {
  const Scratch scratch;
  const Running service("service");
  Child sonde(profiler.attaching(service.pid(), scratch / "run"));
  std::string megabytes;
  for (int sixth = 0; sixth < 6; ++sixth) {
    std::this_thread::sleep_for(minutes * 10s);
    if (!sonde.running()) throw std::runtime_error("the recording ended early:\n" + sonde.err());
    megabytes += fmt::format(" {:.1f}/{:.1f}",
                             static_cast<double>(Holdings::of(service.pid()).private_kilobytes) / 1000,
                             static_cast<double>(Holdings::of(sonde.pid()).private_kilobytes) / 1000);
  }
  const double command = cpu_seconds(sonde.pid()) * 1e6;
  sonde.signal(SIGINT);
  sonde.wait();
  const Profile profile = load_profile(scratch / "run");
  const record::Progress& used = profile.processes.at(1).progress;
  const auto percent = [&](double microseconds) {
    return 100 * microseconds / static_cast<double>(used.process_cpu);
  };
  fmt::print(
      "{}, {} min at {:.2f} cores: {:.1f} MB of files an hour. Of the service's CPU time, the handler takes "
      "{:.2f}%, the writer {:.2f}% and the command {:.2f}%. MB in the service/the command:{}\n",
      profiler.name, minutes, static_cast<double>(used.process_cpu) / static_cast<double>(used.time),
      static_cast<double>(profile.file_size) / 1e6 * 60 / minutes,
      percent(static_cast<double>(used.handler_nanoseconds) / 1000),
      percent(static_cast<double>(used.agent_cpu)), percent(command), megabytes);
}

}  // namespace

void continuous(int rounds, const Wanted& wanted) {
  if (wanted("continuous: pace")) {
    Overheads found = measure_steady({"", "service", kOnOneCore, true}, kContinuous, rounds);
    for (const Profiler& profiler : kContinuous)
      fmt::print("{}: {} slower, with {} more CPU a request\n", profiler.name,
                 found.slowdown[profiler.name].as_percent(), found.extra_cpu[profiler.name].as_percent());
  }
  if (wanted("continuous: files")) endure(kContinuous[0], 3);
  if (wanted("continuous: memory")) endure(kContinuous[1], 30);
}

}  // namespace sonde::bench
