// Attaching to a process that was started with no preparation.

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "binary/files.h"
#include "live/live.h"
#include "profile/load.h"

namespace sonde::harness {
namespace {

// A scenario that is at work until it is told to finish.
struct Running {
  explicit Running(const Words& command = scenario(10, "Hazards.Busy 10"), const Words& environment = {})
      : child(command, {Words{"WAIT_FOR_ATTACH=1", "TMPDIR=" + temporary.path().string()} + environment}) {
    child.await_text("ready\n");
    pid = descendant(child.pid(), "dotnet");
  }

  Outcome try_record(const Words& sonde = {kSonde}, const std::string& duration = "300ms") const {
    return run(sonde +
               Words{"record", "-o", recorded.path, "--duration", duration, "--pid", std::to_string(pid)});
  }
  void expect_recordable(const Words& sonde = {kSonde}) const {
    const Outcome outcome = try_record(sonde);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_GT(recorded.stacks().percent(";Work.Burn;Work.Loop;"), 50);
  }
  bool has_agent() const {
    return read_file("/proc/" + std::to_string(pid) + "/maps").value().find("libsonde") != std::string::npos;
  }
  Outcome finish() {
    Outcome outcome = child.wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, testing::EndsWith("done\n"));
    return outcome;
  }

  Scratch temporary;
  Child child;
  pid_t pid;
  Recorded recorded;
};

TEST(Attach, CtrlCEndsTheRecordingAndLeavesNoFiles) {
  Running target;
  const auto files = [&] { return std::distance(fs::directory_iterator(target.temporary.path()), {}); };
  const auto files_before = files();
  const auto sonde = attach(target.pid, target.recorded.path);
  std::this_thread::sleep_for(300ms);
  sonde->signal(SIGINT);
  const Outcome outcome = sonde->wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err,
              testing::AllOf(HasSubstr("Scenarios.Work.Loop(long)"), Not(HasSubstr("abruptly"))));
  EXPECT_EQ(files(), files_before);
  target.finish();
}

class Runtimes : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(On, Runtimes, testing::Values(8, 9, 10));

TEST_P(Runtimes, AHundredAttachesLeakNothing) {
  Running target(scenario(GetParam(), "Hazards.Busy 10"), {"DOTNET_TieredCompilation=0"});
  const PublicCopy copy;
  const Holdings before = Holdings::of(target.pid);
  Holdings warm{};
  Holdings halfway{};
  for (int round = 0; round < 100; ++round) {
    // Nothing that happens to the installed agent may reach the process.
    if (round == 50) put_file(copy.folder / "sonde/lib/libsonde.so", "replaced");
    const Outcome outcome = target.try_record({copy.sonde}, "50ms");
    ASSERT_THAT(outcome.err, HasSubstr("Scenarios.Work.Loop(long)")) << round;
    if (round == 10) warm = Holdings::of(target.pid);
    if (round == 55) halfway = Holdings::of(target.pid);
  }
  // The runtime starts one thread of its own when a profiler first attaches.
  EXPECT_TRUE(eventually([&] { return Holdings::of(target.pid).threads <= before.threads + 1; }));
  const Holdings after = Holdings::of(target.pid);
  EXPECT_EQ(after.timers, 0);
  EXPECT_EQ(after.descriptors, before.descriptors);
  EXPECT_LE(after.mappings, warm.mappings + 8);
  // The heap may take one step, when malloc opens another arena. A leak shows in both halves.
  EXPECT_LE(std::min(halfway.private_kilobytes - warm.private_kilobytes,
                     after.private_kilobytes - halfway.private_kilobytes),
            100);
  target.finish();
}

TEST_P(Runtimes, SessionsComeAndGoWhileCodeUnloadsAndFaults) {
  Running target(scenario(GetParam(), "Hazards.BusyAndUnloading 10"));
  for (int round = 0; round < 25; ++round)
    ASSERT_EQ(target.try_record({kSonde}, "60ms").status, 0) << target.child.err();
  target.finish();
}

// An unload waits a second for the writer, which then meets allocations of types that are gone.
TEST(Attach, AStalledWriterOutlivesUnloadedTypes) {
  const Running target(scenario(10, "Unloading.Plugins 100000"));
  const auto sonde = attach(target.pid, target.recorded.path, {"-e", "alloc"});
  target.child.send("\n");
  std::this_thread::sleep_for(700ms);
  pid_t writer = 0;
  for (const auto& task : fs::directory_iterator("/proc/" + std::to_string(target.pid) + "/task")) {
    if (read_file(task.path() / "comm") == "sonde\n") writer = std::stoi(task.path().filename());
  }
  ASSERT_NE(writer, 0);
  if (ptrace(PTRACE_SEIZE, writer, nullptr, nullptr) != 0) GTEST_SKIP() << "ptrace is denied here";
  ptrace(PTRACE_INTERRUPT, writer, nullptr, nullptr);
  waitpid(writer, nullptr, __WALL);
  std::this_thread::sleep_for(2400ms);
  ptrace(PTRACE_DETACH, writer, nullptr, nullptr);
  std::this_thread::sleep_for(500ms);
  sonde->signal(SIGINT);
  EXPECT_THAT(sonde->wait().err, Not(HasSubstr("abruptly")));
  EXPECT_TRUE(target.child.running()) << target.child.err();
}

TEST(Attach, FromTheHostIntoAContainer) {
  const PublicCopy copy;
  const Words unshare = Words{"unshare", "--pid", "--mount", "--net", "--fork", "--mount-proc"} +
                        (geteuid() == 0 ? Words{} : Words{"--map-root-user"});
  if (run(unshare + Words{"true"}).status != 0) GTEST_SKIP() << "namespaces cannot be made here";
  // Inside, the temporary folder is private and Sonde's files are covered over.
  const std::string script = R"(mount -t tmpfs none "$0" && export TMPDIR="$0" && exec "$@")";
  Running target(unshare + Words{"sh", "-c", script, copy.folder / "sonde"} + as_user("4242") +
                 copy.scenarios + Words{"Hazards.Busy", "10"});
  EXPECT_THAT(must_run({copy.sonde, "ps"}).out, HasSubstr(" " + std::to_string(target.pid) + " "));
  for (int round = 0; round < 2; ++round) target.expect_recordable({copy.sonde});
  EXPECT_THAT(target.recorded.read("report", {"--lines"}), HasSubstr("Work.cs:"));
  EXPECT_THAT(target.recorded.read("info"), HasSubstr("(pid 1)"));
  target.finish();
}

const Words kOtherProfiler{"CORECLR_ENABLE_PROFILING=1",
                           "CORECLR_PROFILER={11111111-2222-3333-4444-555555555555}",
                           "CORECLR_PROFILER_PATH=" + kPrograms + "/libother_profiler.so"};

TEST_P(Runtimes, BesideAnotherProfiler) {
  for (const bool attached : {false, true}) {
    const Recorded recorded =
        run_recorded(scenario(GetParam(), "Splits.Inlined 200"), attached, {}, {kOtherProfiler});
    EXPECT_GT(number_after(recorded.program.err, "other profiler saw"), 3);
    EXPECT_GT(recorded.stacks().weight(";Splits.Host;"), 150'000);
  }
}

TEST(Attach, BesideDotnetTraceAndDotnetCounters) {
  if (!fs::exists(kTools + "/peers/dotnet-counters"))
    GTEST_SKIP() << "dotnet-trace and dotnet-counters cannot be had from NuGet";
  Running target;
  const Scratch output;
  const harness::Setup setup{{"TMPDIR=" + target.temporary.path().string(),
                              "DOTNET_ROOT=" + fs::canonical(kSdk).parent_path().string()}};
  const Words collect{"collect", "-p", std::to_string(target.pid), "--duration", "00:00:00:04", "-o"};
  Child trace(Words{kTools + "/peers/dotnet-trace"} + collect + Words{output / "a.nettrace"}, setup);
  Child counters(Words{kTools + "/peers/dotnet-counters"} + collect + Words{output / "a.csv"}, setup);
  ASSERT_TRUE(eventually([&] { return fs::exists(output / "a.nettrace") && fs::exists(output / "a.csv"); }));
  for (int round = 0; round < 3; ++round)
    ASSERT_THAT(target.try_record().err, HasSubstr("Scenarios.Work.Loop(long)"));
  EXPECT_TRUE(eventually([&] { return !trace.running() && !counters.running(); }));
  EXPECT_THAT(must_run({kTools + "/peers/dotnet-trace", "report", output / "a.nettrace", "topN"}, setup).out,
              HasSubstr("Work.Loop"));
  EXPECT_THAT(read_file(output / "a.csv").value(), HasSubstr("System.Runtime"));
  target.finish();
}

TEST(Attach, RecordingsHoldNoEnvironmentOrArguments) {
  const Recorded recorded =
      run_recorded(Words{"env", "TOKEN=hunter2secret"} + scenario(10, "Splits.Inlined 100 987654321"), false);
  // Whatever its chunks hold, as an independent decompressor sees them.
  const std::string file = read_file(recorded.path).value();
  std::string plain;
  for (size_t at = 12; at < file.size(); at += 24 + read_at<uint32_t>(file, at + 8)) {
    put_file(*recorded.scratch / "chunk", file.substr(at + 24, read_at<uint32_t>(file, at + 8)));
    plain += must_run({"zstd", "-dcf", *recorded.scratch / "chunk"}).out;
  }
  EXPECT_THAT(plain, testing::AllOf(HasSubstr("Splits.Heavy"), Not(HasSubstr("hunter2")),
                                    Not(HasSubstr("987654321"))));
}

TEST(Attach, AStrangerCannotJoinARecording) {
  if (geteuid() != 0) GTEST_SKIP() << "acting as another user needs root";
  const PublicCopy copy;
  const Recorded recorded;
  Child sonde(
      {kSonde, "record", "-o", recorded.path, "--", "sh", "-c", "echo \"$SONDE_SESSION\"; read -r line"});
  sonde.await_text("\n");
  const Words settings{"SONDE_SESSION=" + sonde.out().substr(0, sonde.out().size() - 1),
                       "CORECLR_ENABLE_NOTIFICATION_PROFILERS=1",
                       "CORECLR_NOTIFICATION_PROFILERS=" +
                           copy.folder / "sonde/lib/libsonde.so={11111111-2222-3333-4444-555555555555};"};
  const Words program = copy.scenarios + Words{"Splits.Inlined", "100"};
  must_run(as_user("4242") + program, {settings});
  must_run(program, {settings});
  sonde.wait();
  EXPECT_EQ(load_profile(recorded.path).processes.size() - 1, 1);
}

TEST(Refusals, AWrongPid) {
  expect_refusal(run({kSonde, "record", "--pid", "4194305"}), "there is no process 4194305");
  const Child sleeper({"sleep", "30"});
  expect_refusal(run({kSonde, "record", "--pid", std::to_string(sleeper.pid())}),
                 "is not running .NET, Mono or Node.js");
}

TEST(Refusals, AnotherUsersProcess) {
  if (geteuid() != 0) GTEST_SKIP() << "acting as another user needs root";
  const PublicCopy copy;
  Running target;
  expect_refusal(target.try_record(as_user("4242") + Words{copy.sonde}), "belongs to another user");
  EXPECT_FALSE(target.has_agent());
  target.finish();
}

TEST(Refusals, DiagnosticsSwitchedOff) {
  Running target(scenario(10, "Hazards.Busy 10"), {"DOTNET_EnableDiagnostics=0"});
  expect_refusal(target.try_record(), "has diagnostics switched off");
  EXPECT_THAT(run({kSonde, "doctor", "--pid", std::to_string(target.pid)}).out,
              ContainsRegex("problem +process [0-9]+ has diagnostics"));
  EXPECT_THAT(run({kSonde, "ps"}).out, Not(HasSubstr(" " + std::to_string(target.pid) + " ")));
  target.finish();
}

TEST(Refusals, ATemporaryFolderTooLongForASocket) {
  const Scratch parent;
  const std::string folder = parent / std::string(120, 'x');
  fs::create_directory(folder);
  Running target(scenario(10, "Hazards.Busy 10"), {"TMPDIR=" + folder});
  expect_refusal(target.try_record(), "a TMPDIR that is short");
  target.finish();
}

// These two are told from what the process has mapped, so a file under the right name stands in.
TEST(Refusals, AnOldRuntimeOrAnotherLibc) {
  for (const auto& [file, message] : {std::pair{"Microsoft.NETCore.App/6.0.36/libold.so", "runs .NET 6.0.36"},
                                      {"ld-musl-x86_64.so.1", "musl"}}) {
    const Scratch folder;
    must_run({"install", "-D", kPrograms + "/libRed.so", folder / file});
    must_run({"install", "-D", kPrograms + "/libBlue.so", folder / "libcoreclr.so"});
    const Child process({"sh", "-c", "echo ready; read -r line"},
                        {{"LD_PRELOAD=" + folder / file + ":" + folder / "libcoreclr.so"}});
    process.await_text("ready");
    expect_refusal(run({kSonde, "record", "--pid", std::to_string(process.pid())}), message);
  }
}

TEST(Refusals, AnAgentThatCannotLoad) {
  const PublicCopy copy;
  put_file(copy.folder / "sonde/lib/libsonde.so", "not a library");
  Running target;
  expect_refusal(target.try_record({copy.sonde}), "cannot load the agent");
  target.expect_recordable();
  target.finish();
}

TEST(Refusals, ARecordingInProgress) {
  Running target;
  const Recorded first;
  const auto sonde = attach(target.pid, first.path);
  expect_refusal(target.try_record(), "is being recorded already");
  EXPECT_FALSE(fs::exists(target.recorded.path));
  std::this_thread::sleep_for(200ms);
  target.finish();
  EXPECT_THAT(sonde->wait().err, HasSubstr("Scenarios.Work.Loop(long)"));
}

TEST(Refusals, ASocketThatSomeoneReplacedWithALink) {
  Running target;
  Running decoy;
  const auto socket_of = [](const Running& running) {
    return *std::find_if(fs::directory_iterator(running.temporary.path()), {},
                         [](const auto& entry) { return entry.is_socket(); });
  };
  const fs::path socket = socket_of(target);
  fs::remove(socket);
  fs::create_symlink(socket_of(decoy), socket);
  expect_refusal(target.try_record(), "has taken over the diagnostics socket");
  EXPECT_FALSE(decoy.has_agent());
}

TEST(Doctor, PassesAHealthyProcessWithoutTouchingIt) {
  Running target;
  EXPECT_THAT(
      must_run({kSonde, "doctor", "--pid", std::to_string(target.pid)}).out,
      testing::AllOf(HasSubstr("its diagnostics socket answers"), HasSubstr("DOTNET_RichDebugInfo=1")));
  EXPECT_THAT(must_run({kSonde, "ps"}).out,
              ContainsRegex(std::to_string(target.pid) + " .* \\.NET 10\\.[0-9.]+ +Scenarios.dll"));
  EXPECT_FALSE(target.has_agent());
  EXPECT_EQ(run({kSonde, "doctor"}, {{"DOTNET_EnableDiagnostics=0"}}).status, 1);
  target.finish();
}

}  // namespace
}  // namespace sonde::harness
