// `./dev soak [launches attaches minutes]`: the never-harm scenarios, for longer than CI has.

#include <fmt/core.h>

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
          "the program was harmed:\n" + outcome.out + outcome.err);
}

std::string launches(int count) {
  const Words scenarios{"Hazards.ExitWhileThreadsStart 0", "Hazards.ExitWhileThreadsStart 1",
                        "Hazards.ExitWhileThreadsStart 2", "Hazards.Churn 50", "Unloading.Plugins 2"};
  std::map<Words, Outcome> unprofiled;
  for (int round = 0; round < count; ++round) {
    const Words command = scenario(8 + round % 3, scenarios[round % scenarios.size()]);
    if (!unprofiled.contains(command)) unprofiled[command] = run(command);
    const Recorded recorded = run_recorded(command, false, kFierce);
    const Outcome& outcome = recorded.program;
    require(outcome.status == unprofiled[command].status && outcome.out == unprofiled[command].out &&
                outcome.err.starts_with("\nScenarios.dll (pid ") &&
                outcome.err.find("abruptly") == std::string::npos,
            fmt::format("launch {} of {} ended with {}:\n{}{}", round, command[2], outcome.status,
                        outcome.out, outcome.err));
  }
  return fmt::format("{} launches on .NET 8, 9 and 10: same output and status as without Sonde", count);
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
  show(stress(argument(3, 10)));
} catch (const std::exception& error) {
  fmt::print(stderr, "FAILED: {}\n", error.what());
  return 1;
}
