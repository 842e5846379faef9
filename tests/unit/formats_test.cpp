// Other tools' formats: seeded round trips, files as people save them, and errors that say where.

#include <gmock/gmock.h>

#include <random>

#include "binary/error.h"
#include "formats/formats.h"
#include "formats/gzip.h"

namespace sonde {
namespace {

using testing::HasSubstr;

Profile imported(const std::string& bytes) {
  ProfileBuilder builder;
  import_profile(bytes, "file", builder);
  return builder.finish();
}

std::string written(const Profile& profile, const std::string& format = "collapsed") {
  return find_format(format, "").write(profile, {});
}

std::string refusal(const std::string& bytes) try {
  return imported(bytes), "accepted";
} catch (const Error& error) {
  return error.what();
}

TEST(Formats, SurviveARoundTrip) {
  const std::vector<std::string> names{
      "Main()", "List<int>.Add(int, string)", "a b", "\"quoted\" \\", "日本語", "[stub]", "7"};
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    std::string text;
    for (size_t lines = 1 + random() % 20; lines > 0; --lines) {
      for (size_t frames = 1 + random() % 6; frames > 0; --frames)
        text += names[random() % names.size()] + (frames > 1 ? ";" : " ");
      text += std::to_string(1 + random() % 400) + "\n";
    }
    Profile profile = imported(text);
    const std::string expected = written(profile);
    EXPECT_EQ(written(imported(expected)), expected);
    EXPECT_EQ(written(imported(written(profile, "pprof"))), expected);
    profile.counts_samples = false;
    EXPECT_EQ(written(imported(written(profile, "pprof"))), expected);
    EXPECT_EQ(written(imported(written(profile, "cpuprofile"))), expected);
  }
}

TEST(Formats, CollapsedStacksAreReadAsPeopleSaveThem) {
  const std::string clean = "a;b 2\na;c d 3\n";
  for (const std::string& text :
       {std::string("\xEF\xBB\xBF"
                    "a;b 2\r\na;c d 3"),
        std::string("a;b\t2\ra;c d  3 \r"), std::string("# a title\n\n  a;b 2\na;c d 3.0\n\n"), gzip(clean)})
    EXPECT_EQ(written(imported(text)), clean);
}

TEST(Formats, AnErrorGivesThePosition) {
  EXPECT_THAT(refusal("a;b 2\r\n\r\na;c\r\n"), HasSubstr("line 3 does not end in"));
  EXPECT_THAT(refusal("a;b 1,000\n"), HasSubstr("line 1 "));
  EXPECT_THAT(refusal("a;b -4\n"), HasSubstr("line 1 "));
  EXPECT_THAT(refusal(std::string("\xFF\xFE"
                                  "a\0",
                                  4)),
              HasSubstr("UTF-16"));
  EXPECT_THAT(refusal("{\"nodes\":\n [1, }"), HasSubstr("at line 2, column 6"));
  const std::string node = R"({"startTime":0,"endTime":9,"nodes":[{"id":1,"callFrame":{"functionName":"f"})";
  EXPECT_THAT(refusal(node + R"(},{"id":2}]})"), HasSubstr("nodes[1] has no \"callFrame\""));
  EXPECT_THAT(refusal(node + R"(}],"samples":[1,5],"timeDeltas":[1,1]})"),
              HasSubstr("samples[1] is no node's id"));
  EXPECT_THAT(refusal(node + R"(,"children":[1]}],"samples":[1],"timeDeltas":[1]})"),
              HasSubstr("node 1 is its own ancestor"));

  const std::string packed = written(imported("a;b 2\n"), "pprof");
  const std::string pprof = gunzip(packed, 1 << 20);
  EXPECT_THAT(refusal(pprof.substr(0, pprof.size() - 1)),
              testing::ContainsRegex("pprof: at byte [1-9][0-9]+, a field is damaged"));
  EXPECT_THAT(refusal(pprof + "\x12\x06\x08\x63\x10\x01\x10\x01"),
              HasSubstr("at byte " + std::to_string(pprof.size() + 2) + ", location 99 is not defined"));
  EXPECT_THAT(refusal(packed.substr(0, packed.size() - 9)), HasSubstr("gzip data"));
}

TEST(Formats, FollowFromTheExtension) {
  EXPECT_EQ(find_format("", "out.PB.GZ").name, "pprof");
  EXPECT_EQ(find_format("", "a.speedscope.json").name, "speedscope");
  EXPECT_EQ(find_format(" Firefox", "a.html").name, "firefox");
  EXPECT_THROW(find_format("", "a.json"), Error);
}

}  // namespace
}  // namespace sonde
