// The viewer, exports and imports, diff, and top.

#include <fcntl.h>
#include <pty.h>
#include <rapidjson/document.h>

#include <csignal>
#include <sstream>

#include "binary/files.h"
#include "live/live.h"
#include "recording/codec.h"
#include "recording/file.h"

namespace sonde::harness {
namespace {

const std::string kBrowser = kSources + "/tests/browser/";
const std::string kMarkup = R"x(</script><img src=x onerror="alert(1)"> 'a' & "b")x";

// Two seconds: one of Parse, and then one of Render, 40% of it in a method that is inlined there.
std::string known_recording(const std::string& source) {
  using namespace record;
  std::vector<Record> records{Process{.pid = 7,
                                      .name = kMarkup,
                                      .start_time = 1'700'000'000'000'000,
                                      .rate = 250,
                                      .inlining_known = true},
                              Thread{1, 8, "parser"},
                              Thread{2, 9, kMarkup},
                              Module{1, ModuleKind::managed, "App"},
                              SourceFile{1, source},
                              Function{1, 1, "App.Main()"},
                              Function{2, 1, "App.Parse()"},
                              Function{3, 1, "App.Render()"},
                              Function{4, 1, kMarkup},
                              Function{5, 0, "App.Page"},
                              Location{1, {{1}}, Tier::tier1},
                              Location{2, {{2}}, Tier::tier1},
                              Location{3, {{3, 0, 1, 3}}, Tier::tier1},
                              Location{4, {{3, 0, 1, 3}, {4}}, Tier::tier1},
                              Location{5, {{5}}},
                              record::Stacks{1, {{0, 1}, {1, 2}, {2, 3}, {3, 4}, {2, 5}}},
                              LabelSet{1, {{"endpoint", "/slow"}}},
                              Samples{Event::exception, 5, {{0, 2, 5, 5000}}},
                              Marker{kGcPauseMarker, 1, 500, 900},
                              Loss{LossCause::buffers_full, 7},
                              Progress{.time = 2'000'000, .finished = true}};
  Samples cpu;
  for (int i = 0; i < 500; ++i)
    cpu.samples.push_back({4000,
                           i < 250 ? 1U : 2U,
                           i < 250     ? 2U
                           : i % 5 < 2 ? 4U
                                       : 3U,
                           4000,
                           {},
                           i >= 250 && i % 5 < 2 ? 1U : 0U});
  records.emplace_back(cpu);
  for (uint64_t i = 1; i <= 4; ++i)
    records.emplace_back(Census{i * 400'000, true, {{2, 5, i * 4'000'000, i, 1000, 5}}});
  std::string encoded;
  for (const Record& record : records) encode(record, encoded);
  std::string file = file_header();
  append_stored_chunk(1, encoded, file);
  return file;
}

TEST(Viewer, WorksOfflineInChromiumAndKeepsNamesAsText) {
  const Scratch scratch;
  put_file(scratch / "App.cs", "void Render()\r\n{\r\n\tDraw(<b>);\r\n}\r\n");
  put_file(scratch / "known.sonde", known_recording(scratch / "App.cs"));
  const harness::Setup no_browser{{"DISPLAY=", "WAYLAND_DISPLAY=", "BROWSER="}, scratch.path()};
  EXPECT_EQ(must_run({kSonde, "view", "known.sonde"}, no_browser).out, scratch / "known.html\n");
  EXPECT_EQ(must_run({kSonde, "view", "known.sonde"}, no_browser).out, scratch / "known-2.html\n");
  must_run({kSonde, "export", "known.sonde", "--thread", "9", "-o", "half.pprof"}, no_browser);
  must_run({kSonde, "diff", "known.sonde", "half.pprof", "-o", "diff.html"}, no_browser);
  must_run({kNode, kBrowser + "viewer.mjs", scratch.path()});
}

TEST(Viewer, OpensTheBrowserAndEmbedsOnlySourceCode) {
  const Scratch scratch;
  put_file(scratch / "browser", "#!/bin/sh\necho \"$1\" > opened\n");
  fs::permissions(scratch / "browser", fs::perms::owner_all);
  const auto page_with = [&](const std::string& source, const Words& options) {
    put_file(scratch / source, "a\nb\nthe secret\n");
    put_file(scratch / "known.sonde", known_recording(scratch / source));
    must_run(Words{kSonde, "view", "known.sonde", "-o", "page.html"} + options,
             {{"BROWSER=" + scratch / "browser"}, scratch.path()});
    return must_run({"sh", "-c", R"(grep -o 'text/plain">[^<]*' page.html | cut -c13- | base64 -d | zcat)"},
                    {{}, scratch.path()})
        .out;
  };
  EXPECT_THAT(page_with("App.cs", {}), HasSubstr("the secret"));
  EXPECT_THAT(page_with("App.cs", {"--no-source"}), Not(HasSubstr("the secret")));
  EXPECT_THAT(page_with("id_rsa", {}), Not(HasSubstr("the secret")));
  EXPECT_TRUE(eventually([&] { return read_file(scratch / "opened") == scratch / "page.html\n"; }));
}

std::map<std::string, double> by_leaf(const std::string& collapsed) {
  std::map<std::string, double> weights;
  const Stacks stacks(collapsed, true);
  for (const auto& [stack, weight] : stacks.all())
    weights[stack.substr(stack.rfind(';', stack.size() - 2))] += weight;
  return weights;
}

std::string read_with_pprof(const std::string& file, const std::string& unit) {
  std::istringstream lines(
      must_run({"go", "tool", "pprof", "-top", "-nodefraction=0", "-unit=" + unit, file}).out);
  std::string collapsed;
  for (std::string line, name, ignored; std::getline(lines, line);) {
    std::istringstream row(line);
    if (double flat = 0; row >> flat >> ignored >> ignored >> ignored >> ignored >> ignored >> std::ws &&
                         flat != 0 && std::getline(row, name))
      collapsed += name.substr(0, std::min(name.find(" (inline)"), name.find(" (partial-inline)"))) + " " +
                   std::to_string(flat) + "\n";
  }
  return collapsed;
}

class Exports : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(As, Exports,
                         testing::Values("pprof", "speedscope", "cpuprofile", "ark", "firefox", "otlp"),
                         [](const auto& info) { return info.param; });

TEST_P(Exports, TheirOwnReadersAgreeWithOurTotals) {
  const Recorded recorded = run_recorded(scenario(10, "Waits.Healthy 400"), false, {"-e", "cpu,alloc"});
  const std::string& format = GetParam();
  const bool in_steps = format == "cpuprofile" || format == "ark";
  setenv("OTLP_PACKAGE", (kTools + "/otlp").c_str(), 1);
  for (const std::string event : {"cpu", "alloc"}) {
    const std::string file = *recorded.scratch / ("out." + format + (format == "ark" ? ".cpuprofile" : ""));
    if (in_steps && event == "alloc")
      return expect_refusal(run({kSonde, "export", recorded.path, "-e", event, "-o", file}),
                            "holds only time");
    recorded.read("export", {"-e", event, "-o", file});
    auto theirs =
        by_leaf(format == "pprof" ? read_with_pprof(file, event == "cpu" ? "us" : "B")
                                  : must_run({kNode, kBrowser + "other_readers.mjs", format, file}).out);
    const auto ours = by_leaf(recorded.read("export", {"-e", event, "--format", "collapsed", "-o", "-"}));
    const double total = recorded.stacks({"-e", event}).weight();
    ASSERT_GT(ours.size(), 2);
    // A cpuprofile has no weights, only equal steps.
    for (const auto& [name, weight] : ours)
      EXPECT_NEAR(theirs[name], weight, in_steps ? total / 1000 : 0.01) << name;
    EXPECT_EQ(theirs.size(), ours.size());
  }
}

TEST(Imports, ProfilesFromGoAndNodeAreRead) {
  const Scratch scratch;
  const harness::Setup there{{"GOCACHE=" + kTools + "/go-cache"}, scratch.path()};
  put_file(scratch / "hot.js",
           "function spin() { for (const end = Date.now() + 300; Date.now() < end;); }\nspin();\n");
  must_run({kNode, "--cpu-prof", "--cpu-prof-name=node.cpuprofile", "hot.js"}, there);
  EXPECT_NEAR(
      Stacks(must_run({kSonde, "export", "node.cpuprofile", "--format", "collapsed", "-o", "-"}, there).out,
             true)
          .weight(";spin (hot.js:1);"),
      290'000, 40'000);

  put_file(scratch / "hot.go", R"(package main
import ("os"; "runtime/pprof")
var sink int
func spin() { for i := 0; i < 1e9; i++ { sink += i } }
func main() { file, _ := os.Create("go.pb.gz"); pprof.StartCPUProfile(file); spin(); pprof.StopCPUProfile() })");
  must_run({"go", "run", "hot.go"}, there);
  const auto ours =
      by_leaf(must_run({kSonde, "export", "go.pb.gz", "--format", "collapsed", "-o", "-"}, there).out);
  EXPECT_GT(ours.at(";main.spin;"), 0);
  EXPECT_EQ(ours, by_leaf(read_with_pprof(scratch / "go.pb.gz", "us")));
  must_run({kSonde, "view", "go.pb.gz", "-o", "-"}, there);
}

TEST(Diff, TwoRunsPassAndAPlantedRegressionIsNamed) {
  const auto record = [](const std::string& milliseconds) {
    return run_recorded(scenario(10, "Splits.TwoMethods " + milliseconds), false);
  };
  const Recorded before = record("900 600");
  const Outcome same = run({kSonde, "diff", before.path, record("900 600").path, "--fail-above", "5%"});
  EXPECT_EQ(same.status, 0) << same.out << same.err;
  EXPECT_THAT(same.out, Not(ContainsRegex("(slower|faster) .*Splits")));

  const Recorded slower = record("900 760");
  const Outcome gate = run({kSonde, "diff", before.path, slower.path, "--fail-above", " 5 %", "--json"});
  EXPECT_EQ(gate.status, 3);
  EXPECT_THAT(gate.err, HasSubstr("Scenarios.Splits.Render(long) by +1"));
  rapidjson::Document json;
  ASSERT_FALSE(json.Parse(gate.out.c_str()).HasParseError());
  EXPECT_TRUE(json["failed"].GetBool());
  EXPECT_STREQ(json["changes"][0]["name"].GetString(), "Scenarios.Splits.Render(long)");
  EXPECT_EQ(run({kSonde, "diff", slower.path, before.path, "--fail-above", "5%"}).status, 0);
  expect_refusal(run({kSonde, "diff", before.path, slower.path, "--fail-above", "0.05"}), "not a percentage");
}

TEST(Json, EveryViewOfAReportHasIt) {
  const Scratch scratch;
  put_file(scratch / "known.sonde", known_recording("App.cs"));
  const std::vector<std::pair<Words, std::string>> views = {
      {{}, R"("methods":[{"self":1000000,"total":1000000,"method":"App.Parse)"},
      {{"--tree"}, R"({"depth":1,"self":0,"total":2000000)"},
      {{"--callers", "Parse"}, R"("depth":2,"self":0,"total":1000000)"},
      {{"--source", "Render"}, R"("file":"App.cs","line":3)"},
      {{"--event", "exception"}, R"("count":5000,"type":"App.Page")"},
      {{"--gc"}, R"("start":500,"pause":900)"},
      {{"--threads"}, R"(onerror=\"alert)"},
      {{"--leaks"}, R"("growth":12000000)"}};
  for (const auto& [options, expected] : views) {
    const std::string text =
        must_run(Words{kSonde, "report", scratch / "known.sonde", "--json"} + options).out;
    EXPECT_FALSE(rapidjson::Document().Parse(text.c_str()).HasParseError()) << text;
    EXPECT_THAT(text, HasSubstr(expected));
  }
}

// A command on a terminal of its own.
class OnTerminal {
 public:
  OnTerminal(const Words& command, const Words& environment) {
    int ends[2];
    const winsize size{24, 100};
    if (openpty(&ends[0], &ends[1], nullptr, nullptr, &size) != 0) throw std::runtime_error("no terminal");
    keyboard_ = Descriptor(ends[0]);
    line_ = Descriptor(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    const auto redirect = [&] {
      for (const int fd : {0, 1, 2}) dup2(ends[1], fd);
    };
    child.emplace(Words{"setsid", "--ctty", "--wait"} + command,
                  Setup{Words{"TERM=xterm", "NO_COLOR="} + environment, {}, redirect});
  }
  const std::string& shown() {
    char block[4096];
    for (ssize_t size = 0; (size = read(keyboard_.get(), block, sizeof block)) > 0;)
      shown_.append(block, size);
    return shown_;
  }
  bool shows(const std::string& text) {
    return eventually([&] { return shown().find(text) != std::string::npos; });
  }
  void type(std::string_view keys) { write_all(keyboard_.get(), keys); }
  bool echoes() const {
    termios modes{};
    return tcgetattr(line_.get(), &modes) == 0 && (modes.c_lflag & ECHO) != 0;
  }

  std::optional<Child> child;

 private:
  Descriptor keyboard_;
  Descriptor line_;
  std::string shown_;
};

TEST(Top, ShowsTheHottestAndRestoresTheTerminal) {
  Child program(scenario(10, "Hazards.Busy 10"), {{"WAIT_FOR_ATTACH=1"}});
  program.await_text("ready\n");
  const Words top{kSonde, "top", "--pid", std::to_string(program.pid())};
  for (const char* key : {"q", "\x03"}) {
    OnTerminal terminal(top, {});
    EXPECT_TRUE(terminal.shows("Scenarios.Work.Loop(long)")) << terminal.shown();
    EXPECT_THAT(terminal.shown(),
                ContainsRegex("CPU [0-9.]+% of a core, allocating .*/s, GC [0-9.]+%(.|\n)*repeater"));
    EXPECT_FALSE(terminal.echoes());
    terminal.type(key);
    EXPECT_EQ(terminal.child->wait().status, 0);
    EXPECT_TRUE(terminal.echoes());
    EXPECT_THAT(terminal.shown(), testing::EndsWith("\x1B[?25h\x1B[?1049l"));
  }
  EXPECT_THAT(must_run(top + Words{"--duration", "1.2s"}).out,
              testing::AllOf(HasSubstr("Work.Loop"), Not(HasSubstr("\x1B"))));
}

TEST(Record, ShowsProgressOnlyOnALivelyTerminal) {
  Child program(scenario(10, "Hazards.Busy 10"), {{"WAIT_FOR_ATTACH=1"}});
  program.await_text("ready\n");
  const Recorded recorded;
  for (const bool plain : {false, true}) {
    OnTerminal terminal(
        {kSonde, "record", "-o", recorded.path, "--duration", "0.9s", "--pid", std::to_string(program.pid())},
        {plain ? "NO_COLOR=1" : "NO_COLOR="});
    EXPECT_TRUE(terminal.shows("Saved "));
    EXPECT_EQ(terminal.shown().find("Recording, ") == std::string::npos, plain);
    EXPECT_EQ(terminal.shown().find('\x1B') == std::string::npos, plain);
  }
}

}  // namespace
}  // namespace sonde::harness
