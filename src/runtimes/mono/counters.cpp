#include <bit>

#include "agent/counters/registry.h"
#include "binary/text.h"
#include "runtimes/mono/mono.h"

namespace sonde::mono {
namespace {

// The numbers are those of utils/mono-counters.h, whose types are in the same order as ours.
record::Counter describe(Counter* counter) {
  constexpr const char* kSections[] = {"JIT",     "GC",     "metadata",    "generics", "security",
                                       "runtime", "system", "performance", "profiler", "interpreter"};
  constexpr const char* kUnits[] = {"", "bytes", "100ns", "count", "fraction"};
  const auto section = static_cast<size_t>(std::countr_zero(api.counter_get_section(counter) >> 8));
  const uint32_t unit = api.counter_get_unit(counter) >> 24;
  const uint32_t variance = api.counter_get_variance(counter) >> 28;
  record::Counter facts{
      .name = api.counter_get_name(counter),
      .unit = unit < std::size(kUnits) ? kUnits[unit] : "",
      .section = std::string("Mono ") + (section < std::size(kSections) ? kSections[section] : "other"),
      .type = static_cast<CounterType>(api.counter_get_type(counter) & 7),
      .variance = variance == 1   ? Variance::monotonic
                  : variance == 2 ? Variance::constant
                                  : Variance::variable,
      .size = static_cast<uint32_t>(api.counter_get_size(counter))};
  // A counter that declares nothing is raw and monotonic, and the load averages claim to be fractions.
  const std::string name = folded(facts.name);
  const auto says = [&](const char* word) { return name.find(word) != std::string::npos; };
  if (says("max") && facts.variance == Variance::monotonic) facts.variance = Variance::variable;
  if (facts.unit.empty() && (says("bytes") || name.ends_with(" size"))) facts.unit = "bytes";
  if (says("load average")) facts.unit = "";
  if (facts.type == CounterType::time_interval) facts.unit = "us";
  return facts;
}

}  // namespace

void find_counters() {
  static auto& seen = *new std::set<Counter*>;
  std::vector<Counter*> all;
  api.counters_foreach(
      [](Counter* counter, void* list) { return static_cast<decltype(all)*>(list)->push_back(counter), 1; },
      &all);
  for (Counter* counter : all) {
    // Mono computes that one as twice the user time.
    if (!seen.insert(counter).second || api.counter_get_name(counter) == std::string_view("Total Time"))
      continue;
    counters::add(describe(counter), [counter](char* value, size_t size) {
      return api.counters_sample(counter, value, static_cast<int>(size)) >= 0;
    });
  }
}

}  // namespace sonde::mono
