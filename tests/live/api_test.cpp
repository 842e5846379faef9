// The C API and Sonde.dll, with no command and under one.

#include "binary/files.h"
#include "live/live.h"
#include "profile/load.h"

namespace sonde::harness {
namespace {

// With the working folder's files as a recording would have them.
struct Ran : Recorded {
  explicit Ran(const Words& command, const std::string& file = "") {
    program = must_run(command, {{}, scratch->path()});
    path = *scratch / file;
  }
};

TEST(CApi, AProfileHoldsWhatRanBetweenStartAndStop) {
  EXPECT_THAT(read_file(Ran({kPrograms + "/from_c", "window"}, "window.html").path).value(),
              testing::StartsWith("<!doctype html>"));
}

TEST(CApi, EachMistakeHasItsOwnErrorAndBreaksNothing) {
  const Ran ran({kPrograms + "/from_c", "errors"}, "errors.sonde");
  EXPECT_NEAR(ran.stacks().weight(";inside;"), 400'000, 50'000);
  EXPECT_EQ(load_profile(ran.path).markers.at(0).name, "a marker");
}

TEST(CApi, SegmentsAreReadInPlaceAndASlowReaderOnlyLosesSamples) {
  EXPECT_EQ(Ran({kPrograms + "/from_c", "streaming"}).program.out, "done\n");
}

TEST(CApi, CountersAreRegisteredSampledAndRecorded) {
  const Ran ran({kPrograms + "/from_c", "counters"}, "counters.sonde");
  EXPECT_THAT(ran.read("counters"), ContainsRegex(" 12 .*program +depth\n +too lon +shop +name"));
}

TEST(CApi, TheLibrariesNeedOnlyTheCLibrary) {
  for (const char* library : {"libsonde.so", "libsonde-profile.so"}) {
    const std::string needed =
        must_run({"sh", "-c",
                  "objdump -p \"$0\" | grep NEEDED | grep -vE 'lib(c|m|resolv).so|ld-linux' || true",
                  SONDE_BUILD "/lib/" + std::string(library)})
            .out;
    EXPECT_EQ(needed, "") << library;
  }
}

class DotnetApi : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(On, DotnetApi, testing::Values(8, 10), testing::PrintToStringParamName());

void expect_two_windows(const std::string& out, bool with_allocations) {
  for (const std::string& round : {out, out.substr(out.find('\n'))}) {
    EXPECT_NEAR(number_after(round, "inside"), 400'000, 50'000) << out;
    EXPECT_EQ(number_after(round, "outside"), 0) << out;
    EXPECT_NEAR(number_after(round, "compiled"), 400'000, 60'000) << out;
    EXPECT_NEAR(number_after(round, "allocated"), with_allocations ? 8.4e6 : 400'000,
                with_allocations ? 0.5e6 : 50'000)
        << out;
  }
}

TEST_P(DotnetApi, StartsAndStopsInAPlainProgram) {
  const Ran ran(scenario(GetParam(), "Api.Windows 1"), "api.sonde");
  expect_two_windows(ran.program.out, true);
  EXPECT_THAT(ran.read("report", {"--lines"}), ContainsRegex("Work.cs:[0-9]+  Scenarios.Work.Loop"));
  EXPECT_THAT(must_run({kSonde, "report", *ran.scratch / "api.pprof"}).out,
              HasSubstr("Scenarios.Work.Loop(long)"));
  const Profile profile = load_profile(ran.path);
  const auto marker = std::ranges::find(profile.markers, "the work", &Profile::Marker::name);
  ASSERT_NE(marker, profile.markers.end());
  EXPECT_GE(marker->duration, 200'000);
}

TEST_P(DotnetApi, ChoosesWhatAPausedCommandRecords) {
  const Ran ran(
      Words{kSonde, "record", "--paused", "-o", "outer.sonde", "--"} + scenario(GetParam(), "Api.Windows 0"),
      "outer.sonde");
  expect_two_windows(ran.program.out, false);
  const Stacks stacks = ran.stacks();
  EXPECT_NEAR(stacks.weight(";Api.Inside;"), 800'000, 80'000);
  EXPECT_EQ(stacks.weight(";Api.Outside;") + stacks.weight("[start-up]"), 0) << stacks.heaviest();
  EXPECT_THAT(ran.program.err, Not(HasSubstr("note:")));
}

TEST(DotnetApi, LeavesAnOrdinaryRecordingAlone) {
  const Ran ran(Words{kSonde, "record", "-o", "outer.sonde", "--"} + scenario(10, "Api.Windows 0"),
                "outer.sonde");
  EXPECT_NEAR(ran.stacks().weight(";Api.Outside;"), 600'000, 80'000);
  EXPECT_THAT(must_run({kSonde, "report", *ran.scratch / "api.sonde"}).out,
              HasSubstr("the samples are in its recording"));
}

TEST_P(DotnetApi, LabelsFollowTheWorkAndNothingElse) {
  const Ran ran(scenario(GetParam(), "Api.Endpoints 12"), "endpoints.sonde");
  const Stacks stacks = ran.stacks({"--by-label", "endpoint", "--focus", "Work.Burn"});
  const double served = stacks.weight(";Api.Serve;");
  EXPECT_NEAR(100 * stacks.weight(";[endpoint=/orders];") / served, 75, 3) << stacks.heaviest();
  EXPECT_NEAR(100 * stacks.weight(";[endpoint=/health];") / served, 25, 3);
  EXPECT_GT(stacks.weight(";Api.Unlabelled;"), 0);
  EXPECT_EQ(stacks.weight(";[no endpoint];"), stacks.weight(";Api.Unlabelled;")) << stacks.heaviest();

  const std::string trace = ran.program.out.substr(ran.program.out.rfind("/orders ") + 8, 32);
  EXPECT_NEAR(ran.stacks({"--label", "trace_id = " + trace}).weight(), 135'000, 25'000);
  EXPECT_THAT(ran.read("info"), HasSubstr("endpoint, span_id, trace_id"));
  ran.read("export", {"-o", *ran.scratch / "out.pprof"});
  EXPECT_THAT(must_run({"go", "tool", "pprof", "-tags", *ran.scratch / "out.pprof"}).out,
              ContainsRegex("endpoint: .*\n.*: /orders\n.*: /health\n"));
  expect_refusal(run({kSonde, "report", ran.path, "--label", "endpoint=/nowhere"}),
                 "no sample has the label");
}

TEST_P(DotnetApi, LookUpsOutliveThreadsAndCode) {
  EXPECT_THAT(
      Ran(scenario(GetParam(), "Api.Streaming")).program.out,
      testing::AllOf(HasSubstr("a thread that has long since ended|True|clrhost|True\n"),
                     HasSubstr("Managed|[dynamic] Gone|"),
                     HasSubstr("Managed|Scenarios.Work.Loop(long)|Scenarios.Work|Scenarios|Work.cs|True\n"),
                     HasSubstr("Native|start_thread||libc.so.6|")));
}

TEST_P(DotnetApi, ACallAfterShutdownHasItsOwnException) {
  EXPECT_THAT(Ran(scenario(GetParam(), "Api.AfterShutdown")).program.out,
              HasSubstr("Sonde: the runtime has shut down"));
}

TEST(DotnetApi, AThousandCyclesUnderThreadChurnLeakNothing) {
  // Each of malloc's arenas keeps freed memory, and which ones the threads get is chance.
  Child program(scenario(10, "Api.Cycles 250"), {{"DOTNET_TieredCompilation=0", "MALLOC_ARENA_MAX=1"}});
  std::string cycled;
  const auto cycle = [&] {
    program.send("\n");
    program.await_text(cycled += "cycled\n");
    return Holdings::of(program.pid());
  };
  const Holdings warm = (cycle(), cycle());
  const Holdings after = (cycle(), cycle(), cycle(), cycle());
  EXPECT_EQ(after.timers, 0);
  EXPECT_LE(after.threads, warm.threads + 1);
  EXPECT_LE(after.descriptors, warm.descriptors + 4);
  EXPECT_LE(after.mappings, warm.mappings + 50);
  EXPECT_LE(after.private_kilobytes, warm.private_kilobytes + 3000);
  EXPECT_EQ(program.wait().status, 0);
}

TEST(DotnetApi, ANewProjectUsesThePackageFromALocalFeed) {
  const Scratch scratch;
  put_file(
      scratch / "App.csproj",
      R"(<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType><UseAppHost>false</UseAppHost>
    <TargetFramework>net$(NETCoreAppMaximumVersion)</TargetFramework><InvariantGlobalization>true</InvariantGlobalization></PropertyGroup>
    <ItemGroup><PackageReference Include="Sonde" Version="*" /></ItemGroup></Project>)");
  put_file(scratch / "Program.cs", R"(try { Sonde.Profiler.Start(); }
    catch (System.NotSupportedException error) { System.Console.Write(error.Message); return; }
    for (var clock = System.Diagnostics.Stopwatch.StartNew(); clock.ElapsedMilliseconds < 200;) { }
    Sonde.Profiler.Stop().Save("app.sonde");)");
  const harness::Setup there{{"NUGET_PACKAGES=" + scratch / "packages"}, scratch.path()};
  must_run({kSdk, "build", "--source", std::string(SONDE_BUILD) + "/packages", "-o", "out",
            "--disable-build-servers", "-p:NuGetAudit=false"},
           there);
  must_run({kSdk, "out/App.dll"}, there);
  EXPECT_THAT(must_run({kSonde, "report", "app.sonde", "--tree"}, there).out,
              HasSubstr("Program.Main(string[])"));
  EXPECT_THAT(must_run({kSdk, "out/App.dll"}, {{"DOTNET_EnableDiagnostics=0"}, scratch.path()}).out,
              HasSubstr("without DOTNET_EnableDiagnostics=0"));
}

}  // namespace
}  // namespace sonde::harness
