// The clocks, the handler and the unwinder together, with nothing else of Sonde's, so that they can be built
// for another processor. It samples a known chain of calls through each shape of frame that compilers make.

#include <alloca.h>
#include <link.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "code/eh_frame.h"
#include "sampling/clocks.h"
#include "sampling/sampler.h"

namespace {

using namespace sonde;
using namespace sonde::sampling;

constexpr uint64_t kPeriod = 4'000'000;
constexpr uint64_t kWork = 600'000'000;

volatile uint64_t sink = 0;

// Each uses its callee's result, so that no call is a jump.
[[gnu::noinline]] uint64_t leaf(uint64_t x) {
  for (int i = 0; i < 20; ++i) x = x * 31 + sink;
  return x;
}
[[gnu::noinline]] uint64_t large_frame(uint64_t x) {
  volatile char room[20'000];
  room[x % sizeof room] = 1;
  return leaf(x) + room[x % sizeof room];
}
[[gnu::noinline]] uint64_t growing_frame(uint64_t x) {
  auto* room = static_cast<volatile char*>(alloca(16 + x % 512));
  room[0] = 1;
  return large_frame(x) + room[0];
}
[[gnu::noinline]] int compare(const void* first, const void* /*second*/) {
  for (int i = 0; i < 200'000; ++i) sink = growing_frame(sink + i);
  return *static_cast<const int*>(first);
}
[[gnu::noinline]] void work(Sampler& sampler, SampledThread& thread) {
  for (int numbers[2] = {}; read_clock(cpu_clock(0)) < kWork;) std::qsort(numbers, 2, sizeof(int), compare);
  sample_here(sampler, thread, Registers::here(), {.event = Event::lock});
  sink = 0;
}

// A few in the C library return by another register.
std::optional<EhFrame::Function> compiled(const EhFrame& tables, uintptr_t address) try {
  return tables.compile(address);
} catch (const Malformed&) {
  return std::nullopt;
}

// Every function of this program, which is linked statically.
std::vector<EhFrame::Function> own_functions() {
  std::vector<EhFrame::Function> functions;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) {
        const std::span segments(info->dlpi_phdr, info->dlpi_phnum);
        const uintptr_t header = std::ranges::find(segments, PT_GNU_EH_FRAME, &ElfW(Phdr)::p_type)->p_vaddr;
        const auto with = [&](uintptr_t address) {
          return *std::ranges::find_if(segments, [&](const auto& one) {
            return one.p_type == PT_LOAD && address - one.p_vaddr < one.p_filesz;
          });
        };
        const EhFrame tables(bytes_at(with(header).p_vaddr, with(header).p_filesz), with(header).p_vaddr,
                             header);
        const ElfW(Phdr) code = with(reinterpret_cast<uintptr_t>(leaf));
        for (uintptr_t at = code.p_vaddr; at < code.p_vaddr + code.p_filesz; ++at) {
          if (auto function = compiled(tables, at))
            at = function->start + function->size - 1,
            static_cast<decltype(functions)*>(out)->push_back(std::move(*function));
        }
        return 1;
      },
      &functions);
  return functions;
}

bool check(bool passed, const char* what, double figure) {
  std::printf("%s %s: %.1f\n", passed ? "ok" : "FAILED", what, figure);
  return passed;
}

}  // namespace

int main() {
  const std::vector<EhFrame::Function> functions = own_functions();
  std::vector<FunctionRules> rules;
  rules.reserve(functions.size());
  for (const auto& one : functions)
    rules.push_back({one.start, one.size, static_cast<uint32_t>(one.rows.size()), one.rows.data()});
  const RuleTable::Snapshot snapshot = rules;
  std::vector<char> memory(SegmentPool::kMemorySize);
  static SampledThread threads[1];
  static Sampler sampler(memory.data(), threads, kPeriod, kPeriod);
  sampler.rules.publish(&snapshot);
  activate(sampler);
  struct sigaction action {};
  action.sa_sigaction = on_sample_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGURG, &action, nullptr);
  std::thread([] {
    threads[0].os_id = gettid();
    const int timer = start_cpu_timer(gettid(), SIGURG, threads, kPeriod);
    work(sampler, threads[0]);
    stop_cpu_timer(timer);
  }).join();

  const uintptr_t chain[] = {reinterpret_cast<uintptr_t>(leaf), reinterpret_cast<uintptr_t>(large_frame),
                             reinterpret_cast<uintptr_t>(growing_frame),
                             reinterpret_cast<uintptr_t>(compare)};
  double samples = 0;
  double weight = 0;
  double whole = 0;
  double in_chain = 0;
  double right = 0;
  double on_demand = 0;
  Segment* taken[SegmentPool::kCount];
  for (const Segment* segment : sampler.segments.take_written(taken)) {
    segment->for_each([&](const RawSample& sample) {
      std::vector<uintptr_t> starts;
      for (const uint64_t frame : std::span(sample.frames(), sample.frame_count))
        starts.push_back(std::ranges::upper_bound(rules, frame, {}, &FunctionRules::start)[-1].start);
      const bool complete =
          sample.end == WalkEnd::root && std::ranges::count(starts, reinterpret_cast<uintptr_t>(work)) == 1;
      if (sample.what.event != Event::cpu) return void(on_demand += complete ? 1 : 0);
      ++samples, weight += static_cast<double>(sample.what.weight), whole += complete ? 1 : 0;
      const std::span rest(starts.empty() ? std::end(chain) : std::ranges::find(chain, starts[0]),
                           std::end(chain));
      in_chain += rest.empty() ? 0 : 1;
      right += !rest.empty() && complete && std::equal(rest.begin(), rest.end(), starts.begin()) ? 1 : 0;
    });
  }
  const bool passed[] = {
      check(samples > 30, "samples", samples),
      check(std::abs(weight / kWork - 1) < 0.1, "weights, in percent of the thread's clock",
            100 * weight / kWork),
      check(whole >= samples - 2, "whole stacks, in percent", 100 * whole / samples),
      check(in_chain > samples / 2 && right == in_chain, "right chains, in percent", 100 * right / in_chain),
      check(on_demand == 1, "whole stacks from a callback", on_demand)};
  return std::ranges::count(passed, false) == 0 ? 0 : 1;
}
