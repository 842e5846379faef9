#pragma once

#include <map>
#include <mutex>

#include "agent/perf_clocks.h"
#include "code/definitions.h"

namespace sonde {

// Gives every thread of the process a clock, and keeps its record.
class ThreadTable {
 public:
  static constexpr size_t kMaxThreads = 32768;

  struct Earlier {
    record::Id thread;
    uint64_t cpu;  // nanoseconds used before sampling began
  };

  ThreadTable(sampling::Sampler& sampler, uint64_t origin, int greeting_signal);

  // For any thread. These hold a lock for a system call or two.
  void enroll_self(uint64_t runtime_id);
  // `thread` is 0 until it has started.
  void set_name(uint64_t runtime_id, pid_t thread, std::string name);
  void forget_name(uint64_t runtime_id);
  // Marks the calling thread's samples from now on, and returns its id.
  record::Id set_own_state(ThreadState state);

  // For the writer thread, or before it starts.
  std::vector<Earlier> enroll_existing();
  void exclude(pid_t thread) { excluded_ = thread; }
  // Finds threads that have begun or ended and writes what changed. `thorough` is for once a second.
  // Returns true when there were new threads that the runtime had not announced.
  bool update(bool thorough, const Definitions::Write& write);
  void restart_timers();
  // Once no handler is running.
  void stop(const Definitions::Write& write);

 private:
  struct Entry {
    sampling::SampledThread* sampled = nullptr;
    record::Thread record;
    bool changed = true;
    bool named_by_runtime = false;
    bool reported_lost = false;
    uint32_t ticks_seen = 0;
    uint64_t cpu_seen = 0;
  };

  Entry* enroll(pid_t thread, uint64_t cpu_so_far);
  Entry* enroll_newcomer(pid_t thread);
  void start_timer(Entry& entry, bool greet);
  void stop_timer(Entry& entry);
  bool rescan(const Definitions::Write& write);
  void review(const Definitions::Write& write);
  void write_changes(bool all, const Definitions::Write& write);
  record::Time now() const;

  sampling::Sampler& sampler_;
  const uint64_t origin_;
  const int greeting_signal_;
  PerfClocks perf_clocks_;
  pid_t excluded_ = 0;

  std::mutex mutex_;
  std::map<pid_t, Entry> entries_;
  std::map<uint64_t, std::string> names_before_start_;
  std::vector<sampling::SampledThread*> free_slots_;
  size_t slots_used_ = 0;
  record::Id last_id_ = 0;
  long spare_timers_;
  bool stopped_ = false;
};

}  // namespace sonde
