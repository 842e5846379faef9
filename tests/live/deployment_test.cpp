// Every way to build, start and ship a program gives the same profile.

#include "live/live.h"

namespace sonde::harness {
namespace {

const Words kNoServers{"--disable-build-servers"};

bool lacks_packages(const Outcome& build) {
  return build.status != 0 && build.out.find("error NU1") != std::string::npos;
}

struct Shipping {
  const char* name;
  Words properties;
  const char* tier;
};

void PrintTo(const Shipping& shipping, std::ostream* out) { *out << shipping.name; }

class Deployment : public testing::TestWithParam<Shipping> {
 protected:
  Outcome publish(const Words& properties) const {
    fs::copy(kSources + "/tests/programs/shipped", folder_.path());
    return run(Words{kSdk, "publish", folder_ / "Shipped.csproj", "-c", "Release", "-o", folder_ / "out"} +
               kNoServers + properties);
  }
  Words program() const { return {folder_ / "out/Shipped"}; }

 private:
  Scratch folder_;
};

const Words kSelfContained{"-r", "linux-x64", "--self-contained"};

INSTANTIATE_TEST_SUITE_P(
    As, Deployment,
    testing::Values(Shipping{"framework_dependent", {}, "tier 1"},
                    Shipping{"self_contained", kSelfContained, "tier 1"},
                    Shipping{"ready_to_run",
                             {"-r", "linux-x64", "--no-self-contained", "-p:PublishReadyToRun=true"},
                             "ReadyToRun"},
                    Shipping{"single_file",
                             kSelfContained + Words{"-p:PublishSingleFile=true", "-p:PublishReadyToRun=true",
                                                    "-p:PublishReadyToRunComposite=false"},
                             "ReadyToRun"},
                    Shipping{"compressed_single_file",
                             kSelfContained + Words{"-p:PublishSingleFile=true",
                                                    "-p:EnableCompressionInSingleFile=true",
                                                    "-p:DebugType=embedded"},
                             "tier 1"},
                    Shipping{"trimmed", kSelfContained + Words{"-p:PublishTrimmed=true"}, "tier 1"},
                    Shipping{"trimmed_composite",
                             kSelfContained + Words{"-p:PublishTrimmed=true", "-p:PublishReadyToRun=true",
                                                    "-p:PublishReadyToRunComposite=true"},
                             "ReadyToRun"}));

TEST_P(Deployment, GivesTheSameNamesAndLines) {
  const Outcome build = publish(GetParam().properties);
  if (lacks_packages(build))
    GTEST_SKIP() << "the runtime packs for this way to ship cannot be had from NuGet";
  ASSERT_EQ(build.status, 0) << build.out;
  const harness::Setup setup{
      {"DOTNET_TieredCompilation=0", "DOTNET_ROOT=" + fs::canonical(kSdk).parent_path().string()}};
  const Recorded recorded = run_recorded(program(), false, kFast, setup);
  const Stacks stacks = recorded.stacks({"--fold", "--by", "tier"}, true);
  const std::string hot =
      ";[" + std::string(GetParam().tier) + "];Shipped.Program.Main();Shipped.Program.Hot(int, string);";
  EXPECT_GT(stacks.percent(hot), 50) << stacks.heaviest();
  EXPECT_GT(stacks.weight(";Shipped.Program.Search(byte[]);System."), 0) << stacks.heaviest();
  EXPECT_GE(number_after(recorded.read("info"), "whole stacks"), 99.5) << stacks.heaviest();
  EXPECT_THAT(recorded.read("report", {"--lines"}),
              HasSubstr("Shipped.cs:13  Shipped.Program.Hot(int, string)"));
}

TEST_F(Deployment, NativeAotGoesThroughTheNativeUnwinder) {
  const Outcome build = publish({"-r", "linux-x64", "-p:PublishAot=true"});
  if (lacks_packages(build)) GTEST_SKIP() << "the NativeAOT compiler cannot be had from NuGet";
  ASSERT_EQ(build.status, 0) << build.out;
  const Recorded recorded = run_recorded(program(), false);
  EXPECT_EQ(recorded.program.out, "done\n");
  EXPECT_GT(recorded.stacks().percent("Program__Main;Shipped_Shipped_Program__Hot;"), 50)
      << recorded.stacks().heaviest();
  EXPECT_GE(number_after(recorded.read("info"), "whole stacks"), 99.5);
  EXPECT_THAT(recorded.read("report", {"--lines"}), HasSubstr("Shipped.cs:13 "));
}

TEST(Children, AShellAndAGrandchildShareOneRecording) {
  const Recorded recorded =
      run_recorded(Words{"sh", "-c", "\"$@\"; exit 5", "-"} + scenario(8, "Hazards.Child"), false);
  EXPECT_EQ(recorded.program.status, 5);
  EXPECT_EQ(recorded.program.out, "done\ndone\n");
  EXPECT_THAT(recorded.sonde_said, HasSubstr("2 processes"));
  EXPECT_GT(recorded.stacks().weight(";Splits.Host;"), 150'000);
  EXPECT_GT(recorded.stacks().weight(";Hazards.Afterwards;"), 250'000);
}

TEST(Children, OneThatOutlivesTheCommandIsLetGo) {
  const Scratch scratch;
  Child sonde(Words{kSonde, "record", "-o", scratch / "a.sonde", "--", "sh", "-c",
                    "\"$@\" & echo pid $!; sleep 1", "-"} +
                  scenario(10, "Hazards.Busy 60000"),
              {{"TMPDIR=" + scratch.path().string()}});
  const Outcome outcome = sonde.wait(20s);
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("Work.Loop"), Not(HasSubstr("abruptly"))));
  EXPECT_EQ(Holdings::of(static_cast<pid_t>(number_after(outcome.out, "pid"))).timers, 0);
}

TEST(Children, DotnetRunBuildsAndRunsTheExample) {
  const Scratch project;
  for (const char* file : {"Primes.cs", "Primes.csproj"})
    fs::copy(kSources + "/examples/primes/" + file, project.path());
  const Recorded recorded = run_recorded(Words{kSdk, "run", "--project", project.path()} + kNoServers, false);
  EXPECT_THAT(recorded.program.out, HasSubstr(" palindromic primes"));
  EXPECT_GT(recorded.stacks().weight(";Primes.Program.Main;Primes.Program.IsPrime;"), 100'000);
  EXPECT_GT(recorded.stacks().weight(";Microsoft.CodeAnalysis.CSharp."), 100'000);
  EXPECT_GE(number_after(recorded.read("info"), "whole stacks"), 99.5);
}

TEST(Children, DotnetTestReachesTheTestHost) {
  const Scratch project;
  const Outcome made = run({kSdk, "new", "xunit", "-n", "Sample", "-o", project.path()});
  if (made.status != 0)
    GTEST_SKIP() << "xunit's packages cannot be had from NuGet:\n" << made.out << made.err;
  put_file(project / "UnitTest1.cs", R"(
    public class Slow { [Xunit.Fact] public void Spins() { for (var end = DateTime.UtcNow.AddSeconds(1); DateTime.UtcNow < end;) {} } })");
  const Recorded recorded = run_recorded(Words{kSdk, "test", project.path()} + kNoServers, false);
  EXPECT_EQ(recorded.program.status, 0) << recorded.program.out;
  EXPECT_GT(recorded.stacks().weight(";Slow.Spins;"), 100'000);
}

}  // namespace
}  // namespace sonde::harness
