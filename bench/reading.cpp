// How fast recordings are read: by `sonde report` beside its peers, and by the viewer.

#include <fmt/core.h>

#include <random>

#include "bench.h"
#include "recording/codec.h"
#include "recording/file.h"

namespace sonde::bench {
namespace {

// A service of 20,000 methods and 200,000 stacks about 30 deep, a few of them hot, sampled on 64 threads.
void write_synthetic(const std::string& path, size_t sample_count) {
  using namespace record;
  constexpr Id kFunctions = 20'000;
  constexpr Id kStacks = 200'000;
  constexpr size_t kBatch = 1600;
  std::mt19937_64 random(1);
  std::string file = file_header();
  std::string records;
  const auto add = [&](const Record& record) {
    encode(record, records);
    if (records.size() > (128 << 10)) append_stored_chunk(1, std::exchange(records, {}), file);
  };
  add(Process{
      .pid = 1, .name = "service", .start_time = 1, .rate = 250, .events = 1, .inlining_known = true});
  add(Module{1, ModuleKind::managed, "Service"});
  for (Id id = 1; id <= 64; ++id) add(Thread{id, id, "worker"});
  for (Id id = 1; id <= kFunctions; ++id) {
    add(Function{id, 1,
                 fmt::format("Service.Area{}.Handler{}.Process{}(string, int)", id % 40, id % 900, id)});
    add(Location{id, {{id}}, Tier::tier1});
  }
  std::vector<StackNode> nodes;
  for (Id id = 1; id <= kStacks; ++id)
    nodes.push_back({id == 1 ? 0 : static_cast<Id>(1 + random() % std::max<Id>(id * 2 / 3, 1)),
                     static_cast<Id>(1 + random() % kFunctions)});
  in_parts(nodes, [&](size_t first, auto part) {
    add(record::Stacks{static_cast<Id>(first + 1), std::move(part)});
  });
  std::uniform_real_distribution<double> uniform;
  for (size_t done = 0; done < sample_count; done += kBatch) {
    Samples batch{Event::cpu, done * 62};
    for (size_t i = 0; i < kBatch; ++i)
      batch.samples.push_back({random() % 125, static_cast<Id>(1 + random() % 64),
                               kStacks - static_cast<Id>(std::pow(uniform(random), 4) * (kStacks - 1)),
                               3990 + random() % 21});
    add(batch);
  }
  add(Progress{.time = sample_count * 62, .finished = true});
  append_stored_chunk(1, records, file);
  put_file(path, file);
}

// Interleaved.
void time_commands(const std::string& title, const Profilers& commands) {
  std::map<std::string, std::array<Series, 2>> figures;
  for (int round = 0; round < 5; ++round) {
    for (const Profiler& command : rotated(commands, round)) {
      const Outcome outcome = must_run(command.options);
      figures[command.name][0].values.push_back(outcome.seconds);
      figures[command.name][1].values.push_back(static_cast<double>(outcome.peak_kilobytes) / 1000);
    }
  }
  for (const auto& [name, series] : figures)
    fmt::print("{}, {}: {:.3f} s, {:.0f} MB\n", title, name, series[0].median(), series[1].median());
}

// Once each, which is enough to show one that grows faster than its input.
void time_verbs(const Scratch& scratch) {
  const std::string recording = scratch / "verbs.sonde";
  std::vector<Words> verbs{{"info"}, {"report", "--tree"}, {"report", "--by", "thread"}, {"diff", recording}};
  for (const char* format :
       {"collapsed", "pprof", "speedscope", "cpuprofile", "ark", "firefox", "otlp", "html"})
    verbs.push_back({"export", "--format", format, "-o", scratch / "exported"});
  for (const size_t millions : {1, 10}) {
    write_synthetic(recording, millions * 1'000'000);
    for (const Words& verb : verbs) {
      const Outcome outcome = must_run(Words{kSonde} + verb + Words{recording});
      fmt::print("verbs, {} million samples: {} {}: {:.2f} s, {} MB\n", millions, verb[0],
                 verb.size() > 2 ? verb[2] : "", outcome.seconds, outcome.peak_kilobytes / 1000);
    }
  }
}

}  // namespace

void reading(const Wanted& wanted) {
  const Scratch scratch;
  const std::string recording = scratch / "run.sonde";
  const std::string pprof = scratch / "run.pprof";
  const Profiler report{"sonde report", {kSonde, "report", recording}};
  const Profilers beside_pprof{report,
                               {"sonde report, of the pprof file", {kSonde, "report", pprof}},
                               {"pprof -top", {"go", "tool", "pprof", "-top", pprof}}};
  for (const size_t millions : {1, 10, 20}) {
    if (!wanted("report")) break;
    write_synthetic(recording, millions * 1'000'000);
    if (millions == 1) must_run({kSonde, "export", recording, "-o", pprof});
    time_commands(fmt::format("report of {} million samples", millions),
                  millions == 1 ? beside_pprof : Profilers{report});
  }
  if (wanted("report")) {
    must_run(kCpuProfilers[1].launching(compile_library(scratch), recording));
    must_run(kCpuProfilers[2].launching(compile_library(scratch), scratch / "run.nettrace"));
    must_run({kSonde, "export", recording, "-o", pprof});
    Profilers all = beside_pprof;
    all.push_back({"dotnet-trace report", {kTrace, "report", scratch / "run.nettrace", "topN"}});
    time_commands("report of Roslyn at 1 kHz", all);
  }
  if (wanted("verbs")) time_verbs(scratch);
  if (wanted("viewer")) {
    write_synthetic(recording, 1'000'000);
    const double seconds = must_run({kSonde, "export", recording, "-o", scratch / "run.html"}).seconds;
    fmt::print("viewer: a page of 1 million samples is {:.1f} MB, is written in {:.2f} s, {}",
               static_cast<double>(fs::file_size(scratch / "run.html")) / 1e6, seconds,
               must_run({kNode, kSources + "/bench/viewer.mjs", scratch / "run.html"}).out);
  }
}

}  // namespace sonde::bench
