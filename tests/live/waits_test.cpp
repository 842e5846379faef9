// Wall time, locks, exceptions, GC pauses and threads, each against what the program measured itself.

#include <csignal>

#include "binary/files.h"
#include "live/live.h"
#include "profile/load.h"

namespace sonde::harness {
namespace {

class Waits : public EachWay {};
INSTANTIATE_TEST_SUITE_P(On, Waits, kWays);

// On a quiet machine a wait's whole length and its time blocked are the same.
auto is_the_wait_in(const Recorded& recorded, const std::string& method, double tolerance) {
  const double elapsed = number_after(recorded.program.out, method + " ");
  const double blocked = method == "Run" ? elapsed : number_after(recorded.program.out, method + "-blocked ");
  return testing::AllOf(testing::Ge(blocked - tolerance), testing::Le(elapsed + tolerance));
}

void expect_every_state(const Recorded& recorded) {
  const Stacks stacks = recorded.stacks({"--event", "wall", "--thread", "worker", "--by", "state"});
  const std::map<std::string, std::string> states = {{"Run", "running"},    {"Sleep", "sleeping"},
                                                     {"OnMonitor", "lock"}, {"Poll", "I/O"},
                                                     {"Receive", "I/O"},    {"OnEvent", "waiting"}};
  double total = 0;
  for (const auto& [method, state] : states) total += number_after(recorded.program.out, method + " ");
  for (const auto& [method, state] : states) {
    double found = 0;
    for (const auto& [stack, weight] : stacks.all()) {
      if (stack.starts_with(";[" + state + "];") && stack.find(";Waits." + method + ";") != std::string::npos)
        found += weight;
    }
    EXPECT_THAT(found, is_the_wait_in(recorded, method, 0.03 * total)) << method << "\n" << stacks.heaviest();
  }
  EXPECT_LT(stacks.percent("[truncated]"), 1) << stacks.heaviest();
}

// The scenario also fails if its poll is interrupted.
TEST_P(Waits, WallTimeHasEveryStateInItsShare) {
  const Recorded recorded = run_scenario("Waits.EveryState 10", {"-e", "wall"});
  expect_every_state(recorded);
  const Stacks shown = recorded.stacks();
  // A pool thread spins before it blocks, and then it is running.
  const Stacks by_state = recorded.stacks({"--by", "state", "--focus", "LowLevelLifoSemaphore.Wait"});
  EXPECT_EQ(by_state.weight(), by_state.weight(";[running];")) << by_state.heaviest();
  EXPECT_GT(recorded.stacks({"--idle", "--thread", "TP Worker"}).weight("LowLevelLifoSemaphore.Wait"), 3e6);
  // Besides the worker and the holders, only the main thread has anything to wait for.
  EXPECT_LT(shown.weight() - shown.weight(";Work.Start.lambda#0;") - shown.weight(";Program.Main;"),
            0.05 * shown.weight())
      << shown.heaviest();
}

TEST_P(Waits, LockTimeIsCountedOnceAndHasItsOwner) {
  const Recorded recorded = run_scenario("Waits.EveryLock 2", {"-e", "lock"});
  const Stacks stacks = recorded.stacks({"--thread", "worker", "--by", "owner"});
  for (const std::string method : {"OnMonitor", "OnLock", "OnTask", "OnSemaphore"}) {
    if (GetParam().runtime == 8 && method != "OnMonitor") continue;
    const double waited = number_after(recorded.program.out, method + " ");
    EXPECT_THAT(stacks.weight(";Waits." + method + ";"), is_the_wait_in(recorded, method, 0.05 * waited))
        << method << "\n"
        << stacks.heaviest();
  }
  for (const auto& [stack, weight] : stacks.all()) {
    if (testing::Value(stack, ContainsRegex(";Waits.On(Monitor|Lock);"))) {
      EXPECT_THAT(stack, testing::StartsWith(";[held by holder "));
    }
  }
  EXPECT_EQ(stacks.weight("NativeRuntimeEventSource") + stacks.weight("sonde"), 0);
  EXPECT_EQ(recorded.sonde_said.find("waits for locks alone") != std::string::npos, GetParam().runtime == 8);
}

TEST_P(Waits, ExceptionCountsAreExactAndARareSiteShows) {
  const Recorded recorded = run_scenario("Waits.Storm 30000", {"-e", "exception"});
  const Stacks stacks = recorded.stacks({"--thread", "thrower"});
  EXPECT_EQ(stacks.weight(";Waits.CommonException;"), 60'002);
  EXPECT_EQ(stacks.weight(";Waits.Throw;Waits.OtherException<int>;"), 60);
  EXPECT_EQ(stacks.weight(";Waits.Dereference;System.NullReferenceException;"), 12) << stacks.heaviest();
  EXPECT_EQ(stacks.weight(";Waits.Seldom;Waits.Throw;Waits.CommonException;"), 2) << stacks.heaviest();
  EXPECT_LT(load_profile(recorded.path).samples(Event::exception).size(), 30'000);
  EXPECT_THAT(
      recorded.sonde_said,
      ContainsRegex("exception storm: .* Scenarios.Waits.CommonException.*\n *Scenarios.Waits.Throw"));
}

double total_pause(const Profile& profile) {
  double paused = 0;
  for (const Profile::Marker& pause : profile.markers) paused += static_cast<double>(pause.duration);
  return paused;
}

TEST_P(Waits, PausesAddUpToTheRuntimesOwnTotal) {
  for (const char* server : {"DOTNET_gcServer=0", "DOTNET_gcServer=1"}) {
    // Sonde's own suspensions, of which this sampler makes hundreds, must not count.
    const Recorded recorded = run_scenario("Waits.Collections 12", {"--sampler", "suspend"},
                                           {{server, "DOTNET_GCDynamicAdaptationMode=0"}});
    const Profile profile = load_profile(recorded.path);
    const double paused = number_after(recorded.program.out, "paused");
    EXPECT_NEAR(total_pause(profile), paused, 0.02 * paused) << server;
    std::map<std::string, int> counts;
    for (const Profile::Marker& pause : profile.markers) {
      const auto detail = [&](const char* key) { return std::string(profile.label(pause.details, key)); };
      ++counts[detail("generation")], ++counts[detail("kind")],
          ++counts[detail("generation") + detail("reason")];
    }
    EXPECT_EQ(counts["2"], number_after(recorded.program.out, "full")) << server;
    // The runtime may answer a request for a background collection with a blocking one. Each real one has two
    // pauses.
    EXPECT_GE(counts["background end"], 10) << server;
    EXPECT_NEAR(counts["background"], counts["background end"], 1) << server;
    EXPECT_EQ(counts["other"], 0) << server;
    EXPECT_GE(counts["2"] - counts["background"], 11) << server;
    EXPECT_GE(counts["0induced"] + counts["1induced"], 20) << server;
    EXPECT_THAT(recorded.read("report", {"--gc"}),
                ContainsRegex("p50 +p90 +p99 +max(.|\n)*gen 2 blocking(.|\n)*blocking +induced"));
  }
}

TEST_P(Waits, ThreadsHaveIdsFullNamesLifetimesAndDomains) {
  const Recorded recorded = run_scenario("Waits.Lifetimes");
  const std::string threads = recorded.read("report", {"--threads"});
  for (const std::string name :
       {"a thread whose name is longer than the kernel's", "another thread with a long name"})
    EXPECT_THAT(threads, ContainsRegex("[0-9]+  0x[0-9a-f]+ .* -  clrhost +" + name + "\n"));
  const Profile profile = load_profile(recorded.path);
  const auto brief =
      std::ranges::find(profile.threads, "a thread that lives for a while", &Profile::Thread::name);
  ASSERT_NE(brief, profile.threads.end()) << threads;
  EXPECT_GE(brief->start - profile.start, 200'000);
  EXPECT_NEAR(static_cast<double>(brief->end - brief->start), 330'000, 31'000);
}

TEST(Waits, AWaitThatNeverEndsCountsAndOneThatIsInterruptedStops) {
  for (const int runtime : {8, 10}) {
    const Recorded recorded = run_recorded(scenario(runtime, "Waits.Unfinished 1400"), false, {"-e", "lock"});
    EXPECT_NEAR(recorded.stacks({"--thread", "stuck"}).weight(";Waits.OnMonitor;"), 1.42e6, 0.1e6);
    EXPECT_NEAR(recorded.stacks({"--thread", "interrupted"}).weight(";Waits.OnMonitor;"), 0.12e6, 0.06e6);
  }
}

TEST(Waits, AThreadThatWakesAmongAThousandIsSeen) {
  const Recorded recorded = run_recorded(scenario(10, "Waits.LateRiser 1000"), false, {"-e", "wall"});
  EXPECT_NEAR(recorded.stacks().weight(";Waits.Poll;"), number_after(recorded.program.out, "Poll"), 70'000);
  const Stacks parked = recorded.stacks({"--thread", "parked"});
  EXPECT_GT(parked.percent(";System.Threading.Thread.Sleep;"), 99) << parked.heaviest();
  EXPECT_LT(load_profile(recorded.path).samples(Event::wall).size(), 10'000);
}

TEST(Waits, ACollectionPausesTheOtherThreads) {
  const Recorded recorded = run_recorded(scenario(10, "Waits.Bystander 16"), false, {"-e", "wall"});
  const Stacks stacks = recorded.stacks({"--thread", "worker", "--by", "state"});
  const double paused = number_after(recorded.program.out, "paused");
  EXPECT_NEAR(stacks.weight(";[GC pause];"), paused, 0.1 * paused) << stacks.heaviest();
  EXPECT_GT(stacks.percent(";Work.Loop;", ";[GC pause];"), 90) << stacks.heaviest();
  EXPECT_THAT(recorded.sonde_said, ContainsRegex("GC pauses: .*\n *Scenarios.Waits.Bystander"));
}

TEST(Waits, NativeFramesWithoutFramePointersAreWalkedWhileBlocked) {
  const Stacks stacks =
      run_recorded(scenario(10, "Hazards.Interruptions 600"), false, {"-e", "wall"}).stacks({"--idle"});
  EXPECT_LT(stacks.percent("[truncated]") + stacks.percent("[unknown]"), 0.5) << stacks.heaviest();
}

class Suspend : public EachWay {};
INSTANTIATE_TEST_SUITE_P(On, Suspend, testing::Values(Way{8, true}, Way{10, false}));

// The blocked stacks of one thread, without their native frames.
std::set<std::string> blocked_stacks(const Recorded& recorded) {
  std::set<std::string> found;
  const Stacks stacks = recorded.stacks({"--event", "wall", "--thread", "worker", "--fold"}, true);
  for (const auto& [stack, weight] : stacks.all()) {
    std::string managed;
    for (size_t start = 1, end = 0; (end = stack.find(';', start)) != std::string::npos; start = end + 1) {
      const std::string frame = stack.substr(start, end - start);
      if (frame.starts_with("Scenarios.") || frame.starts_with("System.")) managed += frame + ";";
      if (frame.starts_with("Scenarios.Work.Burn")) break;  // beneath it the thread runs, and may be anywhere
    }
    if (weight > 100'000) found.insert(managed);
  }
  return found;
}

TEST_P(Suspend, TheRuntimesWalkerAgreesWithOurs) {
  const harness::Setup steady{{"DOTNET_TieredCompilation=0"}};
  const Recorded suspended =
      run_scenario("Waits.EveryState 10", {"-e", "wall", "--sampler", "suspend"}, steady);
  expect_every_state(suspended);
  EXPECT_THAT(suspended.sonde_said, HasSubstr("only at a safe point"));
  EXPECT_EQ(blocked_stacks(suspended).size(), 6);
  EXPECT_EQ(blocked_stacks(run_scenario("Waits.EveryState 10", {"-e", "wall"}, steady)),
            blocked_stacks(suspended));
}

TEST_P(Suspend, CpuTimeAddsUpWithTheKnownBias) {
  const Stacks stacks =
      run_scenario("Splits.SixtyForty 1500", {"--sampler", "suspend"}).stacks({"--thread", "worker"});
  EXPECT_NEAR(stacks.weight(), 1.5e6, 0.05 * 1.5e6);
  EXPECT_NEAR(stacks.percent(";Splits.Round;Work.Burn;Work.Loop;"), 40, 3) << stacks.heaviest();
  EXPECT_LT(stacks.percent(";Splits.Straight;"), 5) << stacks.heaviest();
}

TEST(Suspend, InstallsNoSignalHandlerAndNoTimer) {
  Child program(scenario(10, "Waits.Convoy 100"), {{"WAIT_FOR_ATTACH=1"}});
  program.await_text("ready\n");
  const auto caught = [&] {
    return status_field(read_file("/proc/" + std::to_string(program.pid()) + "/status").value(), "SigCgt");
  };
  const std::string before = caught();
  const Recorded recorded;
  const auto sonde = attach(program.pid(), recorded.path, {"-e", "all", "--sampler", "suspend"});
  EXPECT_EQ(caught(), before);
  EXPECT_EQ(Holdings::of(program.pid()).timers, 0);
  EXPECT_EQ(program.wait().status, 0);
}

TEST(Findings, SyncOverAsync) {
  for (const auto& [runtime, events] : {std::pair(10, "lock"), {8, "wall"}}) {
    EXPECT_THAT(run_recorded(scenario(runtime, "Waits.SyncOverAsync 600"), false, {"-e", events}).sonde_said,
                ContainsRegex("sync over async: .* [23]\\.[0-9] of them.*\n *Scenarios.Waits.BlockOnTask"));
  }
}

TEST(Findings, LockConvoy) {
  for (const char* events : {"lock", "wall"}) {
    EXPECT_THAT(run_recorded(scenario(10, "Waits.Convoy 600"), false, {"-e", events}).read("report"),
                ContainsRegex("lock convoy: .* [23]\\.[0-9] of them.*\n *Scenarios.Waits.Queue"));
  }
}

TEST(Findings, Jit) {
  EXPECT_THAT(run_recorded(scenario(10, "Waits.Compiling 1000"), false).sonde_said,
              ContainsRegex("JIT: Compiling took .*\n *Scenarios.Waits.CompileOne"));
}

TEST_P(Waits, AHealthyProgramHasEveryEventAndNoFindings) {
  const Recorded recorded = run_scenario("Waits.Healthy 1000", {"-e", "all"});
  EXPECT_THAT(recorded.read("report"), Not(HasSubstr("finding")));
  EXPECT_EQ(recorded.stacks({"--event", "exception"}).weight(";Waits.CommonException;"), 200);
  EXPECT_NEAR(recorded.stacks().weight(";Work.Burn;"), 450'000, 200'000);
  EXPECT_NEAR(recorded.stacks({"--event", "alloc"}).weight(";byte[];"), 4e6, 3e6);
  EXPECT_GT(recorded.stacks({"--event", "wall"}).weight(";Waits.Healthy;"), 700'000);
}

TEST(Filters, EveryReadingVerbSharesThem) {
  const Recorded recorded = run_recorded(scenario(10, "Waits.EveryState 3"), false, {"-e", "cpu,wall"});
  const auto wall = [&](const Words& filters) { return recorded.stacks(Words{"--event", "wall"} + filters); };
  const Stacks worker = wall({"--thread", "worker"});
  EXPECT_NEAR(wall({"--thread", "worker", "--from", "400ms", "--to", " 0.7 S"}).weight(), 300'000, 15'000);
  EXPECT_EQ(wall({"--focus", "waits.sleep("}).weight(), worker.weight(";Waits.Sleep;"));
  EXPECT_EQ(wall({"--thread", "worker", "--ignore", "Waits.Sleep(", "--ignore", "Waits.Poll("}).weight(),
            worker.weight() - worker.weight(";Waits.Sleep;") - worker.weight(";Waits.Poll;"));
  EXPECT_EQ(wall({"--process", "SCENARIOS"}).weight(), wall({}).weight());
  EXPECT_THAT(recorded.read("info", {"--thread", "holder"}), ContainsRegex("threads +9\n"));
  EXPECT_THAT(recorded.read("report", {"--threads", "--thread", "holder"}), HasSubstr(": 9 threads\n"));
  for (const char* verb : {"report", "info"}) {
    expect_refusal(run({kSonde, verb, recorded.path, "--process", "java"}), "no process matches");
    expect_refusal(run({kSonde, verb, recorded.path, "--focus", "Nothing.Such"}), "no frame matches");
    expect_refusal(run({kSonde, verb, recorded.path, "--from", "1h"}), "past the end");
    expect_refusal(run({kSonde, verb, recorded.path, "--from", "0.5s", "--to", "0.1s"}), "swap them");
  }
  expect_refusal(run({kSonde, "report", recorded.path, "--event", "lock"}), "no lock events");
}

}  // namespace
}  // namespace sonde::harness
