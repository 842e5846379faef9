// Debian's Mono 6.8 and conda-forge's 6.12, launched and lying dormant.

#include "binary/files.h"
#include "live/live.h"

namespace sonde::harness {
namespace {

const std::string kDormant = "LD_PRELOAD=" SONDE_BUILD "/lib/libsonde.so";

struct MonoWay {
  std::string version;
  bool attached;
};

void PrintTo(const MonoWay& way, std::ostream* out) {
  *out << "mono" << way.version << (way.attached ? "_attached" : "_launched");
}

class Mono : public testing::TestWithParam<MonoWay> {
 protected:
  static Recorded try_scenario(const std::string& arguments, const Words& options = {},
                               Words environment = {}) {
    if (GetParam().attached) environment.push_back(kDormant);
    return run_recorded(mono_scenario(GetParam().version, arguments), GetParam().attached, options,
                        {environment});
  }
  static Recorded run_scenario(const std::string& arguments, const Words& options = {},
                               const Words& environment = {}) {
    return finished(try_scenario(arguments, options, environment));
  }
};

INSTANTIATE_TEST_SUITE_P(On, Mono, testing::Values(MonoWay{"6.8", false}, MonoWay{"6.12", true}));

double broken_percent(const Stacks& stacks) {
  return stacks.percent("[truncated]") + stacks.percent("[unknown]");
}

TEST_P(Mono, AKnownSplitHasItsThreadAndItsLines) {
  const Recorded recorded = run_scenario("OnMono.Split 1000 20");
  const Stacks stacks = recorded.stacks({"--thread", "a worker with a rather long name"});
  EXPECT_NEAR(stacks.percent("OnMono.Heavy;Work.Burn;"), 75, 3) << stacks.heaviest();
  EXPECT_NEAR(stacks.percent("OnMono.Light;Work.Burn;"), 25, 3);
  EXPECT_THAT(recorded.read("report", {"--source", "OnMono.Heavy"}),
              ContainsRegex("[67][0-9]\\.[0-9]% .*heavy line"));
  EXPECT_THAT(recorded.read("report"), HasSubstr("on Mono " + GetParam().version));
}

TEST_P(Mono, StacksGoThroughEveryKindOfCodeWithDotnetsNames) {
  const Recorded recorded = run_scenario("OnMono.Frames", kFast);
  const Stacks stacks = recorded.stacks({}, true);
  std::string all;
  for (const auto& [stack, weight] : stacks.all()) all += stack + "\n";
  for (
      const char* expected :
      {R"(OnMono.Sort\(\);Scenarios.OnMono.qsort\(int\[\], nint, nint, .*Compare\);.*(qsort_r|libc.so.6).*;Scenarios.OnMono.Slowly\(int\*, int\*\);)",
       R"(OnMono.Fill\(\);Scenarios.OnMono.memset\([^;]*;(__memset|\[libc.so.6))",
       R"(OnMono.Format\(\);System.String.Format\(string, object, object\);.*System.Text.StringBuilder.AppendFormatHelper)",
       R"(;\[dynamic\] emitted;Scenarios.Work.Loop\(long\))",
       R"(;Scenarios.Box<int>.Open<short>\(int, List<short>, float\);)",
       R"(;Scenarios.Box<string>.Open<long>\(string, List<long>, float\);)",
       R"(;Scenarios.OnMono.Resumed\(\);Scenarios.Work.Burn)"}) {
    EXPECT_THAT(all, ContainsRegex(expected)) << expected;
  }
  EXPECT_LT(broken_percent(stacks), 1) << stacks.heaviest();
}

TEST_P(Mono, RecordsEveryEvent) {
  const Recorded recorded = run_scenario("OnMono.Events", {"-e", "all"});
  const Stacks thrown = recorded.stacks({"-e", "exception"});
  EXPECT_EQ(thrown.weight("OnMono.Catch;OnMono.Throws;System.FormatException;"), 300) << thrown.heaviest();
  EXPECT_EQ(thrown.weight("OnMono.Faults;System.NullReferenceException;"), 100);
  EXPECT_EQ(thrown.weight("[truncated]"), 0);
  const double waited = 1000 * number_after(recorded.program.out, "waited");
  EXPECT_NEAR(recorded.stacks({"-e", "lock"}).weight("OnMono.Events;OnMono.Blocked;"), waited, 20'000);
  const Stacks wall = recorded.stacks({"-e", "wall"});
  EXPECT_NEAR(wall.weight("OnMono.Holder;System.Threading.Thread.Sleep"), 400'000, 60'000) << wall.heaviest();
  // Each margin is about 4.5 standard errors.
  const Stacks allocated = recorded.stacks({"-e", "alloc"});
  EXPECT_NEAR(allocated.weight("OnMono.Leaked;long[];"), 81.92e6, 13e6) << allocated.heaviest();
  EXPECT_NEAR(allocated.weight("OnMono.Garbage;int[];"), 245.76e6, 23e6);
  for (const char* event : {"heap", "survivors"}) {
    const Stacks alive = recorded.stacks({"-e", event});
    EXPECT_NEAR(alive.weight("OnMono.Leaked;long[];"), 81.92e6, 25e6) << event;
    EXPECT_LT(alive.weight("OnMono.Garbage;"), 3e6) << event;
  }
  EXPECT_THAT(recorded.read("report", {"--leaks"}), HasSubstr("OnMono.Leaked"));
  EXPECT_THAT(recorded.read("report", {"--gc"}), HasSubstr("blocking"));
  EXPECT_THAT(
      recorded.read("counters", {"--filter", "major gc collections", "--format", "prometheus"}),
      HasSubstr("} " + std::to_string(std::lround(number_after(recorded.program.out, "major"))) + "\n"));
}

TEST_P(Mono, CodeKeepsItsNameAndItsDomainAfterAnUnload) {
  const Recorded recorded = run_scenario("OnMono.Domains");
  EXPECT_NEAR(recorded.stacks({"--thread", "visitor"}).weight("OnMono.InDomain.lambda#0;Work.Burn"), 200'000,
              20'000);
  EXPECT_THAT(recorded.read("report", {"--threads"}),
              ContainsRegex("second domain.*visitor|visitor.*second domain"));
}

TEST_P(Mono, SurvivesFaultsUnloadsAndChurnUnderEachKindOfSuspension) {
  for (const char* suspend : {"hybrid", "preemptive"}) {
    const Recorded recorded = run_scenario("OnMono.Stress 1500", {"-e", "all", "--rate", "10000"},
                                           {std::string("MONO_THREADS_SUSPEND=") + suspend});
    EXPECT_GT(recorded.stacks().weight("OnMono.Stress"), 100'000) << suspend;
  }
}

TEST_P(Mono, AnUnhandledExceptionKeepsItsStatusAndItsRecording) {
  const Recorded recorded = try_scenario("OnMono.Crash");
  EXPECT_EQ(recorded.program.status, run(mono_scenario(GetParam().version, "OnMono.Crash")).status);
  EXPECT_NEAR(recorded.stacks().weight("OnMono.Crash;Work.Burn"), 200'000, 20'000);
}

TEST_P(Mono, TheCompilersStacksAreWhole) {
  const Scratch scratch;
  std::string source = "using System.Linq;";
  for (int i = 0; i < 3000; ++i)
    source += "class C" + std::to_string(i) +
              " { public int F(int[] a) => a.Where(x => x > 1).Select(x => x * 2).Sum(); }\n";
  put_file(scratch / "a.cs", source);
  const Recorded recorded = run_recorded(
      {kTools + "/mono" + GetParam().version + "/bin/mcs", "-t:library", scratch / "a.cs"}, false, kFast);
  ASSERT_EQ(recorded.program.status, 0) << recorded.program.err;
  const Stacks stacks = recorded.stacks();
  EXPECT_GT(stacks.percent("Mono.CSharp.Driver.Main;"), 60);
  EXPECT_LT(broken_percent(stacks), 1) << recorded.stacks({"--focus", "[truncated]"}).heaviest();
}

TEST_P(Mono, TheLibraryStartsStopsAndLabels) {
  Recorded own;
  must_run(mono_scenario(GetParam().version, "OnMono.Api"),
           {{kDormant, "TMPDIR=" + own.scratch->path().string()}});
  own.path = *own.scratch / "api.sonde";
  EXPECT_NEAR(own.stacks({"--label", "phase=heavy"}).weight("OnMono.Api;OnMono.Heavy;"), 225'000, 20'000);
  EXPECT_EQ(own.stacks().weight("OnMono.Light"), 0);
  const Stacks chosen =
      run_recorded(mono_scenario(GetParam().version, "OnMono.Api"), false, {"--paused"}).stacks();
  EXPECT_GT(chosen.percent("OnMono.Heavy"), 80) << chosen.heaviest();
  EXPECT_EQ(chosen.weight("OnMono.Light"), 0);
  EXPECT_THAT(run(mono_scenario(GetParam().version, "OnMono.Api")).err, HasSubstr("run it with LD_PRELOAD="));
}

TEST_P(Mono, CountersAreDecodedByTypeAndCorrected) {
  const Recorded recorded = run_scenario("OnMono.Counters", {"-e", "counters"});
  const std::string& out = recorded.program.out;
  EXPECT_GT(std::ranges::count(out, '\n'), 180);
  for (const char* expected :
       {"|late word|Word|8|Monotonic||-5000000000\n", "|late int|Int32|4|Monotonic||-2\n",
        "|late text|String|16|Monotonic||=a,\"b\"\n", "program|orders|Int64|8|Monotonic||42\n",
        "Mono GC|Major GC collections|Int32|4|Monotonic||3\n",
        "|Collection max time|UInt64|8|Variable|100ns|", "|CPU Load Average - 1min|Double|8|Variable||"})
    EXPECT_THAT(out, HasSubstr(expected));
  EXPECT_THAT(out, Not(HasSubstr("|Total Time|")));
  EXPECT_THAT(recorded.read("counters", {"--format", "csv"}), HasSubstr(",late text,,\"'=a,\"\"b\"\"\",,"));
  expect_promtool_accepts(recorded.read("counters", {"--format", "prometheus"}));
}

TEST(MonoAttach, OneWithoutTheAgentIsLeftAlone) {
  Child program(mono_scenario("6.8", "OnMono.Domains"), {{"WAIT_FOR_ATTACH=1"}});
  program.await_text("ready\n");
  expect_refusal(run({kSonde, "record", "--pid", std::to_string(program.pid())}),
                 "restart it with LD_PRELOAD=");
  EXPECT_EQ(program.wait().out, "ready\ndone\n");
}

TEST(MonoAttach, ADormantAgentIsListedRecordsAgainAndCleansUp) {
  const Scratch temporary;
  const Scratch scratch;
  Child program(mono_scenario("6.8", "OnMono.Stress 0"),
                {{"WAIT_FOR_ATTACH=1", kDormant, "TMPDIR=" + temporary.path().string()}});
  program.await_text("ready\n");
  const std::string pid = std::to_string(program.pid());
  EXPECT_THAT(must_run({kSonde, "ps"}).out, ContainsRegex(pid + " .* Mono 6.8.* OnMono.exe"));
  must_run({kSonde, "doctor", "--pid", pid});
  expect_refusal(run({kSonde, "heap", "--pid", pid}), "no heap snapshot");
  for (int round = 0; round < 5; ++round)
    EXPECT_THAT(must_run({kSonde, "record", "-e", "all", "--pid", pid, "--duration", "200ms", "-o",
                          scratch / "x.sonde"})
                    .err,
                HasSubstr("Saved"));
  EXPECT_EQ(program.wait().status, 0);
  EXPECT_TRUE(fs::is_empty(temporary.path()));
}

}  // namespace
}  // namespace sonde::harness
