#pragma once

#include "harness/recorded.h"

namespace sonde::bench {

using namespace harness;

struct Profiler {
  std::string name;
  Words options;

  bool is_sonde() const { return name.starts_with("Sonde"); }
  bool is_continuous() const { return name.starts_with("Sonde, continuous"); }
  Words launching(const Words& command, const std::string& file) const;
  Words attaching(pid_t pid, const std::string& file) const;
  // "samples | rate | file size | error", as table cells. Only the busy workloads have a known split.
  std::string delivered(const std::string& file, bool has_known_split) const;
};
using Profilers = std::vector<Profiler>;

inline const Profilers kCpuProfilers{
    {"Sonde 250 Hz", {}}, {"Sonde 1 kHz", {"--rate", "1000"}}, {"dotnet-trace", {}}};
inline const std::string kTrace = kTools + "/peers/dotnet-trace";

// In an order that changes with the round, so that drift favours none.
Profilers rotated(Profilers profilers, int round);

struct Series {
  std::vector<double> values;
  double median() const;
  // "1.2% ± 0.3", with the standard error of the median.
  std::string as_percent() const;
};

inline const std::string kWorkloads = kPrograms + "/Workloads.dll";
inline const std::string kTableHead =
    "| workload | profiler | slowdown | extra CPU | extra memory | samples | rate | file | split error "
    "|\n|---|---|--:|--:|--:|--:|--:|--:|--:|\n";

inline const Words kOnOneCore{"taskset", "-c", "0"};

// By profiler, against none.
struct Overheads {
  std::map<std::string, Series> slowdown;
  std::map<std::string, Series> extra_cpu;
  std::map<std::string, Series> megabytes;  // of commands only
  Series pace;                              // pieces of work a second, or a command's seconds
};

struct Workload {
  std::string name;
  std::string arguments;
  Words prefix;
  bool has_twin = false;  // an unprofiled copy runs beside it, as the yardstick
};

Overheads measure_steady(const Workload& workload, const Profilers& profilers, int rounds);
// Each profiler's last recording is left in `scratch`, under its name.
Overheads measure_command(const Words& command, const Profilers& profilers, int rounds,
                          const Scratch& scratch);
double cpu_seconds(pid_t pid);

using Wanted = std::function<bool(const std::string& name)>;
void steady_workloads(int rounds, const Wanted& wanted);
void whole_commands(int rounds, const Wanted& wanted);
void single_figures(const Wanted& wanted);
void other_events(int rounds, const Wanted& wanted);
void api(int rounds, const Wanted& wanted);
void mono_and_counters(int rounds, const Wanted& wanted);
void node(int rounds, const Wanted& wanted);
void continuous(int rounds, const Wanted& wanted);
void reading(const Wanted& wanted);

// A workload that is running, and how much it has done.
class Running {
 public:
  explicit Running(const std::string& workload, const Words& prefix = {});
  pid_t pid() const { return program_->pid(); }
  double progress() const;
  void set_switch(bool on) const;
  // Pieces of work a second, over one window.
  double pace() const;

 private:
  Scratch scratch_;
  std::unique_ptr<Child> program_;
  std::unique_ptr<Child> load_;
};

// The C# compiler, on the 100,000 lines of dnlib.
Words compile_library(const Scratch& scratch);

}  // namespace sonde::bench
