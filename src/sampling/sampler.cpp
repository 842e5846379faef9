#include "sampling/sampler.h"

#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <ctime>
#include <utility>

#include "sampling/clocks.h"

namespace sonde::sampling {
namespace {

std::atomic<Sampler*> active_sampler{nullptr};
std::atomic<uint32_t> running_handlers{0};

// Keeps the active sampler alive for the length of a handler.
struct Pin {
  Pin() { running_handlers.fetch_add(1), sampler = active_sampler.load(); }
  ~Pin() { running_handlers.fetch_sub(1); }
  Sampler* sampler;
};

SampledThread* timer_thread(Sampler& sampler, const siginfo_t& info) {
  auto* thread = static_cast<SampledThread*>(info.si_value.sival_ptr);
  const bool ours =
      thread >= sampler.threads.data() && thread < sampler.threads.data() + sampler.threads.size();
  return info.si_code == SI_TIMER && ours ? thread : nullptr;
}

SampledThread* perf_thread(Sampler& sampler, const siginfo_t& info) {
  if (info.si_code != POLL_IN) return nullptr;
  for (const PerfClock& clock : sampler.perf_clocks) {
    if (clock.fd.load(std::memory_order_relaxed) == info.si_fd) return clock.thread.load();
  }
  return nullptr;
}

// False for a late signal whose slot has since passed to another thread.
bool claim(SampledThread& thread) {
  if (thread.owner == 0 && raw_syscall(SYS_gettid) == thread.os_id) {
    thread.stack.reset(thread.stack_top != 0 ? thread.stack_top : thread_pointer());
    std::atomic_signal_fence(std::memory_order_release);
    thread.owner = thread_pointer();
  }
  return thread.owner == thread_pointer();
}

// Each context switch of a thread with a perf clock reprograms a hardware timer, so only calm threads get
// one.
void review_perf_clock(SampledThread& thread, uint64_t cpu) {
  rusage usage;
  raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
  const uint64_t total = usage.ru_nvcsw + usage.ru_nivcsw;
  const uint64_t switches = total - thread.window_switches;
  const uint64_t milliseconds = (cpu - thread.window_cpu) / 1'000'000;
  const bool wanted = thread.wants_perf_clock.load(std::memory_order_relaxed);
  // Given below one switch per 2 ms of CPU, and taken away above one per ms.
  const bool wants = thread.window_cpu != 0 && switches * (wanted ? 1 : 2) <= milliseconds;
  thread.window_cpu = cpu;
  thread.window_switches = total;
  thread.wants_perf_clock.store(wants, std::memory_order_relaxed);
  thread.writer_needed |= wants != wanted;
}

uint64_t weigh_tick(Sampler& sampler, SampledThread& thread) {
  constexpr uint32_t kTicksPerReview = 4;
  const uint64_t cpu = read_clock(cpu_clock(0));
  const uint32_t ticks = thread.ticks.fetch_add(1, std::memory_order_relaxed);
  if (sampler.period < sampler.tick && ticks % kTicksPerReview == 0) review_perf_clock(thread, cpu);
  if (!thread.has_perf_clock.load(std::memory_order_relaxed))
    return thread.weigher.timer_alone(cpu, sampler.tick);
  const uint64_t user_ticks = read_clock(user_tick_clock(0));
  const bool in_kernel = user_ticks == thread.user_ticks;
  thread.user_ticks = user_ticks;
  return thread.weigher.timer_beside_perf(cpu, sampler.cadence.samples, sampler.tick, in_kernel);
}

StackRange stack_at(uintptr_t sp, SampledThread& thread, const stack_t& alternate) {
  const auto low = reinterpret_cast<uintptr_t>(alternate.ss_sp);
  // This handler's own frame lies below, so the red zone is mapped.
  if (sp - low < alternate.ss_size) return StackRange::live(sp - kRedZone, low + alternate.ss_size);
  return thread.stack.above(sp);
}

// Saves the rest of the stack, as far as it fits, for the writer to walk. Returns the bytes written.
size_t suspend_walk(const Registers& registers, const StackRange& stack, char* out, size_t room) {
  const uintptr_t sp = registers.value[kSp];
  const uintptr_t low = std::max(stack.low, (sp - kRedZone) & ~uintptr_t{7});
  const size_t size = stack.contains(sp) ? std::min(stack.high - low, room) & ~size_t{7} : 0;
  const RawSample::Suspended suspended{registers, low, low + size};
  std::memcpy(out, &suspended, sizeof suspended);
  if (size != 0) std::memcpy(out + sizeof suspended, reinterpret_cast<const void*>(low), size);
  return sizeof suspended + size;
}

auto rule_finder(Sampler& sampler) {
  return [&](const Registers& at) { return sampler.rules.find(at.address(), at.interrupted); };
}

Taken take_sample(Sampler& sampler, SampledThread& thread, Registers registers, const stack_t& alternate,
                  const Occurrence& what) {
  Segment* segment = sampler.segments.begin_write();
  if (segment == nullptr) return Taken::no;
  auto& sample = *reinterpret_cast<RawSample*>(segment->end());
  StackRange stack;
  size_t count = 0;
  WalkEnd end = WalkEnd::other_stack;
  while (end == WalkEnd::other_stack) {
    stack = stack_at(registers.value[kSp], thread, alternate);
    end = walk(registers, stack, rule_finder(sampler), sample.frames(), count);
  }
  size_t size = sizeof sample + count * sizeof(uint64_t);
  // An event that finds no room is not lost, so it need not settle for half a stack.
  if (end == WalkEnd::needs_rule && what.event != Event::cpu && sampler.segments.scarce(*segment)) {
    sampler.segments.end_write(*segment, 0);
    return Taken::no;
  }
  if (end == WalkEnd::needs_rule) {
    const size_t room = segment->room() - size - sizeof(RawSample::Suspended);
    size +=
        suspend_walk(registers, stack, segment->end() + size, sampler.segments.scarce(*segment) ? 0 : room);
  }
  sample = {what, static_cast<uint32_t>(size), static_cast<uint16_t>(count), end};
  if (sampler.segments.end_write(*segment, size)) sampler.wake_writer();
  return end == WalkEnd::needs_rule ? Taken::with_stack_copy : Taken::yes;
}

void take_cpu_sample(Sampler& sampler, SampledThread& thread, const ucontext_t& context, uint64_t time,
                     uint64_t weight) {
  if (sampler.paused.load(std::memory_order_relaxed)) return;
  const Occurrence what{.time = time,
                        .weight = weight,
                        .labels = thread.current_labels(),
                        .thread = thread.id,
                        .state = thread.state.load(std::memory_order_relaxed)};
  if (take_sample(sampler, thread, registers_in(context), context.uc_stack, what) == Taken::no)
    sampler.dropped.fetch_add(1, std::memory_order_relaxed);
}

// The kernel installs uc_stack when the handler returns.
void make_room(SampledThread& thread, ucontext_t& context) {
  const uintptr_t sp = register_in(context, kSp);
  if (sp - reinterpret_cast<uintptr_t>(context.uc_stack.ss_sp) < context.uc_stack.ss_size) return;
  thread.alternate_stack.enlarge(context.uc_stack, true);
}

}  // namespace

void Sampler::wake_writer() {
  wake_count.fetch_add(1);
  raw_syscall(SYS_futex, &wake_count, FUTEX_WAKE_PRIVATE, 1);
}

void activate(Sampler& sampler) { active_sampler.store(&sampler); }
void deactivate() { active_sampler.store(nullptr); }
bool handlers_running() { return running_handlers.load() != 0; }

void on_sample_signal(int /*signal*/, siginfo_t* info, void* raw_context) {
  const uint64_t start = read_clock(CLOCK_MONOTONIC);
  const Pin pin;
  if (pin.sampler == nullptr) return;
  Sampler& sampler = *pin.sampler;
  auto& context = *static_cast<ucontext_t*>(raw_context);
  const bool from_timer = info->si_code == SI_TIMER;
  SampledThread* thread = from_timer ? timer_thread(sampler, *info) : perf_thread(sampler, *info);
  if (thread == nullptr || !claim(*thread)) return;
  make_room(*thread, context);
  const uint64_t weight =
      from_timer ? weigh_tick(sampler, *thread) : thread->weigher.perf(sampler.cadence.samples);
  if (weight != 0) {
    take_cpu_sample(sampler, *thread, context, start, weight);
    sampler.handler_calls.fetch_add(1, std::memory_order_relaxed);
    sampler.handler_nanoseconds.fetch_add(read_clock(CLOCK_MONOTONIC) - start, std::memory_order_relaxed);
  }
  if (std::exchange(thread->writer_needed, false)) sampler.wake_writer();
}

bool handle_greeting(const siginfo_t& info, ucontext_t& context) {
  const Pin pin;
  SampledThread* thread = pin.sampler != nullptr ? timer_thread(*pin.sampler, info) : nullptr;
  if (thread == nullptr) return false;
  if (!claim(*thread)) return true;
  Sampler& sampler = *pin.sampler;
  make_room(*thread, context);
  stop_cpu_timer(thread->timer.exchange(-1));
  const int timer = start_cpu_timer(thread->os_id, sampler.signal, thread, sampler.period);
  stop_cpu_timer(thread->timer.exchange(timer));
  take_cpu_sample(sampler, *thread, context, read_clock(CLOCK_MONOTONIC), weigh_tick(sampler, *thread));
  return true;
}

Taken sample_here(Sampler& sampler, SampledThread& thread, const Registers& registers,
                  const Occurrence& what) {
  return claim(thread) ? take_sample(sampler, thread, registers, {}, what) : Taken::no;
}

uint64_t site_here(Sampler& sampler, SampledThread& thread, Registers registers) {
  // Enough to get through the agent and the runtime, and several frames into the program.
  constexpr size_t kSiteFrames = 32;

  uint64_t site = registers.value[kSp];
  uint64_t frames[kSiteFrames];
  size_t count = 0;
  const StackRange stack = claim(thread) ? thread.stack.above(site) : StackRange();
  const WalkEnd end = walk(registers, stack, rule_finder(sampler), frames, count, kSiteFrames);
  const auto mix = [&](uint64_t frame) { site = (site ^ site >> 29) * 0x9E3779B97F4A7C15 + frame; };
  for (size_t i = 0; i < count; ++i) mix(frames[i]);
  if (end != WalkEnd::needs_rule) return site;

  // Past code that is yet to be learned, the words that point into known code still tell its callers apart.
  // The frames that dispatch an exception take up most of this.
  constexpr uintptr_t kScanned = 16 << 10;
  mix(registers.address());
  uint64_t word = 0;
  for (uintptr_t at = 0; at < kScanned && stack.read(registers.value[kSp] + at, word); at += 8) {
    const bool may_be_code = word > kPageSize && word >> 48 == 0 && !stack.contains(word);
    if (may_be_code && sampler.rules.find(word - 1, false).kind != RuleKind::missing) mix(word);
  }
  return site;
}

void add_sample(Sampler& sampler, const Occurrence& what, std::span<const uint64_t> frames, WalkEnd end) {
  Segment* segment = sampler.segments.begin_write();
  if (segment == nullptr) {
    sampler.dropped.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  auto& sample = *reinterpret_cast<RawSample*>(segment->end());
  sample = {what, static_cast<uint32_t>(sizeof sample + frames.size_bytes()),
            static_cast<uint16_t>(frames.size()), end};
  for (size_t i = 0; i < frames.size(); ++i) sample.frames()[i] = frames[i];
  if (sampler.segments.end_write(*segment, sample.size)) sampler.wake_writer();
}

}  // namespace sonde::sampling
