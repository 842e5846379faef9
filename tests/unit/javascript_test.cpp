// V8's tables and names, source maps, and Ark's profiles. The Ark profiles are synthetic: they follow the
// writer's source, and no Ark VM made them.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "formats/formats.h"
#include "recording/program_name.h"
#include "recording/script_name.h"
#include "runtimes/v8/code_table.h"
#include "symbols/source_map.h"

namespace sonde {
namespace {

using namespace std::string_literals;

TEST(V8, NamesAreTakenApart) {
  const auto parts = [](const char* text) {
    const v8::CodeName name(text);
    return fmt::format("{}|{}|{}:{}|{}", name.name, name.url, name.line, name.column,
                       tier_name(v8::CodeName::tier_of(text)));
  };
  EXPECT_EQ(parts("JS:*get size /my app/a.js:12:7"), "get size|/my app/a.js|12:7|optimized");
  EXPECT_EQ(parts("JS:+'open node:fs:3:1"), "open|node:fs|3:1|mid-tier");
  EXPECT_EQ(parts("JS:^ file:///a%20b.mjs:2:9"), "|file:///a%20b.mjs|2:9|baseline");
  EXPECT_EQ(parts("JS:~other evalmachine.<anonymous>:1:4"), "other|evalmachine.<anonymous>|1:4|interpreted");
  EXPECT_EQ(parts("Script:~ /a.js"), "|/a.js|1:1|interpreted");
  EXPECT_EQ(parts("JS:~f :1:11"), "f|eval|1:11|interpreted");
  EXPECT_EQ(script_path("file:///a%20b.mjs?v=1"), "/a b.mjs");
  EXPECT_EQ(package_of("/a/node_modules/x/node_modules/@y/z/lib/b.js"), "@y/z");
  EXPECT_EQ(script_suffix("/a/routes/index.js", 3), " (routes/index.js:3)");
  EXPECT_EQ(program_name("node\0-r\0/a/b.js\0--title\0secret\0/srv/app.mjs\0x.js"s), "app.mjs");
  EXPECT_EQ(program_name("node\0-e\0secret"s), "node");
}

TEST(V8, PositionTablesDecodeAsTheyWereEncoded) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string table;
    const auto put = [&](int64_t number) {
      append_uleb(table, static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63));
    };
    std::vector<std::array<int64_t, 3>> entries;
    for (int64_t offset = -1, bits = 0; entries.size() < 20;) {
      const int64_t step = 1 + static_cast<int64_t>(random() % 300);
      entries.push_back({offset += step, static_cast<int64_t>(random() % 9'000'000),
                         static_cast<int64_t>(random() % 9) - 1});
      put(random() % 2 == 0 ? step : -step - 1);
      const int64_t next = (entries.back()[1] + 1) << 1 | (entries.back()[2] + 1) << 31;
      put(next - std::exchange(bits, next));
    }
    for (size_t i = 1; i < entries.size(); ++i) {
      EXPECT_EQ(v8::position_at(table, entries[i][0]).character(), entries[i][1]);
      EXPECT_EQ(v8::position_at(table, entries[i][0] - 1).inlining(), entries[i - 1][2]);
    }
  }
}

TEST(V8, AnAddressIsNamedByWhatItHeldAtTheTime) {
  v8::CodeTable table;
  const auto code = [](const char* text) { return std::make_shared<v8::Code>(v8::Code{text}); };
  const auto name = [&](uintptr_t address, uint64_t time) {
    const auto found = table.at(address, time);
    return found ? found->code->text : "none";
  };
  table.add(1000, 100, code("first"), 10);
  table.move(1000, 5000, 20);
  EXPECT_EQ(name(1050, 25), "first");
  table.add(1040, 100, code("second"), 30);
  EXPECT_EQ(name(1050, 25), "first");
  EXPECT_EQ(name(1050, 35), "second");
  EXPECT_EQ(name(1010, 35), "none");
  EXPECT_EQ(name(5099, 35), "first");
  table.remove(4096, 4096, 40);
  EXPECT_EQ(name(5099, 45), "none");
}

TEST(SourceMaps, DecodeAsTheyWereEncoded) {
  std::mt19937 random(2);
  for (int round = 0; round < 100; ++round) {
    std::string mappings;
    const auto put = [&](int number) {
      for (unsigned rest = number < 0 ? -2 * number + 1 : 2 * number, more = 1; more != 0; rest >>= 5)
        mappings +=
            "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[(rest & 31) |
                                                                               (more = rest > 31 ? 32 : 0)];
    };
    std::vector<std::array<int, 4>> entries{{0, 0, 0, 0}};  // line, column, source, source line
    while (entries.size() < 30) {
      const auto last = entries.back();
      const bool new_line = random() % 3 == 0;
      const int step = 2 + static_cast<int>(random() % 2000);
      entries.push_back({last[0] + (new_line ? 1 : 0), (new_line ? 0 : last[1]) + step,
                         static_cast<int>(random() % 2), static_cast<int>(random() % 99'999)});
      mappings += new_line ? ";" : entries.size() > 2 ? "," : "";
      put(step), put(entries.back()[2] - last[2]), put(entries.back()[3] - last[3]), put(0);
    }
    const std::string plain =
        R"({"sourceRoot":"../src","sources":["a.ts","b%20c.ts"],"mappings":")" + mappings + "\"}";
    const int shift = round % 2 * 7;
    const SourceMap map(shift == 0 ? "\xEF\xBB\xBF" + plain
                                   : R"({"sections":[{"offset":{"line":7,"column":0},"map":)" + plain + "}]}",
                        "/app/out");
    for (const auto& [line, column, source, source_line] : std::span(entries).subspan(1)) {
      const auto origin = map.at(line + shift + 1, column + 2);
      EXPECT_EQ(origin ? origin->path + ":" + std::to_string(origin->line) : "",
                (source == 0 ? "/app/src/a.ts:" : "/app/src/b c.ts:") + std::to_string(source_line + 1));
    }
    EXPECT_FALSE(map.at(1000, 1));
  }
  EXPECT_THROW(SourceMap(R"({"sources":[],"mappings":"A!"})", "/"), Malformed);
}

Profile from_ark(const std::string& text) {
  ProfileBuilder builder;
  import_profile(text, "file", builder);
  return builder.finish();
}

std::string as(const char* format, const Profile& profile, Split split = Split::none) {
  return find_format(format, "").write(profile, {.selection = {.split = split}});
}

std::string synthetic_ark_profile() {
  const auto node = [](int id, const char* name, const char* children, int line = 4) {
    return fmt::format(
        R"({{"id":{},"callFrame":{{"functionName":"{}","moduleName":"{}","scriptId":"1","url":"{}","lineNumber":{},"columnNumber":2}},"hitCount":99,"children":[{}]}})",
        id, name, line < 0 ? "" : "entry", line < 0 ? "" : "ets/pages/Main.ets", line, children);
  };
  return R"({"tid":77,"startTime":1000,"endTime":4600,"gcTime":0,"otherTime":0,"nodes":[)" +
         node(1, "(root)", "2,3,4", -1) + "," + node(2, "(program)", "", -1) + "," +
         node(3, "(idle)", "", -1) + "," + node(4, "build", "5,6,7,8,9,10") + "," +
         node(5, "say \"hi\"(AINT)", "", 9) + "," + node(6, "say \"hi\"(AINT-D)(DEOPT:NotInt)", "", 9) + "," +
         node(7, "draw(0x7f12)(NAPI)", "") + "," + node(8, "sort(BUILTIN)", "") + "," +
         node(9, "layout(GC)", "", 19) + "," + node(10, "layout(AOT)", "", 19) +
         R"(],"samples":[2,4,5,6,7,8,9,10,2],"timeDeltas":[0,100,200,300,400,500,600,700,800]})";
}

TEST(Ark, StatesBecomeKindsOfFrame) {
  const Profile profile = from_ark(synthetic_ark_profile());
  EXPECT_EQ(as("collapsed", profile),
            "(program) 100\n"
            "build (Main.ets:5) 200\n"
            "build (Main.ets:5);draw 500\n"
            "build (Main.ets:5);layout (Main.ets:20) 800\n"
            "build (Main.ets:5);layout (Main.ets:20);[GC] 700\n"
            "build (Main.ets:5);say \"hi\" (Main.ets:10) 700\n"
            "build (Main.ets:5);sort 600\n");
  EXPECT_THAT(as("collapsed", profile, Split::tier), testing::ContainsRegex("deoptimized.*say.* 400\n"));
  std::map<Category, uint64_t> weights;
  for (const StackWeight& stack : merged(select(profile, {})).stacks) weights[stack.category] += stack.weight;
  EXPECT_EQ(weights, (std::map<Category, uint64_t>{{Category::user, 1700},
                                                   {Category::gc, 700},
                                                   {Category::runtime, 600},
                                                   {Category::native, 500},
                                                   {Category::unknown, 100}}));
}

TEST(Ark, TheCurrentFormIsWrittenWithItsStateTimes) {
  const Profile profile = from_ark(synthetic_ark_profile());
  const std::string text = as("ark", profile);
  EXPECT_THAT(
      text,
      testing::MatchesRegex(
          R"(\{"tid":77,"startTime":0,"endTime":3600,"gcTime":700,"cInterpreterTime":0,"asmInterpreterTime":300,)"
          R"("aotTime":800,"asmInterpreterDeoptTime":400,"builtinTime":600,"napiTime":500,"arkuiEngineTime":0,)"
          R"("runtimeTime":0,"jitTime":0,"otherTime":300,"nodes":.*root.*program.*idle.*"samples":.*"timeDeltas":.*)"));
  EXPECT_EQ(as("collapsed", from_ark(text), Split::tier), as("collapsed", profile, Split::tier));
}

TEST(Ark, TheEarlyTraceEventsAreRead) {
  const std::string tail =
      R"("cat":"disabled-by-default-ark.cpu_profiler","id":"0x2","name":"ProfileChunk","ph":"P","pid":5,"tid":6,"ts":1,"tts":1})";
  const std::string text =
      R"([{"args":{"data":{"frames":[]}},"cat":"disabled-by-default-devtools.timeline","name":"TracingStartedInBrowser","ph":"I","pid":5},)"
      R"({"args":{"data":{"startTime":9}},"cat":"disabled-by-default-ark.cpu_profiler","id":"0x2","name":"Profile","ph":"P","pid":5},)"
      R"x({"args":{"data":{"cpuProfile":{"nodes":[{"callFrame":{"codeType":"JS","functionName":"(root)","scriptId":0},"id":1},)x"
      R"({"callFrame":{"codeType":"JS","columnNumber":1,"functionName":"run","lineNumber":"6","scriptId":1,"url":"a.js"},"id":2,"parent":1},)"
      R"({"callFrame":{"codeType":"jsvm","functionName":"garbage collector","scriptId":0},"id":3,"parent":2}],"samples":[2,3]},"lines":[6,0],"timeDeltas":[5,500]}},)" +
      tail + R"(,{"args":{"data":{"cpuProfile":{"samples":[2,2]},"lines":[6,6],"timeDeltas":[300,100]}},)" +
      tail + ",\n]";
  EXPECT_EQ(as("collapsed", from_ark(text)), "run (a.js:7) 600\nrun (a.js:7);[GC] 300\n");
}

}  // namespace
}  // namespace sonde
