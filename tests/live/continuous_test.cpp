// Continuous mode, with `sonde` and without, and the servers that it talks to.

#include <fmt/chrono.h>

#include <protozero/pbf_reader.hpp>

#include "binary/files.h"
#include "binary/text.h"
#include "live/live.h"
#include "periods/period_name.h"
#include "profile/load.h"

namespace sonde::harness {
namespace {

struct Periods : Recorded {
  Periods() { path = *scratch / "deep/periods"; }

  std::vector<std::string> files() const {
    std::vector<std::string> paths;
    for (const PeriodName& name : periods_in(path)) paths.push_back(path + "/" + name.text());
    return paths;
  }
  long unsent() const {
    return std::ranges::count_if(files(),
                                 [](const std::string& file) { return fs::exists(file + kUnsentSuffix); });
  }
  Words recording(const Words& options) const {
    return Words{kSonde, "record", "--continuous", path, "--rotate", "1s"} + options;
  }
};

TEST(Continuous, EachPeriodStandsAloneAndTogetherTheyHoldEveryEventOnce) {
  const Periods periods;
  const Outcome program = must_run(periods.recording({"-e", "all", "--"}) + scenario(10, "Waits.Paced 3000"));
  ASSERT_GE(periods.files().size(), 3);
  double thrown = 0;
  for (const std::string& file : periods.files()) {
    Recorded one;
    fs::copy(file, one.path);
    thrown += one.stacks({"-e", "exception"}).weight("Waits.Paced;");
    EXPECT_EQ(one.stacks({"-e", "wall"}).weight("[unknown]"), 0);
    EXPECT_THAT(one.read("info"), testing::AllOf(HasSubstr("100 Hz asked"), Not(HasSubstr("note:"))));
  }
  EXPECT_EQ(thrown, number_after(program.out, "thrown"));
  EXPECT_EQ(periods.stacks({"-e", "exception"}).weight("Waits.Paced;"), thrown);
  EXPECT_NEAR(periods.stacks({"-e", "wall"}).weight("Waits.Paced;"), 3e6, 0.1e6);
  EXPECT_THAT(periods.read("report"), testing::StartsWith("Scenarios.dll (pid "));

  const auto second = static_cast<time_t>(periods_in(periods.path)[1].start);
  const Stacks typed = periods.stacks({"-e", "wall", "--at", fmt::format("{:%FT%T}Z", fmt::gmtime(second))});
  EXPECT_NEAR(typed.weight("Waits.Paced;"), 1e6, 0.1e6);
  const Outcome local = must_run({kSonde, "export", periods.path, "-e", "wall", "--format", "collapsed", "-o",
                                  "-", "--at", fmt::format("{:%T}", fmt::gmtime(second + 7200))},
                                 {{"TZ=XYZ-2"}});
  EXPECT_EQ(Stacks(local.out).weight(), typed.weight());
  expect_refusal(run({kSonde, "report", periods.path, "--at", "2001-02-03 04:05"}),
                 "nothing was recorded then");
}

TEST(Continuous, AnAttachDeletesOnlyItsOwnOldFiles) {
  const Periods periods;
  fs::create_directories(periods.path);
  const std::string recording = read_file(kSources + "/tests/recordings/v1-primes.sonde").value();
  const auto old = [&](uint32_t writer) {
    return periods.path + "/" + PeriodName{1'000'000'000, 60, writer}.text();
  };
  const std::string large = periods.path + "/" + PeriodName{time(nullptr) - 5, 1, 9}.text();
  put_file(large, recording + std::string(2'000'000, 'x'));
  put_file(old(1), recording);
  put_file(old(2), "not a recording");
  put_file(periods.path + "/kept.sonde", recording);
  put_file(old(3) + ".bak", recording);
  fs::create_symlink("kept.sonde", old(4));
  Child program(scenario(10, "Hazards.Busy 10"), {{"WAIT_FOR_ATTACH=1"}});
  program.await_text("ready\n");
  EXPECT_THAT(must_run(periods.recording({"--keep", "1h", "--max-size", "1 mb", "--duration", "1.2s", "--pid",
                                          std::to_string(program.pid())}))
                  .err,
              HasSubstr("Saved "));
  for (const std::string& gone : {old(1), large}) EXPECT_FALSE(fs::exists(gone)) << gone;
  for (const std::string& kept : {old(2), old(3) + ".bak", old(4), periods.path + "/kept.sonde"})
    EXPECT_TRUE(fs::exists(kept)) << kept;
  EXPECT_EQ(program.wait().status, 0);
}

TEST(Continuous, TheProgramOutlivesAFolderThatCannotBeWritten) {
  const Periods periods;
  Child sonde(periods.recording({"--"}) + node_scenario(24, "split 3500"));
  ASSERT_TRUE(eventually([&] { return !periods.files().empty(); }));
  fs::remove_all(periods.path);
  put_file(periods.path, "");
  ASSERT_TRUE(eventually([&] { return sonde.err().find("cannot write") != std::string::npos; }));
  fs::remove(periods.path);
  EXPECT_EQ(sonde.wait().out, "done\n");
  EXPECT_GT(periods.stacks().percent(";spin "), 80);
}

TEST(Continuous, AsAContainersFirstProcessItReapsAndForwards) {
  const Periods periods;
  const std::string script = R"js(
    require("child_process").execSync("(true &)");
    process.on("SIGWINCH", () => console.log("zombies", require("child_process").execSync("grep -l '^State:.Z' /proc/*/status | wc -l").toString()));
    process.on("SIGTERM", () => process.exit(9));
    setTimeout(() => console.log("parent", process.ppid), 200);
    setTimeout(() => {}, 60000);)js";
  Child container(Words{"unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"} +
                  periods.recording({"--", kNode, "-e", script}));
  container.await_text("parent 1\n");
  const pid_t first = descendant(container.pid(), "sonde");
  kill(first, SIGWINCH);
  container.await_text("zombies ");
  kill(first, SIGTERM);
  const Outcome outcome = container.wait();
  EXPECT_THAT(outcome.out, HasSubstr("zombies 0\n"));
  EXPECT_EQ(outcome.status, 9);
  EXPECT_THAT(periods.read("info"), HasSubstr("Node.js"));
}

TEST(Continuous, TheAgentRecordsEachRuntimeByItself) {
  const Periods periods;
  const auto alone = [&](const Words& command, const std::string& more = "") {
    return must_run(
        Words{"sh", "-c",
              R"sh(eval "$("$0" env --continuous "$1" --rotate 1s -e cpu,exception)"; shift; )sh" + more +
                  R"( exec "$@")",
              kSonde, periods.path} +
        command);
  };
  const Outcome dotnet = alone(scenario(8, "Waits.Paced 1500"));
  EXPECT_EQ(dotnet.err, "");
  alone(mono_scenario("6.8", "OnMono.Split 300 20"));
  alone(node_scenario(22, "split 300"));
  EXPECT_EQ(periods.stacks({"-e", "exception"}).weight("Waits.Paced;"), number_after(dotnet.out, "thrown"));
  const Stacks stacks = periods.stacks();
  for (const char* part : {"OnMono.Heavy;", ";spin ", ";node::Start;", ";__libc_start_main;"})
    EXPECT_GT(stacks.weight(part), 50'000) << part;
  EXPECT_THAT(periods.read("report", {"-e", "exception", "--source", "Waits.Paced"}),
              HasSubstr("paced line"));
  EXPECT_THAT(periods.read("info"), Not(HasSubstr("abruptly")));
  const Outcome mistaken = alone(scenario(8, "Waits.Paced 1"), "SONDE_KEEP=soon");
  EXPECT_THAT(mistaken.err,
              testing::StartsWith("sonde: this process is not profiled: \"soon\" is not a duration"));
}

class Mock {
 public:
  explicit Mock(const std::string& plan, const Words& tls = {})
      : server_(Words{kNode, kSources + "/tests/browser/mock_server.mjs", bodies.path(), plan} + tls) {
    server_.await_text("port");
    url =
        fmt::format("http{}://127.0.0.1:{:.0f}", tls.empty() ? "" : "s", number_after(server_.out(), "port"));
  }
  std::string log() const { return server_.out(); }

  Scratch bodies;
  std::string url;

 private:
  Child server_;
};

const std::string kNoProxy = "no_proxy=*";

TEST(Push, OtlpLosesNothingThroughFailuresStallsAndThrottling) {
  const Periods periods;
  const Mock mock("429+2,stall,200,drop,200,503");
  Child sonde(
      periods.recording({"--push", "OTLP", "--label", "zone=a b", "--"}) + node_scenario(24, "split 2500"),
      {{kNoProxy, "OTEL_EXPORTER_OTLP_ENDPOINT=" + mock.url + "/base/", "OTEL_EXPORTER_OTLP_TIMEOUT=300",
        "OTEL_SERVICE_NAME=shop", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip",
        "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20hunter2"}});
  const Outcome first = sonde.wait();
  EXPECT_LT(first.seconds, 8);
  ASSERT_GT(periods.unsent(), 0) << mock.log();
  // A later run sends the rest.
  Child later(periods.recording({"--push", mock.url + "/base/v1development/profiles", "--", kNode, "-e",
                                 "process.stdin.resume()"}),
              {{kNoProxy}});
  const std::vector<std::string> files = periods.files();
  ASSERT_TRUE(eventually([&] { return fs::exists(mock.bodies / std::to_string(files.size())); }))
      << mock.log();
  later.wait();
  for (size_t i = 0; i < files.size(); ++i) {
    EXPECT_TRUE(read_file(mock.bodies / std::to_string(i + 1)) ==
                must_run({kSonde, "export", files[i], "--format", "otlp", "-o", "-"}).out)
        << i;
    EXPECT_THAT(must_run({"sh", "-c", "tail -c +37 \"$0\" | zstd -dcf", files[i]}).out,
                testing::AllOf(HasSubstr("shop"), Not(HasSubstr("hunter2"))));
  }
  EXPECT_GE(number_after(mock.log(), "stall at") - number_after(mock.log(), "429+2 at"), 2000);
  EXPECT_THAT(mock.log(), testing::AllOf(HasSubstr(" /base/v1development/profiles "),
                                         HasSubstr("Bearer hunter2"), HasSubstr("application/x-protobuf")));
  EXPECT_THAT(first.err, testing::AllOf(HasSubstr("HTTP 429"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(
      must_run({kNode, kSources + "/tests/browser/other_readers.mjs", "otlp_resources", mock.bodies / "1"},
               {{"OTLP_PACKAGE=" + kTools + "/otlp"}})
          .out,
      testing::AllOf(HasSubstr("service.name=\"shop\""), HasSubstr("zone=\"a b\"")));
}

TEST(Push, PyroscopeGetsPprofOverTlsAndTheProgramGetsNoSecret) {
  const Periods periods;
  const std::string certificate = *periods.scratch / "certificate";
  must_run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
            "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout",
            certificate + ".key"});
  const Mock mock("", {certificate, certificate + ".key"});
  const Words command = Words{kSonde,      "record",    "--continuous", periods.path,
                              "-e",        "cpu,alloc", "--push",       mock.url,
                              "--service", "shop",      "--label",      "k8s.pod=a",
                              "--",        "sh",        "-c",           "env; exec \"$@\"",
                              "-"} +
                        scenario(10, "Waits.Healthy 200");
  const Outcome untrusted = must_run(command, {{kNoProxy}});
  EXPECT_THAT(untrusted.err, testing::AllOf(HasSubstr("certificate"), HasSubstr("yet to be sent")));
  EXPECT_THAT(mock.log(), Not(HasSubstr(" at ")));
  const Outcome trusted = must_run(
      command, {{kNoProxy, "SSL_CERT_FILE=" + certificate, "SONDE_PUSH_HEADERS=X-Scope-OrgID=hunter2"}});
  EXPECT_THAT(trusted.out + trusted.err, Not(HasSubstr("hunter2")));
  EXPECT_EQ(periods.unsent(), 0);
  EXPECT_THAT(mock.log(),
              testing::AllOf(HasSubstr(" /push.v1.PusherService/Push "),
                             HasSubstr("\"x-scope-orgid\":\"hunter2\""), HasSubstr("application/proto\"")));

  const std::string fields = must_run({"sh", "-c", "protoc --decode_raw <\"$0\"", mock.bodies / "1"}).out;
  for (const char* pair : {"\"__name__\"\n    2: \"process_cpu\"", "\"__name__\"\n    2: \"memory\"",
                           "\"service_name\"\n    2: \"shop\"", "\"k8s_pod\"\n    2: \"a\""})
    EXPECT_THAT(fields, HasSubstr(pair));
  const std::string body = read_file(mock.bodies / "1").value();
  protozero::pbf_reader part(body);
  for (const uint32_t field : {1, 2, 1}) {
    ASSERT_TRUE(part.next(field));
    part = part.get_message();
  }
  put_file(mock.bodies / "cpu.pprof", {part.data().data(), part.data().size()});
  std::vector<double> totals;
  for (const std::string& file : periods.files()) totals.push_back(Recorded{.path = file}.stacks().weight());
  EXPECT_THAT(totals,
              testing::Contains(number_after(must_run({"go", "tool", "pprof", "-top", "-nodefraction=0",
                                                       "-unit=us", mock.bodies / "cpu.pprof"})
                                                 .out,
                                             "accounting for ")));
}

TEST(Push, ARefusalIsNotRetriedAndNothingIsSentUnasked) {
  const Periods periods;
  const Mock mock("400");
  const Words program{"--", kNode, "-e", "0"};
  must_run(periods.recording(program), {{kNoProxy, "OTEL_EXPORTER_OTLP_ENDPOINT=" + mock.url}});
  EXPECT_THAT(mock.log(), Not(HasSubstr(" at ")));
  EXPECT_THAT(must_run(periods.recording(Words{"--push", mock.url} + program), {{kNoProxy}}).err,
              HasSubstr("with HTTP 400"));
  EXPECT_EQ(split(mock.log(), '\n').size(), 2);
  EXPECT_EQ(periods.unsent(), 0);
  const Outcome exposed = run(periods.recording(Words{"--push", "http://me:hunter2@127.0.0.1:1"} + program));
  expect_refusal(exposed, "SONDE_PUSH_HEADERS");
  EXPECT_THAT(exposed.err, Not(HasSubstr("hunter2")));
}

TEST(Metrics, PrometheusScrapesTheCountersOnLoopback) {
  const Recorded recorded;
  Child sonde(Words{kSonde, "record", "-o", recorded.path, "--metrics", "0", "--interval", "200ms", "--"} +
                  scenario(10, "Hazards.Busy 10"),
              {{"WAIT_FOR_ATTACH=1"}});
  sonde.await_text("ready\n");
  const int port = static_cast<int>(number_after(sonde.err(), "Serving counters at http://127.0.0.1:"));
  put_file(*recorded.scratch / "settings",
           fmt::format("scrape_configs: [{{job_name: sonde, scrape_interval: 500ms, static_configs: "
                       "[{{targets: ['127.0.0.1:{}']}}]}}]",
                       port));
  const Child prometheus({kTools + "/prometheus/usr/bin/prometheus", "--config.file=settings",
                          "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"},
                         {{kNoProxy}, recorded.scratch->path()});
  prometheus.await_text("Listening on");
  const std::string url = fmt::format("http://127.0.0.1:{:.0f}",
                                      number_after(prometheus.err(), "Listening on\" address=127.0.0.1:"));
  const auto answers = [&](const char* query) {
    return run({kTools + "/prometheus/usr/bin/promtool", "query", "instant", url, query}, {{kNoProxy}})
               .out.find("=>") != std::string::npos;
  };
  EXPECT_TRUE(eventually([&] { return answers("rate(process_user_cpu_seconds_total[5s]) > 0.1"); }))
      << prometheus.err();
  EXPECT_TRUE(eventually([&] { return answers("{__name__=~'dotnet_assembly.*'} > 3"); }));
  expect_refusal(run({kSonde, "record", "--metrics", std::to_string(port), "--", "true"}),
                 "cannot listen on");
  EXPECT_EQ(sonde.wait().status, 0);
}

}  // namespace
}  // namespace sonde::harness
