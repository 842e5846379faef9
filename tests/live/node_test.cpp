// Node.js 20, 22 and 24, launched and lying dormant.

#include <fmt/core.h>

#include "binary/files.h"
#include "binary/text.h"
#include "live/live.h"
#include "profile/load.h"

namespace sonde::harness {
namespace {

const std::string kNodeDormant = "NODE_OPTIONS=--require " SONDE_BUILD "/lib/sonde/node/register.js";
const std::string kTypeScript = kSources + "/node_modules/typescript/lib/tsc.js";

struct NodeWay {
  int version;
  bool attached;
};

void PrintTo(const NodeWay& way, std::ostream* out) {
  *out << "node" << way.version << (way.attached ? "_attached" : "_launched");
}

// With "name (file:line)" as "name".
Stacks bare_stacks(const Recorded& recorded, const Words& options = {}) {
  std::string text = recorded.read("export", Words{"--format", "collapsed", "-o", "-"} + options);
  for (size_t at = text.find(" ("); at != std::string::npos; at = text.find(" (", at)) text.erase(at, 1);
  return Stacks(text);
}

double unnamed_percent(const Stacks& stacks) {
  return stacks.percent("[truncated]") + stacks.percent("[unknown]") + stacks.percent("[unnamed JavaScript]");
}

class Node : public testing::TestWithParam<NodeWay> {
 protected:
  static Recorded try_scenario(const std::string& arguments, const Words& options = {},
                               const Words& flags = {}) {
    return run_recorded(node_scenario(GetParam().version, arguments, flags), GetParam().attached, options,
                        {GetParam().attached ? Words{kNodeDormant} : Words{}});
  }
  static Recorded run_scenario(const std::string& arguments, const Words& options = {},
                               const Words& flags = {}) {
    return finished(try_scenario(arguments, options, flags));
  }
};

INSTANTIATE_TEST_SUITE_P(On, Node,
                         testing::Values(NodeWay{20, false}, NodeWay{22, true}, NodeWay{24, false}));

TEST_P(Node, AKnownSplitBetweenInlinedFunctionsHoldsOnEachThread) {
  const Recorded recorded = run_scenario("splitTwice 1500", {"--rate", "4000"});
  for (const char* thread : {"main", "worker 1"}) {
    const Stacks stacks = bare_stacks(recorded, {"--thread", thread});
    EXPECT_NEAR(stacks.percent("until;rounds;both;heavy;spin;", ";spin;"), 75, 3)
        << thread << stacks.heaviest();
    EXPECT_NEAR(stacks.percent("until;rounds;both;light;spin;", ";spin;"), 25, 3) << thread;
    EXPECT_GT(stacks.percent(";spin;", ";rounds;"), 90) << thread;
  }
  EXPECT_THAT(recorded.read("report", {"--source", "heavy"}),
              ContainsRegex("[4-7][0-9]\\.[0-9]% .*heavy line"));
  EXPECT_THAT(recorded.read("report"),
              testing::AllOf(HasSubstr("on Node.js " + std::to_string(GetParam().version)),
                             ContainsRegex(" spin \\(scenarios.cjs:[0-9]+\\)\n")));
  const Profile profile = load_profile(recorded.path);
  const auto inlined = std::ranges::count_if(profile.samples(Event::cpu), [&](const Profile::Sample& sample) {
    const Profile::Index caller = profile.stacks[profile.stacks[sample.stack].caller].frame;
    return profile.frames[caller].inlined && profile.function_of(caller).name.starts_with("heavy ");
  });
  EXPECT_GT(inlined, std::ssize(profile.samples(Event::cpu)) / 4);
}

TEST_P(Node, StacksGoThroughZlibOpensslAddonsAndThePool) {
  const Stacks stacks = bare_stacks(run_scenario("native", kFast));
  EXPECT_GT(stacks.percent(";deflate;", "native;until;deflates;"), 80) << stacks.heaviest();
  EXPECT_GT(stacks.percent(";SHA512_Update;", "native;until;hashes;"), 50);
  EXPECT_GT(stacks.percent(";addon_calls_back;napi_call_function;", ";calledBack;"), 99);
  EXPECT_GT(stacks.percent("native;until;callsAddon;", ";calledBack;"), 99);
  EXPECT_GT(stacks.percent(";RegExp /", "native;until;matches;"), 80);
  EXPECT_GT(stacks.percent(";start_thread;worker;", ";PKCS5_PBKDF2_HMAC;"), 99);
  EXPECT_LT(unnamed_percent(stacks), 1);
}

TEST_P(Node, CodeKeepsItsNameWhenItMoves) {
  const Stacks stacks = bare_stacks(run_scenario("churn 1000", {"--rate", "4000"}, {"--stress-compaction"}));
  double right = 0;
  double wrong = 0;
  for (const auto& [stack, weight] : stacks.all()) {
    const size_t inner = stack.find(";inner");
    if (inner == std::string::npos) continue;
    const std::string number = stack.substr(inner + 6, stack.find(';', inner + 1) - inner - 5);
    (stack.find(fmt::format(";outer{0}inner{0}", number)) != std::string::npos ? right : wrong) += weight;
  }
  EXPECT_GT(right, 20'000) << stacks.heaviest();
  EXPECT_LT(wrong, right / 50);
  EXPECT_LT(unnamed_percent(stacks), 1);
}

// Each margin is about 4.5 standard errors.
TEST_P(Node, RecordsAllocationsTheLiveHeapAndPauses) {
  for (const char* events : {"alloc", "all"}) {
    const Recorded recorded = run_scenario("memory", {"-e", events});
    const Stacks allocated = bare_stacks(recorded, {"-e", "alloc"});
    EXPECT_NEAR(allocated.weight("memory;leaked;object;"), 82e6, 21e6) << events << allocated.heaviest();
    EXPECT_NEAR(allocated.weight("memory;garbage;object;"), 247e6, 36e6) << events;
    EXPECT_GE(std::ranges::count(recorded.read("report", {"--gc", "--limit", "0"}), '\n'), 10);
    EXPECT_THAT(recorded.read("report", {"--gc"}), ContainsRegex("mark-compact +induced"));
    if (events == std::string("alloc")) continue;
    const Stacks alive = bare_stacks(recorded, {"-e", "heap"});
    EXPECT_NEAR(alive.weight("memory;leaked;object;"), 82e6, 24e6);
    EXPECT_LT(alive.weight("garbage"), 2e6);
    EXPECT_THAT(recorded.read("report", {"--leaks"}), HasSubstr("leaked (scenarios.cjs:"));
    EXPECT_THAT(recorded.sonde_said, Not(HasSubstr("cannot record")));
  }
}

TEST_P(Node, RecordsWaitsAndCounters) {
  const Recorded recorded = run_scenario("waits", {"-e", "wall,counters", "--interval", "100ms"});
  const Stacks busy = bare_stacks(recorded, {"--thread", "main"});
  EXPECT_NEAR(busy.weight("waits;blocks;"), 400'000, 50'000) << busy.heaviest();
  EXPECT_LT(busy.weight("uv__io_poll;epoll_"), 50'000);
  EXPECT_NEAR(bare_stacks(recorded, {"--thread", "main", "--idle"}).weight(";uv__io_poll;epoll_"), 700'000,
              80'000);
  double longest_delay = 0;
  for (const std::string& row :
       split(recorded.read("counters", {"--filter", "loop delay", "--from", "0.75s", "--format", "jsonl"}),
             '\n'))
    longest_delay = std::max(longest_delay, number_after(row, "\"value\":"));
  EXPECT_NEAR(longest_delay, 310'000, 30'000);
  const std::string metrics = recorded.read("counters", {"--format", "prometheus"});
  EXPECT_THAT(metrics, ContainsRegex("heap_used_bytes.*space=\"old_space\".* [1-9][0-9]{5,}\n"));
  expect_promtool_accepts(metrics);
}

TEST_P(Node, SurvivesOverflowsWorkersChildrenAndWasm) {
  const Recorded recorded = run_scenario("stress 1500", {"-e", "all", "--rate", "10000"});
  EXPECT_GT(bare_stacks(recorded).weight("callsWasm;"), 10'000);
  EXPECT_THAT(recorded.read("report", {"--limit", "0"}), HasSubstr("(wasm:1)"));
}

TEST_P(Node, AnAbruptEndKeepsItsStatusAndItsRecording) {
  const Recorded crashed = try_scenario("crash");
  EXPECT_EQ(crashed.program.status, 1);
  EXPECT_GT(bare_stacks(crashed).weight("crash;until;"), 20'000);
  const Recorded exited = try_scenario("exit", {"-e", "alloc"});
  EXPECT_EQ(exited.program.status, 7);
  EXPECT_NEAR(bare_stacks(exited).weight("exit;garbage;"), 24.7e6, 12e6);
}

TEST_P(Node, TheTypeScriptCompilersStacksAreWhole) {
  const Recorded recorded = run_recorded({node_of(GetParam().version), kTypeScript, "--noEmit", "--typeRoots",
                                          "none", kSources + "/tests/programs/node/mapped.ts"},
                                         false, kFast);
  ASSERT_EQ(recorded.program.status, 0) << recorded.program.out;
  const Stacks stacks = bare_stacks(recorded);
  EXPECT_GT(stacks.percent(";executeCommandLine;"), 20) << stacks.heaviest();
  EXPECT_GT(stacks.percent("v8::internal::compiler::"), 5);
  EXPECT_LT(unnamed_percent(stacks), 1);
}

TEST_P(Node, FramesFollowSourceMaps) {
  const Scratch scratch;
  const std::string source = kSources + "/tests/programs/node/mapped.ts";
  for (const Words& form : {Words{"--sourcemap"}, Words{"--sourcemap=inline", "--minify", "--format=iife"}}) {
    must_run(Words{"esbuild", source, "--outfile=" + scratch / "out put/bundle.mjs"} + form);
    const Recorded recorded =
        run_recorded({node_of(GetParam().version), scratch / "out put/bundle.mjs"}, false);
    EXPECT_GT(recorded.stacks({}, true).weight(";crunchNumbers (mapped.ts:8);"), 100'000)
        << recorded.stacks({}, true).heaviest();
    EXPECT_THAT(recorded.read("report", {"--source", "crunchNumbers"}),
                ContainsRegex("[1-9][0-9]\\.[0-9]% .*mapped line"));
    EXPECT_THAT(read_file(recorded.path).value(), Not(HasSubstr("base64")));
  }
}

TEST_P(Node, ThePackageStartsStopsAndLabels) {
  Recorded own;
  EXPECT_EQ(must_run(node_scenario(GetParam().version, "api"), {.folder = own.scratch->path()}).out,
            "SONDE_NOT_STARTED SONDE_BAD_INTERVAL "
            "SONDE_UNSUPPORTED\nENOENT\nSONDE_ALREADY_STARTED\nlabels.sonde\ndone\n");
  const Stacks theirs(must_run({kNode, kSources + "/tests/browser/other_readers.mjs", "cpuprofile",
                                *own.scratch / "object.cpuprofile"})
                          .out);
  EXPECT_GT(theirs.percent(";spin;"), 70) << theirs.heaviest();
  own.path = *own.scratch / "labels.sonde";
  const Stacks first = bare_stacks(own, {"--label", "route=a"});
  EXPECT_GT(first.percent(";heavy;"), 70) << first.heaviest();
  EXPECT_EQ(first.weight(";light;"), 0);
  EXPECT_EQ(bare_stacks(own, {"--label", "route=b"}).weight(";heavy;"), 0);
  EXPECT_NEAR(bare_stacks(own, {"-e", "alloc"}).weight(";garbage;"), 24.7e6, 12e6);
}

TEST(NodeLaunch, NpmTestKeepsTheUsersOptionsAndJoinsDotnet) {
  const Scratch scratch;
  const std::string program = kSources + "/tests/programs/node/scenarios.cjs";
  put_file(scratch / "own.js", "if (!process.argv[1].includes('npm')) console.log('own preload');");
  put_file(scratch / "package.json", R"({"scripts": {"test": "node )" + program + " split 200 && " + kSdk +
                                         " " + kPrograms + R"(/Scenarios.dll Splits.SixtyForty 0"}})");
  const Recorded recorded = run_recorded(
      {kTools + "/node24/bin/npm", "test", "--no-update-notifier"}, false, {},
      {{"NODE_OPTIONS=--require ./own.js", "PATH=" + kTools + "/node24/bin:/usr/bin:/bin"}, scratch.path()});
  ASSERT_EQ(recorded.program.status, 0) << recorded.program.err;
  EXPECT_THAT(recorded.program.out, HasSubstr("own preload\ndone\n"));
  EXPECT_GT(bare_stacks(recorded, {"--process", "scenarios.cjs"}).weight("split;until;"), 50'000);
  EXPECT_THAT(recorded.read("info"),
              testing::AllOf(HasSubstr("npm"), HasSubstr("Node.js 24"), HasSubstr(".NET 10")));
}

TEST(NodeLaunch, AnUnknownVersionGetsPlainFramesAndANotice) {
  const Recorded recorded =
      run_recorded(node_scenario(25, "stress 300"), false, {"-e", "all", "--rate", "2000"});
  EXPECT_EQ(recorded.program.status, 0) << recorded.program.err;
  EXPECT_THAT(recorded.sonde_said, HasSubstr("was not tested with"));
  EXPECT_GT(bare_stacks(recorded).weight("churn;until;"), 0);
}

TEST(NodeLaunch, WorksBesideV8sOwnProfilersAndFlags) {
  const Scratch scratch;
  const Recorded recorded = run_recorded(
      node_scenario(22, "split 400", {"--cpu-prof", "--heap-prof", "--interpreted-frames-native-stack"}),
      false, {"-e", "cpu,alloc"}, {.folder = scratch.path()});
  EXPECT_GT(bare_stacks(recorded).percent("split;until;rounds;both;", ";spin;"), 95)
      << bare_stacks(recorded).heaviest();
  EXPECT_THAT(recorded.sonde_said, HasSubstr("Another tool was using V8's heap sampler"));
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 2);
  const Recorded shut_out = run_recorded(node_scenario(22, "split 1", {"--no-addons"}), false);
  EXPECT_EQ(shut_out.program.out, "done\n");
  EXPECT_THAT(shut_out.sonde_said, HasSubstr("is not profiled"));
}

// V8 unmaps its code while the last samples are being named.
TEST(NodeAttach, BriefRunsEndCleanly) {
  for (int round = 0; round < 30; ++round) {
    const Words command = node_scenario(22, "split " + std::to_string(10 + round));
    ASSERT_EQ(run_recorded(command, true, {"--rate", "10000"}, {{kNodeDormant}}).program.status, 0) << round;
  }
}

TEST(NodeLaunch, AnEventThatItLacksIsRefusedByName) {
  expect_refusal(run_recorded(node_scenario(24, "split 1"), false, {"-e", "cpu,lock"}).program,
                 "Node.js cannot record lock");
  EXPECT_THAT(
      run_recorded(Words{"env"} + node_scenario(24, "split 1"), false, {"-e", "cpu,exception"}).sonde_said,
      HasSubstr("cannot record exception"));
}

TEST(NodeAttach, OneWithoutTheAgentIsLeftAlone) {
  Child program(node_scenario(24, "split 1"), {{"WAIT_FOR_ATTACH=1"}});
  program.await_text("ready\n");
  expect_refusal(run({kSonde, "record", "--pid", std::to_string(program.pid())}),
                 "restart it with NODE_OPTIONS=");
  program.send("\n");
  const Outcome outcome = program.wait();
  EXPECT_EQ(outcome.out + outcome.err, "ready\ndone\n");
}

TEST(NodeAttach, ALoopThatWasOptimizedEarlierIsNamedOnEachAttach) {
  const Scratch temporary;
  Child program(node_scenario(24, "split 60000"), {{kNodeDormant, "TMPDIR=" + temporary.path().string()}});
  const std::string pid = std::to_string(program.pid());
  ASSERT_TRUE(eventually([&] {
    return must_run({kSonde, "ps"}).out.find(" " + pid + " ") != std::string::npos;
  }));
  for (int round = 0; round < 4; ++round) {
    const Recorded recorded;
    must_run({kSonde, "record", "-e", "all", "--pid", pid, "--duration", "300ms", "-o", recorded.path});
    if (round > 0) {
      EXPECT_GT(bare_stacks(recorded, {"--thread", "main"}).percent("split;until;rounds;"), 90);
    }
  }
  EXPECT_EQ(must_run({"sh", "-c", "ss -Hltnp | grep -c pid=$0, || true", pid}).out, "0\n");
}

}  // namespace
}  // namespace sonde::harness
