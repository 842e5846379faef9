// The .sonde format: every record, every stored version, and every kind of damage.

#include <gmock/gmock.h>
#include <zstd.h>

#include <random>

#include "binary/files.h"
#include "formats/collapsed.h"
#include "harness/recorded.h"
#include "profile/load.h"
#include "recording/codec.h"
#include "recording/file.h"
#include "terminal/summary.h"

namespace sonde::record {
namespace {

using testing::HasSubstr;

std::string stored(const std::string& name) {
  return read_file(harness::kSources + "/tests/recordings/" + name).value();
}

std::string encoded(const std::vector<Record>& records) {
  std::string bytes;
  for (const Record& record : records) encode(record, bytes);
  return bytes;
}

Profile load_records(const std::vector<Record>& records) {
  std::string file = file_header();
  append_stored_chunk(1, encoded(records), file);
  return load_profile_from_bytes(file, "test");
}

std::string collapsed(const Profile& profile, Event event = Event::cpu) {
  return to_collapsed(profile, select(profile, {.event = event}), Detail::full);
}

template <class T>
void randomize(T& value, std::mt19937_64& random) {
  if constexpr (requires { value.fields(); }) {
    std::apply([&](auto&... field) { (randomize(field, random), ...); }, value.fields());
  } else if constexpr (std::is_scalar_v<T>) {
    value = static_cast<T>(random() % 3 == 0 ? 0 : random() >> random() % 64);
  } else {
    value.resize(random() % 4 == 0 ? 0 : random() % 70);
    for (auto& item : value) randomize(item, random);
  }
}

template <class T>
bool same(const T& left, const T& right) {
  if constexpr (requires { left.fields(); }) {
    return std::apply(
        [&](const auto&... a) {
          return std::apply([&](const auto&... b) { return (same(a, b) && ...); }, right.fields());
        },
        left.fields());
  } else if constexpr (std::is_scalar_v<T>) {
    return left == right;
  } else {
    return std::ranges::equal(left, right, [](const auto& a, const auto& b) { return same(a, b); });
  }
}

template <class... Messages>
void round_trip_each(std::variant<Messages...>* /*types*/, std::mt19937_64& random) {
  const auto round_trip = [&](auto message) {
    randomize(message, random);
    const std::string bytes = encoded({message});
    ByteReader in(bytes);
    EXPECT_TRUE(same(std::get<decltype(message)>(decode(in).value()), message));
    EXPECT_TRUE(in.done());
  };
  (round_trip(Messages()), ...);
}

TEST(Records, SurviveARoundTrip) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) round_trip_each(static_cast<Record*>(nullptr), random);
}

TEST(Records, UnknownTypesAndFieldsAreSkipped) {
  ByteReader in(
      "\x63\x02xx"
      "\x0E\x05\x02hi\x07\x07");
  EXPECT_FALSE(decode(in));
  EXPECT_EQ(std::get<Notice>(decode(in).value()).text, "hi");
  EXPECT_TRUE(in.done());
}

TEST(StoredVersions, One) {
  const Profile real = load_profile_from_bytes(stored("v1-primes.sonde"), "v1");
  EXPECT_EQ(collapsed(real), stored("v1-primes.collapsed"));
  EXPECT_EQ(notes_text(caveats(real)), "");

  // Written from docs/format.md alone, with every type of record.
  const Profile all = load_profile_from_bytes(stored("v1-every-record.sonde"), "v1");
  EXPECT_EQ(collapsed(all), "[libhost.so];App.Main();App.Inlined(int) 7000\n");
  EXPECT_EQ(collapsed(all, Event::alloc), "[libhost.so] 4096\n");
  const Profile::Sample& sample = all.samples(Event::cpu).at(1);
  EXPECT_EQ(sample.time, 1'700'000'000'000'000 + 1000 + 4000);
  EXPECT_EQ(sample.state, ThreadState::gc);
  EXPECT_EQ(all.label_sets.at(sample.labels).at(0).value, "/orders");
  EXPECT_EQ(all.threads.at(sample.thread).name, "worker");
  const Profile::Frame& leaf = all.frames[all.stacks[sample.stack].frame];
  EXPECT_EQ(std::tuple(all.files[leaf.file], leaf.line, leaf.tier, leaf.inlined),
            std::tuple("App.cs", 34, Tier::tier1, true));
  EXPECT_EQ(all.markers.at(0).duration, 250);
  EXPECT_EQ(all.counters.at(1).values.at(0).second, 1.5);
  EXPECT_EQ(notes_text(caveats(all)),
            "note: A notice.\nnote: Lost 3 samples: the recording was not written fast enough.\n");
}

TEST(StoredVersions, OneKeepsItsScriptsAndPeriods) {
  const Profile all = load_profile_from_bytes(stored("v1-script-periods.sonde"), "v1");
  EXPECT_EQ(collapsed(all), "serve (app.js:3) 12000\n");
  ASSERT_EQ(all.processes.size(), 2);
  EXPECT_EQ(all.processes[1].facts.attributes.at(0).value, "shop");
  const Profile::Sample& later = all.samples(Event::cpu).at(1);
  EXPECT_EQ(later.time, 1'700'000'001'000'000 + 1000);
  const Profile::Frame& leaf = all.frames[all.stacks[later.stack].frame];
  EXPECT_EQ(std::tuple(leaf.line, leaf.tier), std::tuple(5, Tier::optimized));
}

TEST(StoredVersions, OneKeepsItsHeapWaitsAndCounters) {
  const Profile all = load_profile_from_bytes(stored("v1-heap-and-counters.sonde"), "v1");
  EXPECT_TRUE(all.processes.at(1).facts.at_safe_points);
  EXPECT_EQ(all.threads.at(1).domain, "second");
  EXPECT_EQ(std::tuple(all.samples(Event::lock).at(0).count, all.samples(Event::lock).at(0).state),
            std::tuple(7, ThreadState::waiting));
  EXPECT_EQ(collapsed(all, Event::heap), "App.Main() 4096\n");
  EXPECT_EQ(std::tuple(all.censuses.at(0).sites.at(0).error, all.censuses.at(0).sites.at(0).age),
            std::tuple(100, 900));
  EXPECT_EQ(all.heap_types.at(0).retained, 96);
  const Profile::Counter& counter = all.counters.at(1);
  EXPECT_EQ(
      std::tuple(counter.facts.section, counter.full_name(), counter.facts.variance, counter.texts.at(0)),
      std::tuple("shop", "mode {region=north}", Variance::constant, "open"));
}

// Ten chunks, each whole in itself and worth its own power of two.
struct TenChunks {
  TenChunks() {
    for (uint32_t i = 0; i < 10; ++i) {
      const Id id = i + 1;
      append_stored_chunk(
          1,
          encoded({Function{.id = id, .name = std::string(50, 'f')}, Location{id, {{id}}},
                   Stacks{id, {{0, id}}}, Samples{.samples = {{.stack = id, .weight = 1U << i}}}}),
          file);
      ends.push_back(file.size());
    }
  }
  uint64_t weight_of_chunk_at(size_t offset) const {
    return 1U << (std::ranges::upper_bound(ends, offset) - ends.begin());
  }

  std::string file = file_header();
  std::vector<size_t> ends;
};

uint64_t total_weight(const Profile& profile) {
  return profile.samples(Event::cpu).empty() ? 0 : select(profile, {}).front().weight;
}

void expect_one_warning(const Profile& profile) {
  const std::string notes = notes_text(caveats(profile));
  EXPECT_THAT(notes, HasSubstr("damaged or cut short"));
  EXPECT_EQ(std::ranges::count(notes, '\n'), 1) << notes;
}

TEST(Damage, AnyByteCostsOnlyItsChunk) {
  const TenChunks chunks;
  for (size_t at = kFileHeaderSize; at < chunks.file.size(); ++at) {
    std::string flipped = chunks.file;
    flipped[at] ^= 0x10;
    for (const std::string& file : {flipped, std::string(chunks.file).erase(at, 1)}) {
      const Profile profile = load_profile_from_bytes(file, "test");
      EXPECT_EQ(total_weight(profile), 1023 - chunks.weight_of_chunk_at(at)) << at;
      expect_one_warning(profile);
    }
  }
}

TEST(Damage, ACutAnywhereKeepsTheChunksBeforeIt) {
  const TenChunks chunks;
  for (size_t size = kFileHeaderSize + 1; size < chunks.file.size(); ++size) {
    const Profile profile = load_profile_from_bytes(chunks.file.substr(0, size), "test");
    EXPECT_EQ(total_weight(profile), chunks.weight_of_chunk_at(size) - 1) << size;
    if (!std::ranges::binary_search(chunks.ends, size)) expect_one_warning(profile);
  }
}

TEST(Damage, SamplesOutliveTheirLostDefinitions) {
  const Profile profile = load_records(
      {Function{.id = 1, .name = "Leaf"}, Location{1, {{1}}}, Stacks{10, {{5, 1}, {0, 99}}},
       Samples{
           .samples = {{.stack = 10, .weight = 1}, {.stack = 11, .weight = 2}, {.stack = 3, .weight = 4}}}});
  EXPECT_EQ(collapsed(profile), "[truncated] 4\n[truncated];Leaf 1\n[unknown] 2\n");
}

TEST(Damage, BombsAndHostileSizesAreRefusedWithinAMemoryCap) {
  const std::string zeros(kMaxChunkSize, '\0');
  std::string packed(ZSTD_compressBound(zeros.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), zeros.data(), zeros.size(), 1));
  std::string file = file_header();
  for (int i = 0; i < 1000; ++i) append_chunk({1, static_cast<uint32_t>(zeros.size()), packed}, file);
  append_chunk({1, UINT32_MAX, packed}, file);
  append_chunk({1, 0, "\x08\x08\x01\x01\xFF\xFF\xFF\xFF\xFF\x7F"}, file);
  // Each three-byte stack node would expand into 64 frames.
  Location wide{1, std::vector<Frame>(kMaxFramesPerLocation, {1})};
  append_stored_chunk(1, encoded({wide, Stacks{2, std::vector<StackNode>(kMaxListLength, {1, 1})}}), file);

  const harness::Scratch folder;
  harness::put_file(folder / "bomb.sonde", file);
  const harness::Outcome outcome =
      harness::must_run({"prlimit", "--as=200000000", harness::kSonde, "report", folder / "bomb.sonde"});
  EXPECT_THAT(outcome.out, HasSubstr("damaged or cut short"));
}

TEST(Names, StayText) {
  const Profile profile =
      load_records({Function{.id = 1, .name = "a;b\n\x1b[0m\xFF\xE2\x80\xAE 9\xE2"}, Location{1, {{1}}},
                    Stacks{1, {{0, 1}}}, Samples{.samples = {{.stack = 1, .weight = 5}}}});
  EXPECT_THAT(collapsed(profile), testing::MatchesRegex("a:b\uFFFD\uFFFD\\[0m\uFFFD\uFFFD 9\uFFFD 5\n"));
}

}  // namespace
}  // namespace sonde::record
