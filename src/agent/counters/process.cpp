#include <sys/resource.h>

#include "agent/counters/registry.h"
#include "agent/os_threads.h"
#include "agent/session.h"

namespace sonde::counters {
namespace {

void add_figure(const char* section, const char* name, const char* unit, Variance variance,
                std::function<uint64_t()> get) {
  add_number({.name = name, .unit = unit, .section = section, .variance = variance}, std::move(get));
}

rusage usage() {
  rusage now{};
  getrusage(RUSAGE_SELF, &now);
  return now;
}

uint64_t microseconds(timeval time) { return time.tv_sec * 1'000'000 + time.tv_usec; }

uint64_t status_bytes(const char* field) {
  return 1024 *
         std::strtoull(status_field(read_file("/proc/self/status").value_or(""), field).c_str(), nullptr, 10);
}

Session::Cost own_cost() {
  const auto session = Session::current();
  return session ? session->cost() : Session::Cost();
}

}  // namespace

void add_process_counters() {
  constexpr Variance kMonotonic = Variance::monotonic;
  constexpr Variance kVariable = Variance::variable;
  add_figure("process", "user CPU", "us", kMonotonic, [] { return microseconds(usage().ru_utime); });
  add_figure("process", "system CPU", "us", kMonotonic, [] { return microseconds(usage().ru_stime); });
  add_figure("process", "resident memory", "bytes", kVariable, [] { return status_bytes("VmRSS"); });
  add_figure("process", "private memory", "bytes", kVariable, [] { return status_bytes("RssAnon"); });
  add_figure("process", "threads", "count", kVariable, os_threads::count);
  add_figure("process", "page faults", "count", kMonotonic,
             [] { return usage().ru_minflt + usage().ru_majflt; });
  add_figure("process", "context switches", "count", kMonotonic,
             [] { return usage().ru_nvcsw + usage().ru_nivcsw; });
  // These start again with each session.
  add_figure("Sonde", "CPU", "us", kMonotonic, [] { return own_cost().cpu / 1000; });
  add_figure("Sonde", "samples", "count", kMonotonic, [] { return own_cost().samples; });
  add_figure("Sonde", "dropped samples", "count", kMonotonic, [] { return own_cost().dropped; });
}

}  // namespace sonde::counters
