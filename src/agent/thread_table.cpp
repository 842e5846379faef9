#include "agent/thread_table.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "agent/api/labels.h"
#include "agent/doorbell.h"
#include "agent/os_threads.h"
#include "binary/thread_id.h"
#include "sampling/clocks.h"

namespace sonde {
namespace {

using sampling::cpu_clock;
using sampling::read_clock;
using sampling::SampledThread;

// Alternate stacks stay with their threads when a session ends. A later session frees those of the dead.
std::vector<std::pair<pid_t, sampling::AlternateStack>>& stacks_left_behind() {
  static auto& stacks = *new std::vector<std::pair<pid_t, sampling::AlternateStack>>;
  return stacks;
}

}  // namespace

ThreadTable::ThreadTable(sampling::Sampler& sampler, SessionClock clock, Options options)
    : sampler_(sampler),
      clock_(clock),
      options_(options),
      perf_clocks_(sampler),
      spare_timers_(os_threads::spare_timers()) {
  if (const pid_t own = doorbell_thread()) excluded_.insert(own);
  std::erase_if(stacks_left_behind(), [](auto& left) {
    if (os_threads::alive(left.first)) return false;
    left.second.release();
    return true;
  });
}

ThreadTable::Entry* ThreadTable::enroll(pid_t thread, uint64_t cpu_so_far) {
  if (const auto found = entries_.find(thread); found != entries_.end()) return &found->second;
  if (free_slots_.empty() && slots_used_ < sampler_.threads.size()) {
    free_slots_.push_back(&sampler_.threads[slots_used_++]);
  }
  if (stopped_ || free_slots_.empty() || excluded_.contains(thread)) return nullptr;
  auto* sampled = new (free_slots_.back()) SampledThread;
  free_slots_.pop_back();
  sampled->id = ++last_id_;
  sampled->os_id = thread;
  sampled->stack_top = thread == getpid() ? getauxval(AT_RANDOM) : 0;  // just above the first frame
  sampled->weigher.reset(cpu_so_far);
  sampled->labels = labels::of_thread(thread);
  changed_.insert(thread);
  if (options_.arrivals) arrivals_.push_back({sampled, last_id_, thread, cpu_so_far});
  return &(entries_[thread] = {
               .sampled = sampled,
               .record = {.id = last_id_, .os_id = static_cast<uint32_t>(thread), .start = clock_.now()},
               .cpu_seen = cpu_so_far});
}

// All of its time counts, unless it has more than the session is old: then it was missed at the start.
ThreadTable::Entry* ThreadTable::enroll_newcomer(pid_t thread) {
  const uint64_t cpu = read_clock(cpu_clock(thread));
  return enroll(thread, cpu / 1000 > clock_.now() ? cpu : 0);
}

void ThreadTable::start_timer(Entry& entry, bool greet) {
  stop_timer(entry);
  SampledThread& thread = *entry.sampled;
  if (!options_.timers || spare_timers_ <= 0 || sampler_.signal == 0) return;
  const int timer = greet && options_.greeting_signal != 0
                        ? sampling::start_cpu_timer(thread.os_id, options_.greeting_signal, &thread, 0)
                        : sampling::start_cpu_timer(thread.os_id, sampler_.signal, &thread, sampler_.period);
  if (timer < 0) return;
  --spare_timers_;
  // If the greeting has been handled already, the thread has its real timer and this one is spent.
  int none = -1;
  if (!thread.timer.compare_exchange_strong(none, timer)) sampling::stop_cpu_timer(timer);
}

void ThreadTable::stop_timer(Entry& entry) {
  const int timer = entry.sampled->timer.exchange(-1);
  sampling::stop_cpu_timer(timer);
  if (timer >= 0) ++spare_timers_;
}

void ThreadTable::enroll_self(uint64_t runtime_id) {
  const std::lock_guard lock(mutex_);
  Entry* entry = enroll_newcomer(own_thread_id());
  if (entry == nullptr) return;
  entry->record.runtime_id = runtime_id;
  changed_.insert(own_thread_id());
  if (auto name = names_before_start_.extract(runtime_id)) {
    entry->record.name = std::move(name.mapped());
    entry->named_by_runtime = true;
  }
  if (!options_.timers) return;

  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous);
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if ((stack.ss_flags & SS_ONSTACK) == 0 && entry->sampled->alternate_stack.enlarge(stack, false)) {
    sigaltstack(&stack, nullptr);
  }
  start_timer(*entry, false);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

void ThreadTable::set_name(uint64_t runtime_id, pid_t thread, std::string name) {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(thread); found != entries_.end()) {
    found->second.record.name = std::move(name);
    found->second.named_by_runtime = true;
    changed_.insert(thread);
  } else {
    names_before_start_[runtime_id] = std::move(name);
  }
}

void ThreadTable::set_runtime_id(pid_t thread, uint64_t runtime_id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(thread); found != entries_.end()) {
    found->second.record.runtime_id = runtime_id;
    changed_.insert(thread);
  }
}

void ThreadTable::retire(uint64_t runtime_id) {
  const pid_t self = own_thread_id();
  const std::lock_guard lock(mutex_);
  names_before_start_.erase(runtime_id);
  const auto found = entries_.find(self);
  if (found == entries_.end() || found->second.record.runtime_id != runtime_id) return;
  found->second.record.end = clock_.now();
  changed_.insert(self);
}

SampledThread* ThreadTable::own() {
  // No two sessions have the same origin.
  thread_local uint64_t session = 0;
  thread_local SampledThread* sampled = nullptr;
  if (session == clock_.origin) return sampled;
  const pid_t self = own_thread_id();
  const std::lock_guard lock(mutex_);
  const bool known = entries_.contains(self);
  Entry* entry = enroll_newcomer(self);
  if (entry != nullptr && !known) start_timer(*entry, true);
  session = clock_.origin;
  return sampled = entry != nullptr ? entry->sampled : nullptr;
}

std::vector<ThreadTable::Arrival> ThreadTable::take_arrivals() {
  const std::lock_guard lock(mutex_);
  return std::exchange(arrivals_, {});
}

std::span<SampledThread> ThreadTable::slots() {
  const std::lock_guard lock(mutex_);
  return sampler_.threads.first(slots_used_);
}

void ThreadTable::set_domain(std::string name) {
  const std::lock_guard lock(mutex_);
  domain_ = std::move(name);
  for (const auto& [thread, entry] : entries_) changed_.insert(thread);
}

void ThreadTable::set_domain(pid_t thread, std::string name) {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(thread); found != entries_.end()) {
    found->second.record.domain = std::move(name);
    changed_.insert(thread);
  }
}

void ThreadTable::exclude_self() {
  const std::lock_guard lock(mutex_);
  excluded_.insert(own_thread_id());
}

std::vector<ThreadTable::Earlier> ThreadTable::enroll_existing() {
  std::vector<Earlier> earlier;
  for (const pid_t thread : os_threads::list()) {
    const std::lock_guard lock(mutex_);
    if (excluded_.contains(thread) || entries_.contains(thread)) continue;
    const uint64_t cpu = read_clock(cpu_clock(thread));
    if (Entry* entry = enroll(thread, cpu)) {
      entry->record.start = 0;
      earlier.push_back({entry->record.id, cpu});
      start_timer(*entry, true);
    }
  }
  return earlier;
}

bool ThreadTable::rescan(const Definitions::Write& write) {
  std::vector<pid_t> listed = os_threads::list();
  std::ranges::sort(listed);
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](auto& item) {
    if (std::ranges::binary_search(listed, item.first) || os_threads::alive(item.first)) return false;
    Entry entry = item.second;
    stop_timer(entry);
    entry.sampled->wants_perf_clock = false;
    perf_clocks_.take_away(*entry.sampled);
    entry.sampled->alternate_stack.release();
    free_slots_.push_back(entry.sampled);
    if (entry.record.end == 0) entry.record.end = clock_.now();
    write_record(entry, write);
    changed_.erase(item.first);
    return true;
  });
  std::erase_if(excluded_, [](pid_t thread) { return !os_threads::alive(thread); });
  bool found = false;
  for (const pid_t thread : listed) {
    if (excluded_.contains(thread) || entries_.contains(thread)) continue;
    if (Entry* entry = enroll_newcomer(thread)) start_timer(*entry, true);
    found = true;
  }
  return found;
}

// Refreshes the names of busy threads, and when timers are short moves them from idle threads to busy ones.
void ThreadTable::review(const Definitions::Write& write) {
  const long spare = os_threads::spare_timers();
  const std::lock_guard lock(mutex_);
  spare_timers_ = spare;
  std::vector<Entry*> idle;
  std::vector<Entry*> starved;
  for (auto& [thread, entry] : entries_) {
    const uint32_t ticks = entry.sampled->ticks;
    if (entry.sampled->timer < 0) {
      const uint64_t cpu = read_clock(cpu_clock(thread));
      if (std::exchange(entry.cpu_seen, cpu) + sampler_.period < cpu) starved.push_back(&entry);
    } else if (std::exchange(entry.ticks_seen, ticks) == ticks) {
      entry.sampled->wants_perf_clock = false;
      idle.push_back(&entry);
    } else if (!entry.named_by_runtime) {
      std::string name = os_threads::name(thread);
      if (!name.empty() && name != entry.record.name)
        entry.record.name = std::move(name), changed_.insert(thread);
    }
  }
  for (Entry* entry : starved) {
    if (!std::exchange(entry->reported_lost, true)) write(record::Loss{LossCause::no_timer, 1});
    for (; spare_timers_ <= 0 && !idle.empty(); idle.pop_back()) {
      stop_timer(*idle.back());
      idle.back()->cpu_seen = read_clock(cpu_clock(idle.back()->sampled->os_id));
    }
    entry->sampled->weigher.reset(entry->cpu_seen);
    start_timer(*entry, true);
  }
}

void ThreadTable::write_record(Entry& entry, const Definitions::Write& write) {
  if (entry.record.name.empty()) entry.record.name = os_threads::name(entry.sampled->os_id);
  if (entry.record.runtime_id != 0 && !domain_.empty()) entry.record.domain = domain_;
  write(entry.record);
}

void ThreadTable::write_changes(bool all, const Definitions::Write& write) {
  std::erase_if(changed_, [&](pid_t thread) {
    Entry& entry = entries_.at(thread);
    // A new thread has its creator's name until it sets its own, so an idle one is not asked too soon.
    if (!all && entry.sampled->ticks == 0) return false;
    write_record(entry, write);
    return true;
  });
}

bool ThreadTable::update(bool thorough, const Definitions::Write& write) {
  const size_t running = os_threads::count();
  std::unique_lock lock(mutex_);
  const bool count_differs = running != entries_.size() + excluded_.size();

  const bool short_of_timers = spare_timers_ <= 0;
  lock.unlock();

  // The count misses a thread that has taken another's place. Listing thousands is dear, so that waits
  // longer.
  constexpr size_t kThreadsPerSecond = 250;
  const bool overdue = thorough && ++seconds_unlisted_ * kThreadsPerSecond > running;
  if (overdue) seconds_unlisted_ = 0;
  const bool found = (overdue || count_differs) && rescan(write);
  if (options_.timers && (overdue || short_of_timers)) review(write);
  if (const std::string refusal = perf_clocks_.update(slots()); !refusal.empty()) {
    write(record::Notice{"Sampling stayed at the kernel's tick rate, because " + refusal + "."});
  }
  lock.lock();
  write_changes(thorough, write);
  return found;
}

void ThreadTable::restart_timers() {
  const std::lock_guard lock(mutex_);
  for (auto& [thread, entry] : entries_) start_timer(entry, true);
}

void ThreadTable::stop(const Definitions::Write& write) {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  write_changes(true, write);
  for (auto& [thread, entry] : entries_) {
    stop_timer(entry);
    perf_clocks_.take_away(*entry.sampled);
    const auto& stack = entry.sampled->alternate_stack;
    if (stack.replaced()) stacks_left_behind().emplace_back(thread, stack);
  }
  entries_.clear();
}

}  // namespace sonde
