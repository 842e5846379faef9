// CPU time goes to the right stacks, in the right amounts.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "live/live.h"

namespace sonde::harness {
namespace {

class Cpu : public EachWay {};
INSTANTIATE_TEST_SUITE_P(On, Cpu, kWays);

void expect_sixty_forty(const Stacks& stacks) {
  EXPECT_NEAR(stacks.percent(";Splits.Round;Splits.Straight;", ";Splits.Round;"), 60, 2) << stacks.heaviest();
  EXPECT_NEAR(stacks.percent(";Splits.Round;Work.Burn;Work.Loop;", ";Splits.Round;"), 40, 2);
}

// The share of the worker's time in stacks that are whole and go no other way than `chain` after `entry`.
// What the runtime does on the chain's behalf, in stubs and in its own library, may hang from any link.
double percent_on_chain(const Stacks& stacks, const std::string& entry,
                        const std::vector<std::string>& chains) {
  double right = 0;
  double all = 0;
  for (const auto& [stack, weight] : stacks.all()) {
    const bool whole = !stack.starts_with(";[truncated]") && stack.find("[unknown]") == std::string::npos;
    // The thread's start and end have no known chain to be held against.
    if (whole && !testing::Value(stack, ContainsRegex("Chains\\.|Work\\.Loop|sandwich|\\[stub"))) continue;
    all += weight;
    const size_t start = stack.find(entry);
    if (start == std::string::npos || !whole) continue;
    std::string rest = stack.substr(start + entry.size() - 1);
    for (const char* helper :
         {";[stub];", ";[libcoreclr.so];", ";Work.CpuMilliseconds;", ";System.Runtime."}) {
      if (const size_t at = rest.find(helper); at != std::string::npos) rest.resize(at + 1);
    }
    if (std::ranges::any_of(chains, [&](const std::string& chain) { return chain.starts_with(rest); }))
      right += weight;
  }
  return 100 * right / all;
}

bool perf_is_allowed() {
  return run({kSonde, "doctor"}).out.find("perf clocks above that") != std::string::npos;
}

double rate_reached(const Recorded& recorded) { return number_after(recorded.read("info"), "Hz asked,"); }

TEST_P(Cpu, KnownSplitWithNoSafePoint) {
  const Recorded recorded = run_scenario("Splits.SixtyForty 2500");
  expect_sixty_forty(recorded.stacks());
  EXPECT_NEAR(recorded.stacks({"--thread", "worker"}).weight(), 2.5e6, 0.03 * 2.5e6);
  // At most the one tick that may catch it as it starts.
  EXPECT_LE(recorded.stacks({"--thread", "sleeper"}).weight(), 10'000);
}

TEST_P(Cpu, WeightsAddUpToTheCpuTime) {
  const Recorded recorded = run_scenario("Splits.SixtyForty 2000", kFast);
  const double seconds = recorded.stacks().weight() / 1e6;
  EXPECT_NEAR(seconds, number_after(recorded.read("info"), "in samples,"), 0.03 * seconds);
  expect_sixty_forty(recorded.stacks());
}

TEST_P(Cpu, FramelessMethodsProloguesAndStubsKeepTheirCallers) {
  for (const char* setting : {"DOTNET_TieredCompilation=0", "DOTNET_EnableWriteXorExecute=0"}) {
    const Stacks stacks =
        run_scenario("Chains.Managed 1200", {"--rate", "5000"}, {{setting, "DOTNET_TieredPGO=0"}})
            .stacks({"--thread", "worker"});
    const std::string chain =
        ";Chains.Drive;Chains.Resizing;Chains.Dispatch;Chains.Stepper<T>.Step;Chains.Frameless;Chains.Leaf;";
    EXPECT_GE(percent_on_chain(stacks, ";Chains.Managed.lambda#0;", {chain}), 99.5) << stacks.heaviest();
    EXPECT_GT(stacks.weight(chain), 0);
    EXPECT_GT(stacks.weight(";Chains.Dispatch;[stub];"), 0);
  }
}

TEST_P(Cpu, NativeCodeWithoutFramePointersBetweenManagedFrames) {
  const Stacks stacks = run_scenario("Chains.Sandwich 1500", kFast).stacks({"--thread", "worker"});
  const std::string native = ";Chains.CallNative;sandwich_outer;sandwich::realigned;sandwich::inner;";
  const Words chains{native + "Chains.Callback;Work.Loop;", native + "sandwich::stir;"};
  EXPECT_GE(percent_on_chain(stacks, ";Chains.Sandwich.lambda#0;", chains), 99.5) << stacks.heaviest();
  for (const std::string& chain : chains) EXPECT_GT(stacks.percent(chain), 5) << stacks.heaviest();
}

TEST_P(Cpu, CatchBlocksReachTheRoot) {
  const Stacks stacks = run_scenario("Chains.Funclets 300").stacks();
  for (const auto& [stack, weight] : stacks.all()) {
    if (!stack.ends_with(";Work.Loop;")) continue;
    EXPECT_THAT(stack, ContainsRegex(";Program.Main;Chains.Funclets;.*;Chains.Funclets;Work.Burn;"));
  }
  EXPECT_GT(stacks.weight(";Work.Loop;"), 200'000);
}

TEST_P(Cpu, TimeInTheKernelCountsAtHighRates) {
  const Stacks stacks = run_scenario("Splits.HalfInKernel 3000", kFast).stacks({"--thread", "worker"});
  EXPECT_NEAR(stacks.percent(";Splits.InKernel;"), 50, 2) << stacks.heaviest();
}

TEST(Cpu, TotalMatchesWhatTheKernelChargedTheProcess) {
  const Recorded recorded =
      run_recorded(Words{"bash", "-c", "\"$@\"; times", "-"} + scenario(10, "Splits.SixtyForty 2500"), false);
  const std::string children =
      recorded.program.out.substr(recorded.program.out.rfind('\n', recorded.program.out.size() - 2));
  const double charged = number_after(children, "\n0m") + number_after(children, " 0m");
  EXPECT_NEAR(recorded.stacks().weight() / 1e6, charged, 0.03 * charged);
}

TEST(Cpu, ThreadsBrieferThanATickCount) {
  const Stacks stacks = run_recorded(scenario(10, "Splits.BriefThreads 1500"), false).stacks();
  // About 560 threads meet a tick, so the standard error is 3%.
  EXPECT_NEAR(stacks.weight(";Work.Burn;"), 2.35e6, 0.15 * 2.35e6);
}

TEST(Cpu, OnlyCalmThreadsGoAboveTheTick) {
  if (!perf_is_allowed()) GTEST_SKIP() << "perf_event_open is not allowed here; see `sonde doctor`";
  EXPECT_GT(rate_reached(run_recorded(scenario(10, "Splits.Inlined 1500"), false, {"--rate", "4000"})), 3400);
  const Words on_one_core{"taskset", "-c", "0"};
  const Recorded switching =
      run_recorded(on_one_core + scenario(10, "Splits.Handoff 150000"), true, {"--rate", "4000"});
  EXPECT_LT(rate_reached(switching), 1100);  // no kernel ticks faster than 1,000 Hz
}

TEST(Cpu, WorksWhenSeccompDeniesPerf) {
  const auto kill_on_perf = [] {
    sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog program{std::size(filter), filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
      _exit(99);
  };
  const Recorded recorded =
      run_recorded(scenario(10, "Splits.SixtyForty 2500"), false, kFast, {.before_exec = kill_on_perf});
  ASSERT_EQ(recorded.program.status, 0) << recorded.sonde_said;
  EXPECT_THAT(recorded.sonde_said, HasSubstr("seccomp"));
  expect_sixty_forty(recorded.stacks());
}

TEST(Cpu, WorksAsAnOrdinaryUser) {
  const PublicCopy copy;
  Recorded recorded;
  recorded.path = copy.folder / "user.sonde";
  must_run(as_user("65534") + Words{copy.sonde, "record", "-o", recorded.path} + kFast + Words{"--"} +
           copy.scenarios + Words{"Splits.SixtyForty", "2000"});
  expect_sixty_forty(recorded.stacks());
}

TEST(Cpu, TheRuntimesOwnThreadsAreSampled) {
  const Recorded recorded = run_recorded(scenario(10, "Splits.Collecting 20"), false, {},
                                         {{"DOTNET_gcServer=1", "DOTNET_GCDynamicAdaptationMode=0"}});
  if (sysconf(_SC_NPROCESSORS_ONLN) < 2) GTEST_SKIP() << "server GC needs two processors";
  const Stacks stacks = recorded.stacks({"--thread", ".NET Server GC", "--fold"});
  EXPECT_GT(stacks.weight(), 100'000);
  EXPECT_EQ(stacks.weight(";[GC];"), stacks.weight());
}

TEST_P(Cpu, CollectionsAreClassedAndTimed) {
  const Recorded recorded = run_scenario("Splits.Collecting 900");
  EXPECT_GT(number_after(recorded.read("report"), "GC "), 80);
  const std::string info = recorded.read("info");
  const double paused =
      number_after(info, "pauses,") * (info.find(" ms in all") != std::string::npos ? 1e3 : 1e6);
  EXPECT_NEAR(paused, number_after(recorded.program.out, "paused"), 0.05 * paused);
}

}  // namespace
}  // namespace sonde::harness
