#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/recorded.h"

namespace sonde::harness {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

inline const Words kFast{"--rate", "2000"};

// The scenario must have run to its end.
inline Recorded finished(Recorded recorded) {
  EXPECT_EQ(recorded.program.status, 0) << recorded.program.err;
  EXPECT_THAT(recorded.program.out, testing::EndsWith("done\n"));
  return recorded;
}

// A test that runs once for each runtime, launched and attached.
class EachWay : public testing::TestWithParam<Way> {
 protected:
  static Recorded try_scenario(const std::string& arguments, const Words& options = {},
                               const harness::Setup& setup = {}) {
    return run_recorded(scenario(GetParam().runtime, arguments), GetParam().attached, options, setup);
  }
  static Recorded run_scenario(const std::string& arguments, const Words& options = {},
                               const harness::Setup& setup = {}) {
    return finished(try_scenario(arguments, options, setup));
  }
};

inline const auto kWays =
    testing::Values(Way{8, false}, Way{8, true}, Way{9, false}, Way{10, false}, Way{10, true});

inline void PrintTo(const Way& way, std::ostream* out) {
  *out << "net" << way.runtime << (way.attached ? "_attached" : "_launched");
}

// One line, which holds `text`, and a status that is not 0.
inline void expect_refusal(const Outcome& outcome, const std::string& text) {
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::AllOf(testing::StartsWith("sonde: "), HasSubstr(text)));
  EXPECT_EQ(outcome.err.find('\n'), outcome.err.size() - 1) << outcome.err;
}

inline void expect_promtool_accepts(const std::string& metrics) {
  const Scratch scratch;
  put_file(scratch / "metrics", metrics);
  const Outcome outcome = run({"sh", "-c", R"("$0" check metrics <"$1")",
                               kTools + "/prometheus/usr/bin/promtool", scratch / "metrics"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

// Copies of Sonde, the scenarios and .NET 8 that any user can run.
struct PublicCopy {
  PublicCopy() {
    const fs::path runtime = fs::canonical(kTools + "/net8/dotnet").parent_path();
    must_run(
        {"cp", "-rL", runtime / "dotnet", runtime / "host", runtime / "shared", kPrograms, folder.path()});
    must_run({"install", "-D", kSonde, sonde});
    must_run({"install", "-D", SONDE_BUILD "/lib/libsonde.so", folder / "sonde/lib/libsonde.so"});
    must_run({"chmod", "-R", "a+rwX", folder.path()});
  }

  Scratch folder;
  std::string sonde = folder / "sonde/bin/sonde";
  Words scenarios{folder / "dotnet", folder / "programs/Scenarios.dll"};
};

// Drops root's privileges, if the tests have them.
inline Words as_user(const std::string& id) {
  return geteuid() == 0 ? Words{"setpriv", "--reuid", id, "--regid", id, "--clear-groups"} : Words{};
}

}  // namespace sonde::harness
