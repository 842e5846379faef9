#include <fmt/format.h>

#include <bit>
#include <filesystem>

#include "binary/error.h"
#include "binary/text.h"
#include "capture/attach.h"
#include "capture/collector.h"
#include "capture/launch.h"
#include "capture/output_file.h"
#include "cli/continuous.h"
#include "fleet/metrics_server.h"
#include "profile/load.h"
#include "recording/program_name.h"
#include "terminal/progress.h"
#include "terminal/units.h"

namespace sonde::cli {
namespace {

using Clock = Collector::Clock;

std::string file_stem(const std::string& program) {
  std::string stem = program;
  for (const std::string_view extension : {".dll", ".exe", ".js", ".mjs", ".cjs", ".ts"}) {
    if (program.ends_with(extension)) stem.resize(program.size() - extension.size());
  }
  // The name is shown in a command to paste, so it keeps nothing that a shell would act on.
  std::erase_if(stem,
                [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-' && c != '_'; });
  return stem.empty() || stem[0] == '-' || stem[0] == '.' ? "profile" : stem;
}

std::string saved(const Profile& profile, const OutputFile& output) {
  return fmt::format("\nSaved {} ({}). Read it with `sonde report`.\n", printable(output.path()),
                     format_size(profile.file_size));
}

// A file or a folder, and the counters' server. Make it after the SignalQueue, whose mask its threads need.
class Output {
 public:
  Output(const RecordOptions& options, const std::string& program) {
    options.continuous.folder.empty() ? void(file_.emplace(options.output, file_stem(program)))
                                      : void(folder_.emplace(options.continuous));
    if (options.metrics.empty()) return;
    metrics_.emplace(options.metrics, destination());
    tell(fmt::format("Serving counters at {}\n", metrics_->url()));
  }

  Destination& destination() {
    if (metrics_) return *metrics_;
    return file_ ? *file_ : folder_->destination();
  }
  Progress::Describe progress() const {
    return [this] { return file_ ? "Recording, " + format_size(file_->size()) : "Recording"; };
  }
  void show_result() {
    metrics_.reset();
    if (!file_) return tell(folder_->finish());
    const Profile profile = load_profile(file_->path());
    tell("\n" + overview(profile) + saved(profile, *file_));
  }

 private:
  std::optional<OutputFile> file_;
  std::optional<ContinuousOutput> folder_;
  std::optional<MetricsServer> metrics_;
};

[[noreturn]] void explain_no_agent(const std::string& command) {
  if (const std::string setting = setting_that_disables_profiling(); !setting.empty()) {
    throw Error("nothing was recorded, because {} switches profiling off; unset it.", setting);
  }
  throw Error(
      "nothing was recorded, because \"{}\" ran no Mono or Node.js, and no .NET 8 or later with diagnostics "
      "on; see "
      "`sonde doctor`.",
      command);
}

// Where the runtime is known beforehand. Otherwise the agent says what it has left out.
void refuse_what_node_lacks(const SessionRequest& request) {
  if (const uint32_t lacking = request.events_optional ? 0 : request.events & ~kNodeEvents)
    throw Error("Node.js cannot record {}; choose from cpu, wall, alloc, heap and counters.",
                kEventNames[std::countr_zero(lacking)])
        .with_status(2);
}

void check_node_command(const std::vector<std::string>& command, const SessionRequest& request) {
  if (base_name(command[0]) != "node") return;
  refuse_what_node_lacks(request);
  const auto has = [&](const char* option) { return std::ranges::count(command, option) != 0; };
  if ((has("--permission") || has("--experimental-permission")) && !has("--allow-addons"))
    throw Error("Node.js's permission model keeps the agent out; add --allow-addons and --allow-fs-read={}.",
                std::filesystem::path(agent_path()).parent_path().string());
}

int record_command(const RecordOptions& options, SessionRequest request, uint64_t duration) {
  check_node_command(options.command, request);
  std::string command_line;
  for (const std::string& argument : options.command) command_line += argument + '\0';
  const SignalQueue signals(true);
  Output output(options, program_name(command_line));
  request.socket = "@" + random_name();
  Descriptor listener = listen_at(request.socket);
  LaunchedCommand command(options.command, request, signals);
  try {
    // The program has the terminal's lines, so this goes in its title.
    std::optional<Progress> progress(std::in_place, output.progress(), Progress::Place::title);
    Collector collector(std::move(listener), may_join_launch, output.destination());
    for (const auto deadline = deadline_after(duration); Clock::now() < deadline;) {
      if (collector.step(signals.fd(), deadline) && command.handle_signals()) break;
    }
    collector.finish();
    progress.reset();
    if (collector.agents_seen() == 0) explain_no_agent(options.command[0]);
    output.show_result();
  } catch (const std::exception& error) {
    // The agents have seen the collector close, and have stopped. The program runs on.
    tell(fmt::format("sonde: {}\n", printable(error.what())));
    return std::max(command.wait(), 1);
  }
  return command.wait();
}

// Until the agent ends, the time is up, or a signal comes.
void record_process(const Target& target, const SessionRequest& request, uint64_t duration,
                    const SignalQueue& signals, Destination& destination, Progress::Describe describe) {
  Collector collector(
      attach(target, request), [&](const ucred& peer) { return peer.pid == target.pid; }, destination);
  if (!request.heap_snapshot) {
    tell(fmt::format("Recording {} (pid {}){}. Press Ctrl+C to stop.\n", target.name, target.pid,
                     duration == 0 ? "" : " for " + format_time(duration)));
  }
  const Progress progress(std::move(describe));
  const auto deadline = deadline_after(duration);
  collector.step(-1, Clock::now());
  while (collector.agents_running() && Clock::now() < deadline && !collector.step(signals.fd(), deadline)) {
  }
  collector.finish();
  if (collector.agents_seen() == 0)
    throw Error("the agent in process {} did not connect; try again.", target.pid);
}

}  // namespace

SessionRequest request_for(const RecordOptions& options) try {
  SessionRequest request{.sampler = options.sampler,
                         .gc_ranges = options.gc_ranges,
                         .paused = options.paused,
                         .endless = !options.continuous.folder.empty()};
  request.set_events(options.events);
  if (request.counter_interval != 0 || !options.metrics.empty()) options.counting.add_to(request);
  if (options.rate != 0 || request.endless)
    request.set_rate(options.rate != 0 ? options.rate : kContinuousRate);
  return request;
} catch (const std::invalid_argument& cause) {
  throw Error("{}", cause.what()).with_status(2);
}

uint64_t duration_of(const std::string& text) { return text.empty() ? 0 : parse_duration(text); }

Clock::time_point deadline_after(uint64_t duration) {
  return duration == 0 ? Clock::time_point::max() : Clock::now() + std::chrono::microseconds(duration);
}

int record(const RecordOptions& options) {
  const SessionRequest request = request_for(options);
  const uint64_t duration = duration_of(options.duration);
  if (options.command.empty() == (options.pid == 0)) {
    throw Error(
        "give either a command or a pid: `sonde record -- dotnet app.dll`, or `sonde record --pid 1234`.")
        .with_status(2);
  }
  if (options.pid == 0) return record_command(options, request, duration);
  const Target target = Target::inspect(options.pid);
  if (target.runtime.starts_with("Node.js")) refuse_what_node_lacks(request);
  const SignalQueue signals;
  Output output(options, target.name);
  record_process(target, request, duration, signals, output.destination(), output.progress());
  output.show_result();
  return 0;
}

int heap(const HeapOptions& options) {
  const Target target = Target::inspect(options.pid);
  if (!target.is_dotnet())
    throw Error("{} has no heap snapshot; see what stays alive with `sonde record -e heap`.", target.runtime);
  OutputFile output(options.output, file_stem(target.name) + "-heap");
  tell(
      fmt::format("Taking a heap snapshot of {} (pid {}). This pauses the program for a full collection, "
                  "about 80 ms for each "
                  "million objects.\n",
                  target.name, target.pid));
  record_process(target, {.events = 0, .heap_snapshot = true}, 0, SignalQueue(), output,
                 Progress::saying("Taking the snapshot"));
  const Profile profile = load_profile(output.path());
  if (profile.heap_types.empty()) {
    throw Error(
        "the snapshot of process {} did not finish; keep the process and Sonde running, and try again.",
        target.pid);
  }
  print(overview(profile));
  tell(saved(profile, output));
  return 0;
}

}  // namespace sonde::cli
