// `./dev soak [launches attaches minutes]`: the never-harm scenarios, for longer than CI has.

#include <fmt/format.h>

#include <future>
#include <thread>

#include "harness/recorded.h"

namespace sonde::harness {
namespace {

const Words kFierce{"--rate", "10000", "-e", "all"};

void require(bool condition, const std::string& failure) {
  if (!condition) throw std::runtime_error(failure);
}

void require_clean_end(const Outcome& outcome) {
  require(outcome.status == 0 && outcome.out == "ready\ndone\n" && outcome.err.empty(),
          fmt::format("the program was harmed, and ended with {}:\n{}{}", outcome.status, outcome.out,
                      outcome.err));
}

std::string launches(int count) {
  std::vector<Words> commands;
  for (const char* name : {"Hazards.ExitWhileThreadsStart 0", "Hazards.ExitWhileThreadsStart 1",
                           "Hazards.ExitWhileThreadsStart 2", "Hazards.Churn 50", "Unloading.Plugins 2"}) {
    for (const int runtime : {8, 9, 10}) commands.push_back(scenario(runtime, name));
  }
  for (const char* version : {"6.8", "6.12"}) commands.push_back(mono_scenario(version, "OnMono.Stress 50"));
  for (const int version : {20, 22, 24})
    commands.insert(commands.end(), {node_scenario(version, "stress 1"), node_scenario(version, "exit")});
  std::map<Words, Outcome> unprofiled;
  for (int round = 0; round < count; ++round) {
    const Words& command = commands[round % commands.size()];
    if (!unprofiled.contains(command)) unprofiled[command] = run(command);
    const Outcome outcome = run_recorded(command, false, kFierce).program;
    require(outcome.status == unprofiled[command].status && outcome.out == unprofiled[command].out &&
                outcome.err.starts_with("\n") && outcome.err.find("abruptly") == std::string::npos,
            fmt::format("launch {} of {} ended with {}:\n{}{}", round, fmt::join(command, " "),
                        outcome.status, outcome.out, outcome.err));
  }
  return fmt::format("{} launches on .NET, Mono and Node.js: same output and status as without Sonde", count);
}

// The least of several readings, since the program's own threads, files and garbage come and go.
Holdings settled(pid_t pid) {
  Holdings least = Holdings::of(pid);
  for (int i = 0; i < 50; ++i, std::this_thread::sleep_for(20ms)) {
    const Holdings now = Holdings::of(pid);
    least = {std::min(least.threads, now.threads), std::min(least.descriptors, now.descriptors),
             std::min(least.timers, now.timers), std::min(least.mappings, now.mappings),
             std::min(least.private_kilobytes, now.private_kilobytes)};
  }
  return least;
}

std::string attaches(int count) {
  Child program(scenario(10, "Hazards.BusyAndUnloading 10"), {{"WAIT_FOR_ATTACH=1"}});
  program.await_text("ready\n");
  const Recorded recorded;
  Holdings warm{};
  for (int round = 0; round < count; ++round) {
    const Outcome sonde = attach(program.pid(), recorded.path, kFierce + Words{"--duration", "50ms"})->wait();
    require(sonde.status == 0 && sonde.err.find("Scenarios.") != std::string::npos,
            sonde.err + program.err());
    if (round == count / 10) warm = settled(program.pid());
  }
  const Holdings last = settled(program.pid());
  require_clean_end(program.wait());
  std::string result = fmt::format(
      "{} attaches to one process. After the first tenth and at the end: {} and {} kB, {} and {} threads, {} "
      "and {} descriptors, {} and {} timers",
      count, warm.private_kilobytes, last.private_kilobytes, warm.threads, last.threads, warm.descriptors,
      last.descriptors, warm.timers, last.timers);
  require(last.timers == 0 && last.threads <= warm.threads && last.descriptors <= warm.descriptors &&
              last.private_kilobytes < warm.private_kilobytes + 4000,
          result);
  return result;
}

// For a runtime whose agent lies dormant: brief attaches for most of the program's life, and then one to its
// end.
std::string dormant(const std::string& runtime, const Words& command, const std::string& loading,
                    int seconds) {
  const auto start = Clock::now();
  Child program(command, {{"WAIT_FOR_ATTACH=1", loading}});
  program.await_text("ready\n");
  program.send("\n");
  const Recorded recorded;
  int count = 0;
  for (; seconds_since(start) < seconds * 0.7; ++count) {
    const Outcome sonde =
        attach(program.pid(), recorded.path, kFierce + Words{"--duration", "200ms"})->wait();
    require(sonde.status == 0, sonde.err + program.err());
  }
  const Holdings between = settled(program.pid());
  require(between.timers == 0, runtime + " has timers left");
  const auto sonde = attach(program.pid(), recorded.path, kFierce);
  require_clean_end(program.wait(std::chrono::seconds(seconds + 120)));
  require(sonde->wait().status == 0, sonde->err());
  const std::string info = recorded.read("info");
  return fmt::format(
      "{} s of stress on {}: {} attaches, which left {} kB, {} threads and {} descriptors; then {:.0f} "
      "samples, {:.0f} lost",
      seconds, runtime, count, between.private_kilobytes, between.threads, between.descriptors,
      number_after(info, "cpu "), number_after(info, "lost "));
}

// The runtime itself grows under this load, so the agent's memory is held against a twin that is not
// profiled.
std::string stress(int minutes) {
  const Setup setup{{"WAIT_FOR_ATTACH=1", "DOTNET_RichDebugInfo=1"}};
  Child program(scenario(10, "Hazards.Everything 10"), setup);
  Child twin(scenario(10, "Hazards.Everything 10"), setup);
  for (const Child* child : {&program, &twin}) child->await_text("ready\n");
  const Recorded recorded;
  const auto sonde = attach(program.pid(), recorded.path, kFierce);
  std::vector<long> kilobytes;
  std::string readings;
  for (int tenth = 0; tenth < 10; ++tenth) {
    std::this_thread::sleep_for(minutes * 6s - 2s);
    require(twin.running(), "the unprofiled twin ended:\n" + twin.err());
    if (!program.running()) require_clean_end(program.wait());
    kilobytes.push_back(settled(program.pid()).private_kilobytes - settled(twin.pid()).private_kilobytes);
    readings += fmt::format(" {:.1f}", static_cast<double>(kilobytes.back()) / 1000);
  }
  require_clean_end(program.wait());
  require(sonde->wait().status == 0, sonde->err());
  const std::string info = recorded.read("info");
  std::string result = fmt::format(
      "{} minutes of mixed stress at 10 kHz: {:.0f} samples, {:.0f} lost. MB more than its twin, by "
      "tenths:{}",
      minutes, number_after(info, "cpu "), number_after(info, "lost "), readings);
  require(kilobytes[9] < kilobytes[4] + 4000, result);
  return result;
}

}  // namespace
}  // namespace sonde::harness

int main(int argc, char** argv) try {
  using namespace sonde::harness;
  const auto argument = [&](int index, int usual) { return index < argc ? std::stoi(argv[index]) : usual; };
  const auto show = [](const std::string& result) { fmt::print("ok: {}\n", result), std::fflush(stdout); };
  // Side by side, so that each is the other's noisy neighbour.
  auto attaching = std::async(std::launch::async, attaches, argument(2, 1000));
  show(launches(argument(1, 1000)));
  show(attaching.get());
  const int seconds = 60 * argument(3, 10);
  const std::string length = std::to_string(1000 * seconds);
  auto mono =
      std::async(std::launch::async, dormant, "Mono", mono_scenario("6.12", "OnMono.Stress " + length),
                 "LD_PRELOAD=" SONDE_BUILD "/lib/libsonde.so", seconds);
  show(dormant("Node.js", node_scenario(24, "stress " + length),
               "NODE_OPTIONS=--require " SONDE_BUILD "/lib/sonde/node/register.js", seconds));
  show(mono.get());
  show(stress(argument(3, 10)));
} catch (const std::exception& error) {
  fmt::print(stderr, "FAILED: {}\n", error.what());
  return 1;
}
