// The program behaves as it would without Sonde, and what was sampled survives whatever happens to it.

#include <csignal>

#include "binary/files.h"
#include "live/live.h"

namespace sonde::harness {
namespace {

class Harm : public EachWay {};
INSTANTIATE_TEST_SUITE_P(On, Harm, kWays);

const Words kFierce{"--rate", "10000", "-e", "all"};

harness::Setup limited(int resource, rlim_t value) {
  return {.before_exec = [=] {
    const rlimit limit{value, value};
    setrlimit(static_cast<__rlimit_resource>(resource), &limit);
  }};
}

TEST_P(Harm, CaughtNullDereferences) {
  const Stacks stacks = run_scenario("Hazards.Nulls 1500", {"--rate", "5000"}).stacks();
  EXPECT_GT(stacks.weight(";Hazards.CatchNull;"), 200'000) << stacks.heaviest();
  EXPECT_LT(stacks.percent("[truncated]"), 5) << stacks.heaviest();
  EXPECT_NEAR(stacks.weight(";Hazards.Afterwards;"), 900'000, 60'000);
}

TEST_P(Harm, MallocLoaderThreadAndCoroutineChurn) {
  EXPECT_GT(run_scenario("Hazards.Churn 2000", kFierce).stacks().weight("dlopen;"), 0);
}

TEST_P(Harm, EverythingAtOnce) {
  EXPECT_GT(run_scenario("Hazards.Everything 2000", kFierce).stacks().weight(";Work.Burn;"), 0);
}

TEST_P(Harm, StackOverflowKeepsItsMessage) {
  const Recorded recorded = try_scenario("Hazards.Overflow", kFierce);
  EXPECT_EQ(recorded.program.status, 128 + SIGABRT);
  EXPECT_THAT(recorded.program.err, testing::StartsWith("Stack overflow."));
}

TEST_P(Harm, NoSystemCallIsInterrupted) {
  for (const Words& rate : {Words{}, kFierce}) {
    const Recorded recorded = run_scenario("Hazards.Interruptions 1000", rate);
    EXPECT_EQ(recorded.program.out, "interrupted 0\ndone\n");
    EXPECT_GT(recorded.stacks().weight(";count_interrupted_calls;"), 100'000);
  }
}

TEST_P(Harm, TheProgramsOwnHandlersGetOnlyItsSignals) {
  const std::string signals =
      std::to_string(SIGPROF) + " " + std::to_string(SIGUSR1) + " " + std::to_string(SIGURG);
  EXPECT_GT(run_scenario("Hazards.OwnHandlers " + signals, kFast).stacks().weight(";Hazards.Afterwards;"),
            250'000);
  // With no signal left to use, Sonde steps aside.
  EXPECT_THAT(
      run_scenario("Hazards.OwnHandlers " + signals + " " + std::to_string(SIGVTALRM), kFast).sonde_said,
      HasSubstr("Sampling stopped early"));
}

TEST_P(Harm, ForkOfALargeProcessCompletes) {
  EXPECT_GT(run_scenario("Hazards.Fork 500", kFierce).stacks().weight(";Hazards.Afterwards;"), 250'000);
}

TEST_P(Harm, ExecInheritsNoSignalMaskOrTimer) {
  const Outcome plain = run(scenario(GetParam().runtime, "Hazards.Exec"));
  ASSERT_THAT(plain.out, HasSubstr("SigBlk"));
  for (int round = 0; round < 4; ++round) {
    const Outcome profiled = try_scenario("Hazards.Exec", kFierce).program;
    EXPECT_EQ(profiled.status, plain.status);
    EXPECT_EQ(profiled.out, plain.out);
  }
}

TEST_P(Harm, ExitWhileThreadsStart) {
  for (int round = 0; round < 15; ++round) {
    const Recorded recorded =
        try_scenario("Hazards.ExitWhileThreadsStart " + std::to_string(round % 3), kFierce);
    EXPECT_EQ(recorded.program.status, round % 3 == 0 ? 0 : 7) << recorded.program.err;
    EXPECT_THAT(recorded.sonde_said, Not(HasSubstr("abruptly")));
  }
}

TEST_P(Harm, TwoThousandThreads) {
  const Recorded recorded = run_scenario("Hazards.Parked 2000 500");
  EXPECT_NEAR(recorded.stacks({"--thread", "worker"}).weight(), 500'000, 25'000);
  EXPECT_GT(number_after(recorded.read("info"), "threads"), 2000);
}

TEST_P(Harm, EndedThreadsLeaveNoMappings) {
  EXPECT_LT(number_after(run_scenario("Hazards.ManyExits 3000").program.out, "grew"), 100);
}

TEST_P(Harm, BusyThreadsGetTheTimersWhenTheyRunOut) {
  // The limit counts all of the user's timers, so the test must be the only one running.
  const std::string queued = status_field(read_file("/proc/self/status").value(), "SigQ");
  const Recorded recorded =
      run_scenario("Hazards.Parked 300 1500", {}, limited(RLIMIT_SIGPENDING, 2 * std::stoul(queued) + 100));
  EXPECT_GT(recorded.stacks({"--thread", "worker"}).weight(), 1'000'000);
  EXPECT_THAT(recorded.sonde_said, HasSubstr("had no timer"));
}

TEST_P(Harm, SamplingGoesOnWithNoDescriptorsLeft) {
  const Recorded recorded = run_scenario("Hazards.NoDescriptors", kFast, limited(RLIMIT_NOFILE, 200));
  EXPECT_GT(recorded.stacks().weight(";Hazards.Afterwards;"), 250'000);
}

TEST_P(Harm, ASuddenDeathLosesAtMostTheLastSecond) {
  for (int way = 0; way < 4; ++way) {
    const Recorded recorded = try_scenario("Hazards.Die " + std::to_string(way), kFierce);
    EXPECT_EQ(recorded.program.status, 128 + (way == 0 ? SIGKILL : SIGABRT)) << way;
    EXPECT_GT(recorded.stacks().weight(";Work.Burn;Work.Loop;"), 400'000) << way;
  }
}

// A busy program and the `sonde` that is recording it, either way.
struct Underway {
  explicit Underway(const Way& way) {
    const harness::Setup setup{{"WAIT_FOR_ATTACH=1", "TMPDIR=" + recorded.scratch->path().string()}};
    const Words command = scenario(way.runtime, "Hazards.Busy 10");
    program = std::make_unique<Child>(
        way.attached ? command : Words{kSonde, "record", "-o", recorded.path, "--"} + command, setup);
    program->await_text("ready\n");
    pid = descendant(program->pid(), "dotnet");
    if (way.attached) attacher = attach(pid, recorded.path);
    EXPECT_TRUE(eventually(
        [&] { return fs::file_size(recorded.path) > 400 && recorded.stacks().weight("Work.Loop") > 0; }));
  }

  Child& sonde() const { return attacher ? *attacher : *program; }
  void expect_program_unharmed() const {
    EXPECT_TRUE(eventually([&] { return Holdings::of(pid).timers == 0; }));
    program->send("\n");
    EXPECT_TRUE(eventually([&] { return program->out() == "ready\ndone\n"; })) << program->err();
    EXPECT_GT(recorded.stacks().weight(";Work.Loop;"), 0);
  }

  Recorded recorded;
  std::unique_ptr<Child> program;
  std::unique_ptr<Child> attacher;
  pid_t pid;
};

TEST_P(Harm, WhenSondeIsKilledTheAgentStops) {
  const Underway underway(GetParam());
  underway.sonde().signal(SIGKILL);
  underway.expect_program_unharmed();
}

TEST_P(Harm, WhenTheDiskFillsTheProgramRunsOn) {
  const Underway underway(GetParam());
  const rlim_t room = fs::file_size(underway.recorded.path) + 40;
  const rlimit limit{room, room};
  ASSERT_EQ(prlimit(underway.sonde().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  underway.expect_program_unharmed();
  const Outcome sonde = underway.sonde().wait();
  EXPECT_EQ(sonde.status, 1);
  EXPECT_THAT(sonde.err, HasSubstr("cannot write"));
  EXPECT_THAT(underway.recorded.read("report"), HasSubstr("cut short"));
}

TEST_P(Harm, AStalledSondeDoesNotHoldTheProgramUp) {
  const Underway underway(GetParam());
  underway.sonde().signal(SIGSTOP);
  underway.program->send("\n");
  EXPECT_TRUE(eventually([&] {
    return status_field(read_file("/proc/" + std::to_string(underway.pid) + "/status").value(), "State")[0] ==
           'Z';
  }));
  underway.sonde().signal(SIGCONT);
  EXPECT_EQ(underway.sonde().wait().status, 0);
}

TEST(Harm, ADebuggerSeesNoSignals) {
  const Words gdb{"gdb", "-batch", "-nx", "-ex", "handle SIG34 nostop noprint pass", "-ex", "run", "--args"};
  const Recorded recorded = run_recorded(gdb + scenario(10, "Splits.Inlined 300"), false, kFast);
  EXPECT_THAT(recorded.program.out,
              testing::AllOf(HasSubstr("exited normally"), Not(HasSubstr("received signal"))));
  EXPECT_GT(recorded.stacks().weight(";Splits.Host;"), 200'000);
}

}  // namespace
}  // namespace sonde::harness
