#include <sstream>

#include "binary/error.h"
#include "binary/text.h"
#include "capture/attach.h"
#include "capture/collector.h"
#include "capture/launch.h"
#include "cli/verbs.h"
#include "profile/load.h"
#include "recording/program_name.h"
#include "terminal/units.h"

namespace sonde::cli {
namespace {

using Clock = Collector::Clock;

void check_events(const std::string& events) {
  std::istringstream list(events);
  for (std::string event; std::getline(list, event, ',');) {
    if (const std::string name = folded(event); name != "cpu" && name != "all" && !name.empty()) {
      throw Error("this Sonde cannot record \"{}\"; the only event is cpu.", name).with_status(2);
    }
  }
}

std::string file_stem(const std::string& program) {
  std::string stem = program.ends_with(".dll") ? program.substr(0, program.size() - 4) : program;
  // The name is shown in a command to paste, so it keeps nothing that a shell would act on.
  std::erase_if(stem,
                [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-' && c != '_'; });
  return stem.empty() || stem[0] == '-' || stem[0] == '.' ? "profile" : stem;
}

Clock::time_point deadline_after(uint64_t microseconds) {
  return microseconds == 0 ? Clock::time_point::max()
                           : Clock::now() + std::chrono::microseconds(microseconds);
}

void show_result(const OutputFile& output) {
  const Profile profile = load_profile(output.path());
  tell(fmt::format("\n{}\nSaved {} ({}). Read it with `sonde report`.\n", report_text(profile, {.limit = 10}),
                   printable(output.path()), format_size(profile.file_size)));
}

[[noreturn]] void explain_no_agent(const std::string& command) {
  if (const std::string setting = setting_that_disables_profiling(); !setting.empty()) {
    throw Error("nothing was recorded, because {} switches profiling off; unset it.", setting);
  }
  throw Error(
      "nothing was recorded, because \"{}\" ran no .NET 8 or later with diagnostics on; see `sonde doctor`.",
      command);
}

int record_command(const RecordOptions& options, uint64_t duration) {
  std::string command_line;
  for (const std::string& argument : options.command) command_line += argument + '\0';
  const SignalQueue signals;
  OutputFile output(options.output, file_stem(program_name(command_line)));
  const SessionRequest request{options.rate, "@" + random_name()};
  Descriptor listener = listen_at(request.socket);
  LaunchedCommand command(options.command, request, signals);
  try {
    Collector collector(std::move(listener), may_join_launch, output);
    for (const auto deadline = deadline_after(duration); Clock::now() < deadline;) {
      if (collector.step(signals.fd(), deadline) && command.handle_signals()) break;
    }
    collector.finish();
    if (collector.agents_seen() == 0) explain_no_agent(options.command[0]);
    show_result(output);
  } catch (const std::exception& error) {
    // The agents have seen the collector close, and have stopped. The program runs on.
    tell(fmt::format("sonde: {}\n", printable(error.what())));
    return std::max(command.wait(), 1);
  }
  return command.wait();
}

int record_process(const RecordOptions& options, uint64_t duration) {
  const Target target = Target::inspect(options.pid);
  const SignalQueue signals;
  OutputFile output(options.output, file_stem(target.name));
  Collector collector(
      attach(target, options.rate), [&](const ucred& peer) { return peer.pid == target.pid; }, output);
  tell(fmt::format("Recording {} (pid {}){}. Press Ctrl+C to stop.\n", target.name, target.pid,
                   duration == 0 ? "" : " for " + format_time(duration)));
  const auto deadline = deadline_after(duration);
  collector.step(-1, Clock::now());
  while (collector.agents_running() && Clock::now() < deadline && !collector.step(signals.fd(), deadline)) {
  }
  collector.finish();
  if (collector.agents_seen() == 0)
    throw Error("the agent in process {} did not connect; try again.", target.pid);
  show_result(output);
  return 0;
}

}  // namespace

int record(const RecordOptions& options) {
  check_events(options.events);
  const uint64_t duration = options.duration.empty() ? 0 : parse_duration(options.duration);
  if (options.command.empty() == (options.pid == 0)) {
    throw Error(
        "give either a command or a pid: `sonde record -- dotnet app.dll`, or `sonde record --pid 1234`.")
        .with_status(2);
  }
  return options.pid != 0 ? record_process(options, duration) : record_command(options, duration);
}

}  // namespace sonde::cli
