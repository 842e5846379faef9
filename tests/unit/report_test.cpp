// Aggregation and its presentation, on profiles small enough to work out by eye.

#include <gmock/gmock.h>

#include <sstream>

#include "binary/error.h"
#include "profile/builder.h"
#include "terminal/report_writer.h"
#include "terminal/units.h"

namespace sonde {
namespace {

// From stacks such as "Main A B", in milliseconds.
Profile profile_of(const std::vector<std::pair<std::string, uint64_t>>& stacks) {
  ProfileBuilder builder;
  builder.begin_file(0);
  record::Id id = 0;
  for (const auto& [stack, weight] : stacks) {
    std::istringstream names(stack);
    uint32_t distance = 0;
    for (std::string name; names >> name; distance = 1) {
      ++id;
      builder.add(1, record::Function{.id = id, .name = name});
      builder.add(1, record::Location{id, {{id}}});
      builder.add(1, record::Stacks{id, {{distance, id}}});
    }
    builder.add(1, record::Samples{.samples = {{.stack = id, .weight = weight * 1000}}});
  }
  return builder.finish();
}

class Report : public testing::Test {
 protected:
  Profile profile = profile_of({{"Main A B", 50}, {"Main A A B", 20}, {"Main B", 20}, {"Main A", 10}});
  Group group = select(profile, {}).front();
  std::vector<Cost> methods = costs(profile, group, Detail::full, CostOf::functions);
  ReportWriter writer{profile, group.weight, 0};
};

TEST_F(Report, RecursionCountsOnceInATotal) {
  EXPECT_EQ(writer.methods(methods),
            "   self      time   total  method\n"
            "  90.0%     90 ms   90.0%  B\n"
            "  10.0%     10 ms   80.0%  A\n"
            "   0.0%    0.0 ms  100.0%  Main\n");
}

TEST_F(Report, ALimitedTreeKeepsTheHeaviestAndSaysSo) {
  writer.limit = 3;
  EXPECT_EQ(writer.tree(CallTree::top_down(profile, group, Detail::full)),
            "  total      time    self  method\n"
            " 100.0%    100 ms          Main\n"
            "  80.0%     80 ms   10.0%   A\n"
            "  50.0%     50 ms   50.0%    B\n"
            "                           and 2 lighter branches; --limit 0 shows all\n");
}

TEST_F(Report, CallersLeadOutToTheRoot) {
  const Profile::Index function = profile.frames[find_functions(profile, methods, "b").at(0).frame].function;
  EXPECT_EQ(writer.tree(CallTree::callers_of(function, profile, group, Detail::full)),
            "  total      time    self  method\n"
            "  90.0%     90 ms   90.0%  B\n"
            "  70.0%     70 ms           A\n"
            "  50.0%     50 ms            Main\n"
            "  20.0%     20 ms            A\n"
            "  20.0%     20 ms             Main\n"
            "  20.0%     20 ms           Main\n");
}

TEST(Folding, PlumbingKeepsItsOwnTime) {
  const std::string plumbing = "System.Threading.ThreadPoolWorkQueue.Dispatch()";
  const Profile profile = profile_of({{plumbing + " Work", 3}, {plumbing, 1}});
  const std::vector<Cost> folded =
      costs(profile, select(profile, {}).front(), Detail::folded, CostOf::functions);
  EXPECT_EQ(std::tuple(profile.function_of(folded.at(1).frame).name, folded[1].self, folded[1].total),
            std::tuple(plumbing, 1000, 1000));
}

TEST(FindingMethods, PrefersTheClosestSpelling) {
  const Profile profile = profile_of({{"N.T.Run(int) N.T.Run(string) N.T.RunAll()", 1}});
  const std::vector<Cost> all = costs(profile, select(profile, {}).front(), Detail::full, CostOf::functions);
  EXPECT_EQ(find_functions(profile, all, "t.run( int )").size(), 1);
  EXPECT_EQ(find_functions(profile, all, "Run").size(), 2);
  EXPECT_EQ(find_functions(profile, all, "Ru").size(), 3);
}

TEST(Units, Durations) {
  for (const char* text : {"90s", "90", " 90 S ", "1.5m", "1.5 MIN", "90000ms", "0.025h"})
    EXPECT_EQ(parse_duration(text), 90'000'000) << text;
  for (const char* text : {"", "s", "-1s", "0", "1,5m", "1m30s", "nan", "1e99h"})
    EXPECT_THROW(parse_duration(text), Error) << text;
}

}  // namespace
}  // namespace sonde
