// The C API and Sonde.dll.

#include <fmt/core.h>
#include <sonde.h>

#include "bench.h"

namespace sonde::bench {
namespace {

void from_c() {
  constexpr int kLabels = 50'000'000;
  sonde_labels labels = 0;
  Series cycles;
  for (int round = 0; round < 300; ++round) {
    const auto start = Clock::now();
    if (sonde_start(nullptr) != SONDE_OK || sonde_stop(nullptr) != SONDE_OK)
      throw std::runtime_error(sonde_last_error());
    cycles.values.push_back(seconds_since(start) * 1e3);
  }
  sonde_make_labels(0, "key", "value", &labels);
  const auto start = Clock::now();
  for (int i = 0; i < kLabels; ++i) labels = sonde_set_labels(labels);
  fmt::print("C API: a start and a stop take {:.2f} ms, and setting a label {:.1f} ns\n", cycles.median(),
             seconds_since(start) * 1e9 / kLabels);
}

void labels_on_a_service(int rounds) {
  const Running service("service");
  Series slowdown;
  double before = service.pace();
  for (int round = 0; round < 4 * rounds; ++round) {
    service.set_switch(true);
    const double labelled = service.pace();
    service.set_switch(false);
    const double after = service.pace();
    slowdown.values.push_back((before + after) / 2 / labelled - 1);
    before = after;
  }
  fmt::print("labels: one on each request slows ASP.NET Core by {}\n", slowdown.as_percent());
}

void while_stopped(int rounds) {
  Series slowdown;
  for (int round = 0; round < 2 * rounds; ++round) {
    std::array<double, 2> took{};
    for (const int first : {round % 2, 1 - round % 2})
      took[first] = number_after(
          must_run({kSdk, kWorkloads, "stopped"}, {{fmt::format("PROFILE_FIRST={}", first)}}).out, "took");
    slowdown.values.push_back(took[1] / took[0] - 1);
  }
  fmt::print("stopped: a program that has taken a profile is {} slower than one that never has\n",
             slowdown.as_percent());
}

}  // namespace

void api(int rounds, const Wanted& wanted) {
  if (wanted("C API")) from_c();
  if (wanted("C# API"))
    fmt::print("C# API: a start and a stop take {}\n", must_run({kSdk, kWorkloads, "cycles"}).out);
  if (wanted("labels")) labels_on_a_service(rounds);
  if (wanted("stopped")) while_stopped(rounds);
}

}  // namespace sonde::bench
