// Allocations, survivors, the live heap, and snapshots.

#include <sstream>

#include "live/live.h"
#include "profile/live_heap.h"
#include "profile/load.h"

namespace sonde::harness {
namespace {

class Memory : public EachWay {};
INSTANTIATE_TEST_SUITE_P(On, Memory, kWays);

TEST(Memory, APeriodicPatternIsWeighedRightOnTen) {
  // 1% of 48 GB is 4,700 samples, so 5% is more than three standard errors.
  const Recorded recorded = run_recorded(scenario(10, "Memory.Periodic 400000"), true, {"-e", "alloc"},
                                         {{"DOTNET_GCgen0size=400000"}});
  const Stacks stacks = recorded.stacks({"--thread", "worker"});
  EXPECT_NEAR(stacks.weight(";Memory.Small;object;"), 24e9, 0.01 * 24e9) << stacks.heaviest();
  EXPECT_NEAR(stacks.weight(";Memory.Large;byte[];"), 23.52e9, 0.01 * 23.52e9);
  EXPECT_NEAR(stacks.weight(";Memory.Rare;byte[];"), 0.48e9, 0.05 * 0.48e9);
  EXPECT_NEAR(number_after(recorded.read("report", {"--focus", "Memory.Small"}), "in about"), 1e9, 0.01e9);
  EXPECT_LT(load_profile(recorded.path).samples(Event::alloc).size(), 150'000);  // of 420,000 events
}

TEST_P(Memory, AllocatedTotalsAreRight) {
  const Recorded recorded = run_scenario("Memory.Periodic 20000", {"-e", "alloc"});
  EXPECT_NEAR(recorded.stacks({"--thread", "worker"}).weight(), 2.4e9, 0.03 * 2.4e9);
  EXPECT_EQ(recorded.sonde_said.find("fixed stride") != std::string::npos, GetParam().runtime < 10);
}

// Sites of the scenario's own, by the method that allocates.
std::map<std::string, Leak> leaks_in(const Profile& profile) {
  std::map<std::string, Leak> leaks;
  for (const Leak& leak : find_leaks(profile))
    leaks.emplace(profile.function_of(leak.site.frame).name + " " + profile.functions[leak.site.leaf].name,
                  leak);
  return leaks;
}

TEST_P(Memory, ALeakIsFoundWithinItsStatedError) {
  // Blocking and background collections, on both collectors.
  const bool background = GetParam().attached;
  const harness::Setup setup{{GetParam().runtime == 10 ? "DOTNET_gcServer=1" : "DOTNET_gcServer=0"}};
  const Recorded recorded = run_scenario(background ? "Memory.Rounds 16 1 1" : "Memory.Rounds 16 1 0",
                                         {"-e", "heap,survivors"}, setup);
  if (background) {
    EXPECT_GT(number_after(recorded.program.out, "background"), 0) << "background GC was switched off";
  }
  const Profile profile = load_profile(recorded.path);
  auto leaks = leaks_in(profile);
  leaks.erase("Scenarios.Memory.Leaked() object[]");  // the list that holds them grows too
  ASSERT_EQ(leaks.size(), 1) << recorded.read("report", {"--leaks"});
  const Leak& leak = leaks.at("Scenarios.Memory.Leaked() long[]");
  EXPECT_NEAR(leak.live.bytes, 16 * 2.048e6, 4 * static_cast<double>(leak.live.error()));
  EXPECT_LT(leak.live.error(), 0.12 * leak.live.bytes);
  EXPECT_NEAR(static_cast<double>(leak.live.age()) / static_cast<double>(leak.duration), 0.5, 0.2);
  EXPECT_THAT(recorded.read("report", {"--leaks"}), ContainsRegex("long\\[\\] +Scenarios.Memory.Leaked"));

  const Stacks alive = recorded.stacks({"--event", "heap"});
  EXPECT_EQ(alive.weight(";Memory.LargeGarbage;") + alive.weight(";Memory.Garbage;"), 0) << alive.heaviest();
  EXPECT_GT(alive.weight(";Memory.Cached;short[];"), 2e6);
  EXPECT_NEAR(
      recorded
          .stacks({"--event", "heap", "--to", std::to_string((profile.end - profile.start) / 2000) + "ms"})
          .weight(";Memory.Leaked;"),
      15e6, 10e6);
  const Stacks survivors = recorded.stacks({"--event", "survivors"});
  EXPECT_NEAR(survivors.weight(";Memory.Cached;short[];"), 16 * 8.192e6, 0.2 * 16 * 8.192e6)
      << survivors.heaviest();
  if (!background) {
    EXPECT_LT(survivors.weight(";Memory.Garbage;"), 2e6) << survivors.heaviest();
  }
}

TEST_P(Memory, SteadyChurnIsNoLeak) {
  const Recorded recorded = run_scenario("Memory.Rounds 12 0 0", {"-e", "heap"});
  EXPECT_THAT(recorded.read("report", {"--leaks"}),
              ContainsRegex(": no site kept growing across 1?[0-9] full collections\n$"));
}

TEST(Memory, TooFewCollectionsAreSaidToBe) {
  const Recorded recorded = run_recorded(scenario(10, "Memory.Rounds 0 1 0"), false, {"-e", "heap"});
  EXPECT_THAT(recorded.read("report", {"--leaks"}), HasSubstr("it takes 3 to tell a leak from garbage"));
}

// The arrays are never touched, so they take addresses and not memory.
TEST(Memory, AHeapLargerThanTheObjectsFollowedIsStillWeighedRight) {
  const Recorded recorded = run_recorded(scenario(10, "Memory.Hoard 60000"), false, {"-e", "heap"});
  // The framework's method that the site calls changes with the tier, so there is more than one.
  LiveBytes all;
  for (const auto& [site, live] : live_sites(load_profile(recorded.path)))
    all.bytes += live.bytes, all.variance += live.variance;
  EXPECT_NEAR(all.bytes, 12e9, 4 * static_cast<double>(all.error()));
  EXPECT_LT(all.error(), 0.05 * 12e9);
}

TEST_P(Memory, RangesAreThoseOfMonitorGc) {
  const harness::Setup watched{
      {"CORECLR_ENABLE_PROFILING=1", "CORECLR_PROFILER={11111111-2222-3333-4444-555555555555}",
       "CORECLR_PROFILER_PATH=" + kPrograms + "/libother_profiler.so", "WATCH_COLLECTIONS=1",
       GetParam().runtime == 9 ? "DOTNET_gcServer=1" : "DOTNET_gcServer=0"}};
  for (const std::string mode : {"all", "compacting"}) {
    const Recorded recorded = run_scenario("Memory.Moving 6", {"--gc-ranges", mode}, watched);
    Words expected;
    std::set<std::string> kinds;
    std::istringstream lines(recorded.program.err);
    for (std::string word, compacted, moved, in_place; lines >> word;) {
      if (word != "collection" || !(lines >> compacted >> moved >> in_place)) continue;
      expected.push_back(mode == "all" || compacted == "1" ? moved.append(" ").append(in_place) : " ");
      kinds.insert(compacted);
    }
    Words found;
    const Profile profile = load_profile(recorded.path);
    for (const Profile::Marker& pause : profile.markers) {
      if (profile.label(pause.details, "generation").empty()) continue;
      found.push_back(std::string(profile.label(pause.details, "moved"))
                          .append(" ")
                          .append(profile.label(pause.details, "in place")));
    }
    EXPECT_EQ(kinds.size(), 2);
    EXPECT_EQ(found, expected) << mode;
  }
}

class Snapshot : public testing::TestWithParam<Way> {};
// For these, "attached" stands for the server collector.
INSTANTIATE_TEST_SUITE_P(On, Snapshot,
                         testing::Values(Way{8, false}, Way{9, true}, Way{10, false}, Way{10, true}));

TEST_P(Snapshot, SaysWhatHoldsTheMemoryAndThroughWhat) {
  Child program(scenario(GetParam().runtime, "Memory.Holding 20000 1000000"),
                {{GetParam().attached ? "DOTNET_gcServer=1" : "DOTNET_gcServer=0"}});
  program.await_text("holding 20000");
  const Recorded recorded;
  const Outcome taken =
      must_run({kSonde, "heap", "--pid", std::to_string(program.pid()), "-o", recorded.path});
  EXPECT_THAT(taken.err, HasSubstr("This pauses the program"));
  EXPECT_THAT(taken.out,
              ContainsRegex("640.0 kB +20,000  Cache.entries -> Dictionary<string, Order> -> Order\n"));
  EXPECT_THAT(taken.out, ContainsRegex("24.0 MB +1,000,000  Cache.Chain -> Node\n"));
  EXPECT_THAT(taken.out, HasSubstr(" Cache.entries -> Dictionary<string, Order> -> Guid[]\n"));

  const Profile profile = load_profile(recorded.path);
  const auto totals = [&](const char* name) {
    const auto type = std::ranges::find(profile.heap_types, name, &record::HeapType::name);
    return type == profile.heap_types.end() ? std::vector<uint64_t>()
                                            : std::vector{type->count, type->shallow, type->retained};
  };
  EXPECT_THAT(totals("Scenarios.Order"), testing::ElementsAre(20'000, 20'000 * 32, 20'000 * (32 + 1024)));
  EXPECT_THAT(totals("Scenarios.Node"), testing::ElementsAre(1'000'000, 24'000'000, 24'000'000));
  EXPECT_EQ(recorded.stacks().weight(".Entry[];Order;byte[];"), 20'000 * 1024);

  // The program goes on as it was, and can be recorded again.
  program.send("\n");
  program.await_text("holding 40000, Interactive");
  const std::string later = *recorded.scratch / "later.sonde";
  must_run({kSonde, "heap", "--pid", std::to_string(program.pid()), "-o", later});
  EXPECT_THAT(recorded.read("diff", {later}),
              ContainsRegex("more +\\+640.0 kB .* 640.0 kB +1.3 MB +Scenarios.Order\n"));
  EXPECT_EQ(program.wait().status, 0);
}

}  // namespace
}  // namespace sonde::harness
