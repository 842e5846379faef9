// Cutting a stream into periods, against the same stream uncut; and times as people type them.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <malloc.h>

#include <random>

#include "binary/error.h"
#include "formats/formats.h"
#include "periods/period_name.h"
#include "periods/restater.h"
#include "profile/time_range.h"

namespace sonde {
namespace {

// Each sample with its time, thread, labels and stack.
std::multiset<std::string> spelled_samples(const Profile& profile) {
  std::multiset<std::string> samples;
  for (const Profile::Sample& sample : profile.samples(Event::cpu)) {
    std::string text = fmt::format("{} {} {} {}", sample.time, sample.weight,
                                   profile.threads[sample.thread].name, profile.label(sample.labels, "key"));
    for (auto at = sample.stack; at != 0; at = profile.stacks[at].caller)
      text += fmt::format(" {}:{}", profile.function_of(profile.stacks[at].frame).name,
                          profile.frames[profile.stacks[at].frame].line);
    samples.insert(text);
  }
  return samples;
}

TEST(Periods, HoldEverySampleOnceAndEachStandsAlone) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](size_t limit) { return static_cast<record::Id>(random() % limit); };
    ProfileBuilder uncut;
    ProfileBuilder joined;
    std::vector<ProfileBuilder> files(1);
    for (ProfileBuilder* builder : {&uncut, &joined, &files[0]}) builder->begin_file(0);
    Restater restater(
        [&](const record::Record& record) { joined.add(1, record), files.back().add(1, record); }, false, {});
    const auto send = [&](const record::Record& record) {
      uncut.add(1, record);
      if (restater.add(record)) restater.write_slice();
    };
    send(record::Process{.pid = 7, .start_time = 1'000'000});
    send(record::Thread{.id = 1, .name = "only"});
    record::Id functions = 0;
    const auto begin_era = [&] {
      for (int count = 0; count < 5; ++count) {
        const record::Id id = ++functions;
        send(record::SourceFile{id, fmt::format("{}.js", id)});
        send(record::Function{.id = id, .name = fmt::format("f{}", id), .file = id, .line = 1});
      }
    };
    begin_era();
    std::vector<record::Id> usable{0};
    for (record::Id step = 1; step < 400; ++step) {
      send(record::Location{.id = step, .frames = {{.function = functions - below(5), .line = below(3)}}});
      const record::Id caller = usable[below(usable.size())];
      send(record::Stacks{step, {{caller == 0 ? 0 : step - caller, step}}});
      send(record::LabelSet{step, {{"key", std::to_string(below(3))}}});
      usable.push_back(step);
      send(record::Samples{
          Event::cpu,
          10 * step,
          {{.thread = 1, .stack = usable[1 + below(usable.size() - 1)], .weight = step, .labels = step}}});
      if (below(30) == 0) {
        std::erase_if(usable, [&](record::Id id) { return id != 0 && below(2) == 0; });
        send(record::Retain{usable, true});
        begin_era();
      }
      if (below(10) == 0 || step == 399) send(record::Progress{.time = 10 * step, .process_cpu = step});
      if (below(40) != 0) continue;
      restater.end_file();
      joined.begin_file(0), files.emplace_back().begin_file(0);
    }
    const auto expected = spelled_samples(uncut.finish());
    std::multiset<std::string> apart;
    for (ProfileBuilder& file : files) apart.merge(spelled_samples(file.finish()));
    ASSERT_EQ(apart, expected) << seed;
    const Profile whole = joined.finish();
    EXPECT_EQ(spelled_samples(whole), expected);
    ASSERT_EQ(whole.processes.size(), 2);
    EXPECT_EQ(whole.processes[1].progress.process_cpu, 399);
    EXPECT_EQ(whole.threads.size(), 2);
  }
}

TEST(Periods, AnEndlessStreamOfNewFunctionsTakesBoundedMemory) {
  Restater restater([](const record::Record&) {}, false, {});
  size_t settled = 0;
  for (record::Id id = 1; id <= 20'000; ++id) {
    const std::string name(1000, 'f');
    restater.add(record::Module{.id = id, .name = name});
    restater.add(record::SourceFile{id, name});
    restater.add(record::Function{.id = id, .module = id, .name = name, .file = id});
    restater.add(record::Location{.id = id, .frames = {{.function = id}}});
    restater.add(record::Stacks{id, {{0, id}}});
    if (id % 100 != 0) continue;
    restater.add(record::Retain{{1, id}, true});
    restater.write_slice();
    if (id == 1000) settled = mallinfo2().uordblks;
  }
  EXPECT_LT(mallinfo2().uordblks, settled + 100'000);
}

TEST(Periods, OnlyTheirOwnNamesAreRecognized) {
  EXPECT_EQ((PeriodName{1'798'859'520, 60, 0xAB}.text()), "20270102T031200Z-60s-000000ab.sonde");
  EXPECT_EQ(PeriodName::parse("20270102T031200Z-60s-000000ab.sonde").value_or(PeriodName()).end(),
            1'798'859'580);
  for (const char* other : {"20270102T031200Z-60s-000000ab (copy).sonde",
                            "20270102T031200Z-60s-000000ab.sonde.gz", "20270102T031200Z-", "app.sonde"})
    EXPECT_FALSE(PeriodName::parse(other)) << other;
}

TEST(TimeRanges, AreReadAsPeopleTypeThem) {
  constexpr int64_t kMidnight = 1'798'848'000;  // 2027-01-02
  const auto range = [](const TypedRange& typed) {
    const TimeRange found = typed.within({(kMidnight - 7200) * 1'000'000, (kMidnight + 14'400) * 1'000'000});
    return std::pair(static_cast<int64_t>(found.start / 1'000'000) - kMidnight,
                     static_cast<int64_t>(found.end / 1'000'000) - kMidnight);
  };
  using Seconds = std::pair<int64_t, int64_t>;
  EXPECT_EQ(range({.at = " 3:12 utc"}), Seconds(11'520, 11'580));
  EXPECT_EQ(range({.at = "2027-01-01T23:59:30Z"}), Seconds(-30, -29));
  EXPECT_EQ(range({"23:50Z", "00:10z"}), Seconds(-600, 600));
  EXPECT_EQ(range({"", "23:00Z"}), Seconds(-7200, -3600));
  EXPECT_EQ(range({"-10m"}), Seconds(13'800, 14'400));
  EXPECT_EQ(range({"1h", "90 MIN"}), Seconds(-3600, -1800));
  for (const TypedRange& wrong : {TypedRange{"25:00"}, {.at = "12:00Z"}, {.at = "5s"}, {"2h", "1h"}, {"7h"}})
    EXPECT_THROW(range(wrong), Error);
}

}  // namespace
}  // namespace sonde
