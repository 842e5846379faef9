#pragma once

#include "harness/recorded.h"

namespace sonde::bench {

using namespace harness;

struct Profiler {
  std::string name;
  int rate = 0;  // of Sonde; 0 for dotnet-trace

  bool is_none() const { return name == "none"; }
  Words launching(const Words& command, const std::string& file) const;
  Words attaching(pid_t pid, const std::string& file) const;
  // "samples | rate | file size | error", as table cells. Only the busy workloads have a known split.
  std::string delivered(const std::string& file, bool has_known_split) const;
};

// In an order that rotates with the round, so that drift favours none.
std::vector<Profiler> profilers(int round);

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

using Wanted = std::function<bool(const std::string& name)>;
void steady_workloads(int rounds, const Wanted& wanted);
void whole_commands(int rounds, const Wanted& wanted);
void single_figures(const Wanted& wanted);

// A workload that is running, and how much it has done.
class Running {
 public:
  explicit Running(const std::string& workload, const Words& prefix = {});
  pid_t pid() const { return program_->pid(); }
  double progress() const;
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
