#pragma once

#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "agent/perf_clocks.h"
#include "agent/session_clock.h"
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

  struct Arrival {
    sampling::SampledThread* sampled;
    record::Id id;
    pid_t os_id;
    uint64_t cpu;  // nanoseconds that do not count
  };
  struct Options {
    int greeting_signal = 0;
    bool timers = false;
    bool arrivals = false;
  };

  ThreadTable(sampling::Sampler& sampler, SessionClock clock, Options options);

  // For any thread. These hold a lock for a system call or two.
  void enroll_self(uint64_t runtime_id);
  void set_runtime_id(pid_t thread, uint64_t runtime_id);
  // `thread` is 0 until it has started.
  void set_name(uint64_t runtime_id, pid_t thread, std::string name);
  // The runtime has done with the thread, which may be the caller.
  void retire(uint64_t runtime_id);
  // The calling thread's entry, for which only its first call takes the lock. Null when there is no room.
  sampling::SampledThread* own();
  // The threads that have been enrolled since the last call.
  std::vector<Arrival> take_arrivals();
  // Every entry that has been in use. Those of threads that have ended stay readable.
  std::span<sampling::SampledThread> slots();

  // For the writer thread, or before it starts.
  std::vector<Earlier> enroll_existing();
  // Leaves out the calling thread, which is the agent's own.
  void exclude_self();
  // The AppDomain of the threads that have a runtime id.
  void set_domain(std::string name);
  // Or of one thread. Any thread may call this.
  void set_domain(pid_t thread, std::string name);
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
  void write_record(Entry& entry, const Definitions::Write& write);

  sampling::Sampler& sampler_;
  const SessionClock clock_;
  const Options options_;
  PerfClocks perf_clocks_;
  std::string domain_;
  size_t seconds_unlisted_ = 0;

  std::mutex mutex_;
  std::map<pid_t, Entry> entries_;
  std::set<pid_t> excluded_;
  std::set<pid_t> changed_;
  std::vector<Arrival> arrivals_;
  std::map<uint64_t, std::string> names_before_start_;
  std::vector<sampling::SampledThread*> free_slots_;
  size_t slots_used_ = 0;
  record::Id last_id_ = 0;
  long spare_timers_;
  bool stopped_ = false;
};

}  // namespace sonde
