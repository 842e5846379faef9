// The structures that handlers share with the writer, under ThreadSanitizer. Threads stand in for handlers.

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "code/code_map.h"
#include "sampling/segments.h"

namespace sonde::sampling {
namespace {

TEST(Segments, EverySampleIsReadOnceAndWholeOrCounted) {
  constexpr uint64_t kWriters = 6;
  constexpr uint64_t kSamplesEach = 30'000;
  std::vector<char> memory(SegmentPool::kMemorySize);
  SegmentPool pool(memory.data());
  std::atomic<uint64_t> dropped = 0;
  std::atomic<uint64_t> running = kWriters;
  std::vector<std::jthread> writers;
  for (uint32_t writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&, writer] {
      for (uint64_t serial = writer * kSamplesEach; serial < (writer + 1) * kSamplesEach; ++serial) {
        Segment* segment = pool.begin_write();
        if (segment == nullptr) {
          ++dropped;
          continue;
        }
        const auto count = static_cast<uint16_t>(serial % 60);
        auto* sample = new (segment->end()) RawSample{
            .what = {.time = serial}, .size = uint32_t{sizeof(RawSample)} + 8 * count, .frame_count = count};
        std::fill_n(sample->frames(), count, serial);
        pool.end_write(*segment, sample->size);
      }
      --running;
    });
  }
  std::vector<bool> seen(kWriters * kSamplesEach);
  while (running != 0 || pool.has_samples()) {
    Segment* taken[SegmentPool::kCount];
    for (Segment* segment : pool.take_written(taken)) {
      segment->for_each([&](const RawSample& sample) {
        ASSERT_FALSE(seen.at(sample.what.time));
        seen[sample.what.time] = true;
        ASSERT_EQ(std::count(sample.frames(), sample.frames() + sample.frame_count, sample.what.time),
                  sample.what.time % 60);
      });
      pool.hand_back(*segment);
    }
  }
  EXPECT_EQ(std::count(seen.begin(), seen.end(), true) + dropped, seen.size());
  EXPECT_LT(dropped, seen.size());
}

// Functions of 256 bytes, whose rule follows from their address.
struct Functions : CodeSource {
  static constexpr uintptr_t kBase = 0x10000;
  static constexpr uintptr_t kCount = 2000;
  static Rule rule_for(uintptr_t address) {
    return make_rule(RuleKind::offset, kSp, static_cast<int64_t>(address / 256 * 8), 0);
  }

  std::optional<Region> find(uintptr_t address) override {
    return Region{
        .start = address / 256 * 256, .size = 256, .rows = {{0, rule_for(address)}}, .owner = address / 256};
  }
  record::Location describe(const Region& /*region*/, uintptr_t address) override {
    return {.address = address};
  }
};

TEST(CodeMap, HandlersSeeTheRightRuleOrNoneWhileCodeComesAndGoes) {
  const auto table = std::make_unique<RuleTable>();
  Functions functions;
  Definitions definitions([](const record::Record&) {});
  CodeMap code({&functions}, *table, definitions);
  const auto some_address = [](std::mt19937_64& random) {
    return Functions::kBase + random() % (Functions::kCount * 256);
  };

  std::atomic<uint64_t> hits = 0;
  std::vector<std::jthread> handlers;
  handlers.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    handlers.emplace_back([&, seed](const std::stop_token& stop) {
      for (std::mt19937_64 random(seed); !stop.stop_requested();) {
        const uintptr_t address = some_address(random);
        const Rule rule = table->find(address, random() % 2 == 0);
        if (rule.kind == RuleKind::missing) continue;
        ASSERT_EQ(rule, Functions::rule_for(address));
        ++hits;
      }
    });
  }
  std::mt19937_64 random(9);
  for (int round = 0; round < 1500; ++round) {
    for (int i = 0; i < 10; ++i) code.location(some_address(random));
    if (round % 5 == 0) code.forget_owner(some_address(random) / 256);
    if (round % 200 == 0) code.forget_source(functions);
    code.publish();
  }
  handlers.clear();
  EXPECT_GT(hits, 0);
}

}  // namespace
}  // namespace sonde::sampling
