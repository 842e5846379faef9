// Frames read as the programmer wrote them.

#include <fstream>

#include "live/live.h"

namespace sonde::harness {
namespace {

class Frames : public EachWay {};
INSTANTIATE_TEST_SUITE_P(On, Frames, kWays);

const harness::Setup kWithInlining{{"DOTNET_RichDebugInfo=1"}};

// "File.cs:12", for the line that ends in that comment.
std::string line_marked(const std::string& file, const std::string& comment) {
  std::ifstream source(kSources + "/tests/programs/" + file);
  int number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with("// " + comment);) ++number;
  return fs::path(file).filename().string() + ":" + std::to_string(number) + " ";
}

// The "total" column of the row that holds `text`.
double total_percent(const std::string& table, const std::string& text) {
  const size_t at = table.find(text);
  return at == std::string::npos ? 0 : std::stod(table.substr(table.rfind('\n', at) + 19, 7));
}

TEST_P(Frames, InlinedMethodsSplitAsKnown) {
  const Recorded recorded = run_scenario("Splits.Inlined 1500", kFast, kWithInlining);
  const Stacks stacks = recorded.stacks();
  EXPECT_NEAR(stacks.percent(";Splits.Host;Splits.Both;Splits.Heavy;", ";Splits.Host;"), 75, 3)
      << stacks.heaviest();
  EXPECT_NEAR(stacks.percent(";Splits.Host;Splits.Both;Splits.Light;", ";Splits.Host;"), 25, 3);
  EXPECT_THAT(recorded.read("report"), testing::AllOf(HasSubstr("Splits.Heavy(long)  [inlined]"),
                                                      Not(HasSubstr("Inlining is unknown"))));

  const std::string lines = recorded.read("report", {"--lines", "--limit", "0"});
  const double host = stacks.percent(";Splits.Host;");
  for (const char* place : {"line", "call"}) {
    EXPECT_NEAR(total_percent(lines, line_marked("scenarios/Splits.cs", std::string("heavy ") + place)),
                0.75 * host, 3)
        << lines;
    EXPECT_NEAR(total_percent(lines, line_marked("scenarios/Splits.cs", std::string("light ") + place)),
                0.25 * host, 3);
  }
  EXPECT_THAT(recorded.read("report", {"--source", "heavy"}),
              ContainsRegex("[67][0-9]\\.[0-9]% +[0-9]+ +for .*// heavy line"));
}

TEST(Frames, ReportsSayWhenInliningIsUnknown) {
  const Recorded recorded = run_recorded(scenario(10, "Splits.Inlined 200"), true);
  EXPECT_THAT(recorded.read("report"), HasSubstr("Inlining is unknown"));
  EXPECT_GT(recorded.stacks().percent(";Splits.Host;"), 80);
}

TEST_P(Frames, NamesAreThoseOfTheSource) {
  const Stacks stacks = run_scenario("Names.All").stacks({}, true);
  for (const char* name : {
           "Names.Box<int>..ctor()",
           "Names.Box<int>.Put(int, List<int[]>)",
           "Names.Box<T>.Put(T, List<T[]>)",
           "Names.Box<long>.Lid<byte>.Close<double>(byte, double)",
           "Names.Overload(int, string)",
           "Names.Overload(ref double, byte*, int[,], long?, Names.Left.Item)",
           "Names.Twin(System.Threading.Timer)",
           "Names.Twin(System.Timers.Timer)",
           "Names.計算()",
           "Names.Iterate(int)",
           "Names.All.lambda#0(int)",
           "Names.All.Local(char)",
           "Names.Runner.Scenarios.Names.IRunner.RunAsync()",
           "Awaits.FetchAsync(int)",
           "Awaits.FetchAsync(string)",
           "Awaits.ConvertAsync<float>(float)",
       }) {
    EXPECT_GT(stacks.weight(";Scenarios." + std::string(name) + ";"), 15'000) << name;
  }
  EXPECT_EQ(stacks.weight(">d__"), 0);
}

TEST_P(Frames, AsyncPlumbingFoldsAwayButIsRecorded) {
  const Recorded recorded = run_scenario("Names.All");
  const Stacks folded = recorded.stacks({"--fold"});
  EXPECT_GT(folded.weight(";Names.All;Awaits.FetchAsync;Work.Burn;"), 15'000) << folded.heaviest();
  for (const char* resumed :
       {";Awaits.FetchAsync;Work.Burn;Work.Loop;", ";Awaits.ConvertAsync<float>;Work.Burn;Work.Loop;"}) {
    EXPECT_TRUE(folded.all().contains(resumed)) << folded.heaviest();
  }
  EXPECT_GT(recorded.stacks().weight(";System.Threading.ThreadPoolWorkQueue.Dispatch;"), 60'000);
}

TEST_P(Frames, EachTierHasItsNameAndItsLines) {
  const Recorded recorded = run_scenario("Tiers.All", kFast);
  const Stacks by_tier = recorded.stacks({"--by", "tier", "--fold"});
  EXPECT_GT(by_tier.weight(";[OSR];Program.Main;Tiers.All;Tiers.LongLoop;"), 50'000) << by_tier.heaviest();
  EXPECT_GT(by_tier.weight(";[tier 1];Program.Main;Tiers.All;Tiers.Once;Work.Burn;Work.Loop;"), 80'000);
  EXPECT_GT(recorded.stacks({"--by", "assembly"}).percent(";[Scenarios];"), 80);

  const std::string lines = recorded.read("report", {"--lines", "--limit", "0"});
  const Stacks stacks = recorded.stacks();
  for (const auto& [comment, chain] : {std::pair{"tier-0 line", ";Tiers.Once;Work.Burn;"},
                                       {"OSR line", ";Tiers.LongLoop;"},
                                       {"promoted line", ";Tiers.Often;Work.Loop;"}}) {
    EXPECT_NEAR(total_percent(lines, line_marked("scenarios/Names.cs", comment)), stacks.percent(chain), 1)
        << lines;
  }
}

TEST_P(Frames, TiersFollowTheRuntimesSettings) {
  const auto percent_in = [](const char* tier, const Words& settings) {
    const Stacks stacks = run_scenario("Chains.Managed 400", kFast, {settings}).stacks({"--by", "tier"});
    double in_tier = 0;
    double all = 0;
    for (const auto& [stack, weight] : stacks.all()) {
      if (!stack.ends_with(";Chains.Resizing;") && !stack.ends_with(";Chains.Dispatch;") &&
          !stack.ends_with(";Chains.Leaf;"))
        continue;
      all += weight;
      if (stack.starts_with(tier)) in_tier += weight;
    }
    return 100 * in_tier / all;
  };
  EXPECT_DOUBLE_EQ(percent_in(";[tier 1];", {"DOTNET_TieredCompilation=0"}), 100);
  EXPECT_DOUBLE_EQ(
      percent_in(";[tier 0];", {"DOTNET_TC_BackgroundWorkerTimeoutMs=0", "DOTNET_TC_CallCounting=0"}), 100);
}

// The scenario calls red code only from Red, and blue only from Blue.
void expect_right_colours(const Stacks& stacks, const std::string& prefix) {
  for (const auto& [own, other] : {std::pair<std::string, std::string>{"Red", "Blue"}, {"Blue", "Red"}}) {
    const std::string caller = ";Unloading." + own + ";";
    double right = 0;
    for (const auto& [stack, weight] : stacks.all()) {
      if (stack.find(caller) == std::string::npos) continue;
      EXPECT_THAT(stack, Not(HasSubstr(other + "Code")));
      if (stack.find(prefix + own + "Code;") != std::string::npos) right += weight;
    }
    EXPECT_GT(right, 0.8 * stacks.weight(caller)) << stacks.heaviest();
    EXPECT_GT(right, 50'000);
  }
  EXPECT_LT(stacks.percent("[truncated]") + stacks.percent("[unknown]") + stacks.percent("[unnamed"), 1)
      << stacks.heaviest();
}

TEST_P(Frames, DynamicMethodsKeepTheirNames) {
  expect_right_colours(run_scenario("Unloading.DynamicMethods 40", kFast).stacks(), ";[dynamic] ");
}

TEST_P(Frames, CompiledExpressionsKeepTheirNames) {
  expect_right_colours(run_scenario("Unloading.Expressions 40", kFast).stacks(), ";[dynamic] ");
}

TEST_P(Frames, EmittedAssembliesKeepTheirNames) {
  expect_right_colours(run_scenario("Unloading.Emitted 40", kFast).stacks(), ";Emitted.Type.");
}

TEST_P(Frames, CollectibleAssembliesKeepTheirNamesAndEmbeddedLines) {
  const Recorded recorded = run_scenario("Unloading.Plugins 40", kFast);
  expect_right_colours(recorded.stacks(), ";Plugin.");
  const std::string lines = recorded.read("report", {"--lines", "--limit", "0"});
  for (const char* method : {" Plugin.RedCode(long)", " Plugin.BlueCode(long)"}) {
    EXPECT_THAT(lines, HasSubstr(line_marked("plugin/Plugin.cs", "plugin line") + method));
  }
}

TEST_P(Frames, CompiledRegexesAreNamed) {
  const Stacks stacks = run_scenario("Unloading.Regexes 12", kFast).stacks();
  EXPECT_GT(stacks.weight("_TryMatchAtCurrentPosition;"), 20'000) << stacks.heaviest();
  EXPECT_LT(stacks.percent("[truncated]"), 1);
}

TEST(Frames, LibrariesAtAReusedAddressAreNeverMisnamed) {
  const Stacks stacks = run_recorded(scenario(10, "Unloading.Libraries 6"), false).stacks();
  for (const auto& [stack, weight] : stacks.all()) {
    EXPECT_THAT(stack, Not(ContainsRegex(";Unloading.Red;.*BlueCode|;Unloading.Blue;.*RedCode")));
  }
  for (const char* name : {";RedCode;", ";BlueCode;"})
    EXPECT_GT(stacks.percent(name), 15) << stacks.heaviest();
}

TEST_P(Frames, DeepStacksAreWholeOrMarked) {
  const Recorded recorded = run_scenario("Chains.Deep 99 101 1100 2046 5000");
  for (const size_t depth : {99, 101, 1100, 2046, 5000}) {
    std::string chain = ";";
    for (size_t i = 0; i < std::min<size_t>(depth, 2046); ++i) chain += "Chains.Descend;";
    const Stacks stacks = recorded.stacks({"--thread", "depth " + std::to_string(depth)});
    const std::string expected = (depth == 5000 ? "" : ";Chains.Deep.lambda#0") + chain + "Work.Burn;";
    EXPECT_GT(stacks.percent(expected), 95) << depth;
    EXPECT_NEAR(stacks.percent(";[truncated];"), depth == 5000 ? 100 : 0, depth == 5000 ? 5 : 0) << depth;
  }
}

TEST(Frames, NativeCodeHasLinesFromItsSeparateDebugFile) {
  const std::string lines =
      run_recorded(scenario(10, "Chains.Sandwich 500"), false).read("report", {"--lines"});
  EXPECT_THAT(lines, ContainsRegex(line_marked("native/sandwich.cpp", "stir line") +
                                   " sandwich::stir.*\\[inlined\\]"));
}

TEST(Frames, TheVdsoIsWalkedAndNamed) {
  const Stacks stacks = run_recorded(scenario(10, "Chains.Vdso 500"), false).stacks();
  EXPECT_GT(stacks.percent(";clock_gettime;[vdso];") + stacks.percent(";clock_gettime;clock_gettime;"), 30)
      << stacks.heaviest();
  EXPECT_EQ(stacks.weight("[truncated]"), 0);
}

TEST(Frames, APdbFromAnotherBuildIsIgnoredWithANotice) {
  const Scratch copy;
  fs::copy(kPrograms, copy.path(), fs::copy_options::recursive);
  fs::copy_file(copy / "Other.pdb", copy / "Scenarios.pdb", fs::copy_options::overwrite_existing);
  Words command = scenario(10, "Splits.Inlined 200");
  command[1] = copy / "Scenarios.dll";
  const std::string lines = run_recorded(command, false).read("report", {"--lines"});
  EXPECT_THAT(lines, ContainsRegex("Scenarios has no source lines.*from another build"));
  EXPECT_THAT(lines, Not(HasSubstr(".cs:")));
}

TEST(Frames, AwkwardThreadNamesStayText) {
  const Recorded recorded = run_recorded(scenario(10, "Names.Threads"), false, {}, {{"LC_ALL=C"}});
  const std::string report = recorded.read("report", {"--by", "thread"});
  for (const char* name : {"semi;colon (and) [brackets] (thread", "fourteen bytes😀 and more (thread",
                           "escape\uFFFD[31m\uFFFDnewline (thread"}) {
    EXPECT_THAT(report, HasSubstr(name));
  }
  EXPECT_GT(recorded.stacks({"--by", "thread"}, true).weight(";[semi:colon (and) [brackets] (thread"),
            15'000);
}

}  // namespace
}  // namespace sonde::harness
