// Counters on .NET. Mono's are in mono_test.cpp.

#include <csignal>

#include "binary/files.h"
#include "live/live.h"

namespace sonde::harness {
namespace {

using Counters = EachWay;
INSTANTIATE_TEST_SUITE_P(On, Counters, kWays);

TEST_P(Counters, TheRuntimesAndTheProgramsHaveTheirKnownValues) {
  // An attach cannot list the EventSources that are there already.
  const Words named = GetParam().attached ? Words{"--event-source", "Shop-Events"} : Words{};
  const Recorded recorded =
      run_scenario("Counting.Known 2500", Words{"-e", "cpu,counters", "--interval", "200ms"} + named);
  const std::string metrics = recorded.read("counters", {"--format", "prometheus"});
  for (const char* expected :
       {R"(shop_temperature\{pid="[0-9]+"\} 21.25)", R"(shop_stored_bytes_total\{.*\} 123456)",
        R"(shop_latency_seconds\{percentile="95",.*\} 0.016)",
        R"(shop_orders_total\{.*region="=\\"north\\""\} [1-5][0-9])", R"(shop_events_queue_depth\{.*\} 17.5)",
        R"(shop_events_sales_total\{.*\} 7)", R"((dotnet|system_runtime)_assembly_count_value\{.*\} [1-9])",
        R"(process_threads\{.*\} [1-9])", R"(sonde_dropped_samples_total\{.*\} 0)"})
    EXPECT_THAT(metrics, ContainsRegex(expected));
  expect_promtool_accepts(metrics);
  EXPECT_THAT(recorded.read("counters", {"--filter", " TEMPERATURE"}),
              ContainsRegex("1 counter\n.*21.25 Cel +Shop +shop.temperature"));

  const std::string check = R"(import csv, json, sys
rows, lines = list(csv.DictReader(open("c.csv"))), [json.loads(line) for line in open("c.jsonl")]
assert [(float(r["time"]), r["name"], r["tags"], float(r["value"])) for r in rows] == [(j["time"], j["name"], j["tags"], j["value"]) for j in lines]
print(len(rows)))";
  for (const std::string format : {"csv", "jsonl"})
    put_file(*recorded.scratch / ("c." + format), recorded.read("counters", {"--format", format}));
  EXPECT_GT(std::stoi(must_run({"python3", "-c", check}, {.folder = recorded.scratch->path()}).out), 200);
}

TEST_P(Counters, AnExitDuringAFirstReadingDoesNotHang) {
  EXPECT_EQ(run_scenario("Counting.SlowFirstReading", {"-e", "counters", "--interval", "100ms"}).program.out,
            "reading\ndone\n");
}

TEST(LiveCounters, AStopDuringAFirstReadingDoesNotHangTheProgram) {
  const Scratch scratch;
  Child program(scenario(10, "Counting.SlowFirstReading 1"), {{"WAIT_FOR_ATTACH=1"}});
  program.await_text("ready\n");
  const auto sonde = attach(program.pid(), scratch / "slow.sonde", {"-e", "counters", "--interval", "100ms"});
  program.send("\n");
  program.await_text("reading\n");
  sonde->signal(SIGINT);
  EXPECT_EQ(sonde->wait().status, 0);
  EXPECT_EQ(program.wait().status, 0);
}

bool has_thread(pid_t pid, const std::string& name) {
  return std::ranges::any_of(
      fs::directory_iterator("/proc/" + std::to_string(pid) + "/task"),
      [&](const auto& thread) { return read_file(thread.path() / "comm") == name + "\n"; });
}

TEST(LiveCounters, AgreeWithDotnetCountersAndGiveWayToIt) {
  const std::string peer = kTools + "/peers/dotnet-counters";
  if (!fs::exists(peer)) GTEST_SKIP() << "dotnet-counters could not be installed";
  const Scratch scratch;
  Child program(scenario(10, "Counting.Known 60000"), {{"WAIT_FOR_ATTACH=1"}});
  program.await_text("ready\n");
  program.send("\n");
  const std::string pid = std::to_string(program.pid());
  Child theirs({peer, "collect", "-p", pid, "--counters", "Shop,System.Runtime", "--format", "csv", "-o",
                scratch / "theirs.csv", "--duration", "00:00:00:04"},
               {{"DOTNET_ROOT=" + fs::canonical(kSdk).parent_path().string()}});
  ASSERT_TRUE(eventually([&] { return has_thread(program.pid(), "MetricsEventSou"); }));
  const Outcome beside =
      must_run({kSonde, "counters", "--pid", pid, "--interval", "200ms", "--duration", "1500ms"});
  EXPECT_THAT(beside.err, HasSubstr("another tool"));
  EXPECT_THAT(beside.out, HasSubstr("assembly-count"));
  ASSERT_TRUE(eventually([&] { return !theirs.running(); }));
  ASSERT_TRUE(fs::exists(scratch / "theirs.csv")) << theirs.out() << theirs.err();
  const std::string ours =
      must_run({kSonde, "counters", "--pid", pid, "--format", "csv", "--duration", "2500ms"}).out;
  const std::string expected = read_file(scratch / "theirs.csv").value();
  EXPECT_EQ(number_after(ours, "shop.temperature,,"),
            number_after(expected, "shop.temperature (Cel),Metric,"));
  EXPECT_EQ(number_after(ours, "dotnet.process.cpu.count,,"),
            number_after(expected, "dotnet.process.cpu.count ({cpu}),Metric,"));
  EXPECT_EQ(number_after(ours, "last_collection.heap.size,gc.heap.generation=gen2,"),
            number_after(expected, "last_collection.heap.size (By)[gc.heap.generation=gen2],Metric,"));
  EXPECT_THAT(must_run({kSonde, "counters", "--pid", pid, "--format", "prometheus"}).out,
              HasSubstr("shop_temperature"));
}

TEST(LiveCounters, RepeatedAttachesNeverHangTheProgram) {
  Child program(scenario(10, "Counting.Known 0"), {{"WAIT_FOR_ATTACH=1"}});
  program.await_text("ready\n");
  for (int round = 0; round < 20; ++round)
    EXPECT_THAT(
        must_run({kSonde, "counters", "--pid", std::to_string(program.pid()), "--duration", "100ms"}).out,
        HasSubstr("user CPU"));
  EXPECT_EQ(program.wait().status, 0);
}

TEST(CountersFromCode, AreListedSampledAndRecorded) {
  Recorded own;
  EXPECT_THAT(must_run(scenario(10, "Counting.FromCode"), {{"TMPDIR=" + own.scratch->path().string()}}).out,
              ContainsRegex("assemblies [1-9][0-9]*, orders 42, System.TimeSpan"));
  own.path = *own.scratch / "api.sonde";
  EXPECT_THAT(own.read("counters"), ContainsRegex("42 .*program +orders"));
}

TEST(CountersVerb, SaysWhatIsMissing) {
  expect_refusal(run({kSonde, "counters"}), "either a recording or a pid");
  expect_refusal(run({kSonde, "counters", kSources + "/tests/recordings/v1-primes.sonde"}),
                 "-e cpu,counters");
  expect_refusal(run({kSonde, "record", "-e", "counters", "--interval", "1ms", "--", "true"}), "1ms");
}

}  // namespace
}  // namespace sonde::harness
