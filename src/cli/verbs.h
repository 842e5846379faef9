#pragma once

// A function per verb. Each returns the exit status, or throws Error.

#include <sys/types.h>

#include <chrono>

#include "fleet/back_end.h"
#include "formats/counters.h"
#include "formats/formats.h"
#include "profile/filters.h"
#include "recording/session_request.h"

namespace sonde::cli {

struct Counting {
  std::string interval = "1s";
  std::vector<std::string> sources;

  void add_to(SessionRequest& request) const;
};

struct ContinuousOptions {
  std::string folder;
  std::string rotate = Rotation::kUsualPeriod;
  std::string keep = Rotation::kUsualKeep;
  std::string max_size = Rotation::kUsualMaxSize;
  std::string push;
  std::optional<BackEnd::Protocol> push_format;
  std::string service;
  std::vector<std::string> labels;

  Rotation rotation() const;
};

struct RecordOptions {
  ContinuousOptions continuous;
  std::string metrics;
  Counting counting;
  std::string output;
  std::string events = "cpu";
  uint32_t rate = 0;  // 0 for each event's default
  SamplerKind sampler = SamplerKind::signal;
  GcRanges gc_ranges = GcRanges::none;
  bool paused = false;
  std::string duration;
  pid_t pid = 0;
  std::vector<std::string> command;
};
SessionRequest request_for(const RecordOptions& options);
int record(const RecordOptions& options);

enum class EnvFormat : uint8_t { shell, dockerfile, plain };
struct EnvOptions {
  RecordOptions record;
  std::string agent;
  EnvFormat format = EnvFormat::shell;
};
int env(const EnvOptions& options);

struct HeapOptions {
  std::string output;
  pid_t pid = 0;
};
int heap(const HeapOptions& options);

// What every reading verb reads.
struct Input {
  std::string recording;
  Filters filters;

  Profile load() const;
};

enum class ReportKind : uint8_t { usual, tree, lines, gc, threads, leaks };

struct ReportOptions {
  Input input;
  Selection selection;
  bool full = false;
  ReportKind kind = ReportKind::usual;
  std::string callers;
  std::string source;
  std::string source_root = ".";
  size_t limit = 30;
  bool json = false;
};
// The head of each event's report.
std::string overview(const Profile& profile);
int report(const ReportOptions& options);

struct ExportOptions {
  Input input;
  WriteOptions write;
  std::string format;
  std::string output;
};
int export_recording(const ExportOptions& options);
int view(const ExportOptions& options);

struct DiffOptions {
  Input before;  // its filters are those of both
  std::string after;
  Selection selection;
  bool normalize = false;
  std::string fail_above;
  std::string output;
  size_t limit = 30;
  bool json = false;
};
int diff(const DiffOptions& options);

struct TopOptions {
  pid_t pid = 0;
  std::string duration;
};
int top(const TopOptions& options);

struct CountersOptions {
  Input input;
  pid_t pid = 0;
  Counting counting;
  std::string duration;
  std::vector<std::string> names;
  CounterFormat format = CounterFormat::table;
};
int counters(const CountersOptions& options);

int info(const Input& input);
int ps();
int doctor(pid_t pid);

// Microseconds, or 0 for no text, which means without end. Throws Error.
uint64_t duration_of(const std::string& text);
std::chrono::steady_clock::time_point deadline_after(uint64_t duration);

// To a file, or for "-" to standard output. Throws Error, also if that would overwrite one of `inputs`.
void write_output(const std::string& path, const std::vector<std::string>& inputs,
                  const std::function<std::string()>& make);
// Writes to standard output. Throws Error.
void print(std::string_view text);
// Sonde's own words go to standard error, where a failure to write them changes nothing.
void tell(std::string_view text);

}  // namespace sonde::cli
