// `./dev bench [--rounds N] [NAME...]`: Sonde beside dotnet-trace. docs/performance.md explains the method.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench.h"
#include "terminal/units.h"

namespace sonde::bench {

Words Profiler::launching(const Words& command, const std::string& file) const {
  return (is_sonde() ? Words{kSonde, "record"} : Words{kTrace, "collect"}) + options +
         Words{"-o", file, "--"} + command;
}

Words Profiler::attaching(pid_t pid, const std::string& file) const {
  if (is_continuous())
    return Words{kSonde, "record", "--continuous", file, "-p", std::to_string(pid)} + options;
  return (is_sonde() ? Words{kSonde, "record"} : Words{kTrace, "collect"}) + options +
         Words{"-o", file, "-p", std::to_string(pid)};
}

std::string Profiler::delivered(const std::string& file, bool has_known_split) const {
  const std::string counts = must_run(!is_sonde() ? Words{kSdk, SONDE_TRACE_FOLDER "/CountSamples.dll", file}
                                                  : Words{kSonde, "info", file})
                                 .out;
  std::string error;
  if (has_known_split) {
    // Both tools print a method's total share in the first column after, or before, its name.
    const std::string top =
        must_run(!is_sonde() ? Words{kTrace, "report", file, "topN", "-n", "50", "--inclusive"}
                             : Words{kSonde, "report", file})
            .out;
    const auto share = [&](const std::string& method) {
      const size_t at = top.find("Workloads." + method + "(");
      if (at == std::string::npos) return 0.0;
      return !is_sonde() ? number_after(top.substr(at), ") ")
                         : std::stod(top.substr(top.rfind('\n', at) + 19));
    };
    error = fmt::format("{:.1f} points", std::abs(100 * share("Straight") / share("Rounds") - 60));
  }
  return fmt::format("{:.0f} | {:.0f} Hz | {} | {}", number_after(counts, !is_sonde() ? "samples " : "cpu "),
                     number_after(counts, !is_sonde() ? "rate " : "Hz asked,"),
                     format_size(fs::file_size(file)), error);
}

Profilers rotated(Profilers profilers, int round) {
  std::rotate(profilers.begin(), profilers.begin() + round % std::ssize(profilers), profilers.end());
  return profilers;
}

double Series::median() const {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  return (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
}

std::string Series::as_percent() const {
  constexpr double kErrorPerDeviation = 1.858;  // from the median absolute deviation, for normal noise
  const double middle = median();
  Series deviations;
  for (const double value : values) deviations.values.push_back(std::abs(value - middle));
  return fmt::format("{:.1f}% ± {:.1f}", 100 * middle,
                     100 * kErrorPerDeviation * deviations.median() / std::sqrt(values.size()));
}

}  // namespace sonde::bench

int main(int argc, char** argv) try {
  using namespace sonde::bench;
  Words names(argv + 1, argv + argc);
  int rounds = 12;
  if (names.size() >= 2 && names[0] == "--rounds") {
    rounds = std::max(1, std::stoi(names[1]));
    names.erase(names.begin(), names.begin() + 2);
  }
  const Wanted wanted = [&](const std::string& name) {
    return names.empty() || std::ranges::any_of(names, [&](const std::string& part) {
             return name.find(part) != std::string::npos;
           });
  };
  setenv("DOTNET_ROOT", fs::canonical(kSdk).parent_path().c_str(), 1);
  setvbuf(stdout, nullptr, _IOLBF, 0);
  fmt::print("{}", kTableHead);
  steady_workloads(rounds, wanted);
  whole_commands(rounds, wanted);
  fmt::print("\n");
  other_events(rounds, wanted);
  single_figures(wanted);
  api(rounds, wanted);
  mono_and_counters(rounds, wanted);
  node(rounds, wanted);
  continuous(rounds, wanted);
  reading(wanted);
} catch (const std::exception& error) {
  fmt::print(stderr, "bench: {}\n", error.what());
  return 1;
}
