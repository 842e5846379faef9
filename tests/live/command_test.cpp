// The command's contract: its outputs, its statuses, its files and its errors.

#include <csignal>
#include <regex>
#include <sstream>

#include "binary/files.h"
#include "live/live.h"

namespace sonde::harness {
namespace {

const std::string kStored = kSources + "/tests/recordings/v1-primes.sonde";

TEST(Record, LeavesInputOutputAndStatusAlone) {
  const Scratch folder;
  Child sonde(Words{kSonde, "record", "--"} + scenario(10, "Hazards.Echo 42"), {.folder = folder.path()});
  sonde.send("one\ntwo\n");
  const Outcome outcome = sonde.wait();
  EXPECT_EQ(outcome.status, 42);
  EXPECT_EQ(outcome.out, "one\ntwo\n");
  EXPECT_THAT(outcome.err,
              testing::AllOf(testing::StartsWith("to stderr\n"), HasSubstr("Saved Scenarios.sonde")));
}

TEST(Record, OverwritesOnlyANameThatWasGiven) {
  const Scratch folder;
  put_file(folder / "Scenarios.sonde", "precious");
  must_run(Words{kSonde, "record", "--"} + scenario(10, "Hazards.Echo 0"), {.folder = folder.path()});
  EXPECT_EQ(read_file(folder / "Scenarios.sonde"), "precious");
  must_run({kSonde, "info", folder / "Scenarios-2.sonde"});

  run({kSonde, "record", "-o", folder / "Scenarios.sonde", "--", "no-such-command"});
  EXPECT_EQ(read_file(folder / "Scenarios.sonde"), "precious");
  must_run(Words{kSonde, "record", "-o", folder / "Scenarios.sonde", "--"} + scenario(10, "Hazards.Echo 0"));
  must_run({kSonde, "info", folder / "Scenarios.sonde"});
}

TEST(Record, PassesOnASignalAndKeepsTheRecording) {
  const Recorded recorded;
  Child sonde(Words{kSonde, "record", "-o", recorded.path, "--"} + scenario(10, "Hazards.Busy 60000"),
              {{"TMPDIR=" + recorded.scratch->path().string()}});
  ASSERT_TRUE(eventually([&] { return fs::exists(recorded.path) && fs::file_size(recorded.path) > 400; }));
  sonde.signal(SIGTERM);
  EXPECT_EQ(sonde.wait().status, 128 + SIGTERM);
  EXPECT_GT(recorded.stacks().weight(), 0);
}

TEST(Record, ADurationEndsTheRecordingButNotTheProgram) {
  const Recorded recorded =
      run_recorded(scenario(10, "Splits.Inlined 2000"), false, {"--duration", " 0.5 S", "-e", " CPU, "});
  EXPECT_EQ(recorded.program.out, "done\n");
  EXPECT_LT(recorded.stacks().weight(), 900'000);
}

TEST(Record, BadInputGetsOneSentence) {
  const Scratch folder;
  const auto sonde = [&](const Words& words) {
    return run(Words{kSonde} + words, {.folder = folder.path()});
  };
  const Outcome missing = sonde({"record", "--", "no-such-command"});
  expect_refusal(missing, "cannot find the command \"no-such-command\"");
  EXPECT_EQ(missing.status, 127);
  expect_refusal(sonde({"record"}), "give either a command or a pid");
  expect_refusal(sonde({"record", "--", "app.dll"}), "put `dotnet app.dll`");
  expect_refusal(sonde({"record", "--", "true"}), "no .NET 8 or later");
  expect_refusal(sonde({"record", "--rate", "1k", "--", "true"}), "\"1k\" is not a whole number");
  expect_refusal(sonde({"record", "--duration", "soon", "--", "true"}), "\"soon\" is not a duration");
  expect_refusal(sonde({"record", "-e", "cpu,smell", "--", "true"}), "no event \"smell\"");
  for (const char* output : {"/no/such/folder/a.sonde", "/dev/full", "."}) {
    expect_refusal(sonde({"record", "-o", output, "--", "touch", "ran"}), "cannot write");
  }
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(Reading, BadInputGetsOneSentence) {
  const Scratch folder;
  expect_refusal(run({kSonde, "report", folder.path()}), "holds no .sonde files");
  expect_refusal(run({kSonde, "report", folder / "none"}), "No such file");
  for (const char* contents : {"", "hello, this is some text"}) {
    put_file(folder / "text", contents);
    expect_refusal(run({kSonde, "info", folder / "text"}), "is not a Sonde recording");
  }
  std::string newer = read_file(kStored).value();
  newer[8] = 2;
  put_file(folder / "newer", newer);
  expect_refusal(run({kSonde, "report", folder / "newer"}), "open it with a newer Sonde");
  expect_refusal(run({kSonde, "report", kStored, "--callers", "Nope\x1b[31m"}),
                 "no sampled method matches \"Nope\uFFFD[31m\"");
  expect_refusal(run({kSonde, "report", kStored, "--event", "alloc"}), "has no alloc events");
  expect_refusal(run({kSonde, "export", kStored, "--format", "svg", "-o", "-"}),
                 "choose one of collapsed, pprof");
  fs::copy(kStored, folder / "own");
  expect_refusal(run({kSonde, "export", folder / "own", "--format", "collapsed", "-o", folder / "own"}),
                 "the recording itself");
}

TEST(Reading, AFolderIsAllOfItsRecordings) {
  Recorded one;
  one.path = kStored;
  Recorded two;
  two.path = two.scratch->path();
  for (const char* name : {"a.sonde", "B.SONDE"}) fs::copy(kStored, *two.scratch / name);
  EXPECT_EQ(two.stacks().weight(), 2 * one.stacks().weight());
}

TEST(Reading, SourceIsFoundUnderAnotherRootHoweverItWasSaved) {
  const auto source = [](const std::string& root) {
    const std::string text =
        must_run({kSonde, "report", kStored, "--source", " isprime ", "--source-root", root}).out;
    return text.substr(text.find("   self"));
  };
  const Scratch plain;
  const Scratch windows;
  std::string lines;
  std::string windows_lines = "\xEF\xBB\xBF";
  for (int line = 1; line <= 40; ++line) {
    lines += "    line " + std::to_string(line) + "\n";
    windows_lines += "\tline " + std::to_string(line) + "\r\n";
  }
  put_file(plain / "Primes.cs", lines);
  put_file(windows / "Primes.cs", windows_lines);
  EXPECT_THAT(source(plain.path()), ContainsRegex("% +20 +line 20\n"));
  EXPECT_EQ(source(windows.path()), source(plain.path()));
  std::ranges::replace(lines, '\n', '\r');
  put_file(windows / "Primes.cs", lines);
  EXPECT_EQ(source(windows.path()), source(plain.path()));
}

TEST(Export, FlameGraphReadsEveryLine) {
  const Recorded recorded = run_recorded(scenario(10, "Names.All"), false);
  const std::string collapsed = *recorded.scratch / "stacks.txt";
  recorded.read("export", {"--format", "collapsed", "--by", "thread", "-o", collapsed});
  const Outcome svg = must_run({"perl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl", collapsed});
  EXPECT_THAT(svg.err, Not(HasSubstr("gnored")));
  EXPECT_EQ(number_after(svg.out, "<title>all ("), recorded.stacks().weight());
}

// The last word of each line that a tool prints.
std::set<std::string> last_words(const Words& command, const std::string& containing) {
  std::set<std::string> words;
  std::istringstream lines(must_run(command).out);
  for (std::string line; std::getline(lines, line);) {
    if (line.find(containing) != std::string::npos) words.insert(line.substr(line.rfind(' ') + 1));
  }
  return words;
}

TEST(Binaries, TheAgentNeedsOnlyGlibcAndExportsOnlyItsInterface) {
  const std::string agent = SONDE_BUILD "/lib/libsonde.so";
  EXPECT_THAT(last_words({"objdump", "-p", agent}, "NEEDED"),
              testing::AllOf(testing::Contains("libc.so.6"),
                             testing::IsSubsetOf({"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"})));
  std::set<std::string> declared = {"DllGetClassObject", "mono_profiler_init_sonde",
                                    "napi_register_module_v1"};
  const std::string header = read_file(kSources + "/include/sonde.h").value();
  const std::regex function(R"(SONDE_API [^(\n]* (sonde_\w+)\()");
  for (std::sregex_iterator match(header.begin(), header.end(), function), end; match != end; ++match)
    declared.insert((*match)[1]);
  EXPECT_EQ(last_words({"nm", "-D", "--defined-only", agent}, " "), declared);
}

TEST(Binaries, HandlerCodeCallsOnlySignalSafeFunctions) {
  std::set<std::string> used = last_words({"nm", "-u", SONDE_BUILD "/libsonde_sampling.a"}, " U ");
  std::erase_if(used, [](const std::string& symbol) { return symbol.starts_with("_ZN5sonde8sampling"); });
  EXPECT_THAT(used, testing::AllOf(
                        testing::Contains("clock_gettime"),
                        testing::IsSubsetOf({"clock_gettime", "memcpy", "memset", "_GLOBAL_OFFSET_TABLE_"})));
}

}  // namespace
}  // namespace sonde::harness
