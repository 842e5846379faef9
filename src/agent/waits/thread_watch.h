#pragma once

#include <deque>

#include "agent/os_threads.h"
#include "agent/thread_table.h"

namespace sonde {

// Finds out which threads have run since the last round, from their CPU clocks, and disturbs none of them.
// A thread that has not run is where it was. Used by one thread.
class ThreadWatch {
 public:
  struct Change {
    record::Id thread;
    pid_t os_id;
    uint64_t cpu;  // its clock, or 0 once it has ended
    uint64_t cpu_used;
    os_threads::Position position;
    sampling::Labels labels;

    bool running() const { return cpu != 0 && position.state == ThreadState::running; }
  };

  // `gc_paused` is true while the runtime has the program stopped for a collection. While `paused` is,
  // nothing is reported, and after it every thread is.
  ThreadWatch(ThreadTable& table, uint64_t period, const std::atomic<bool>& gc_paused,
              const std::atomic<bool>& paused)
      : table_(table), period_(period), gc_paused_(gc_paused), paused_(paused) {}

  // The threads that are new, have run or have ended. Valid until the next call.
  std::span<const Change> poll();
  // The next round reports every thread.
  void start_afresh() { stale_ = true; }
  // Call once the changes have been dealt with. Returns the time of the next round.
  uint64_t finish_round();

 private:
  struct Watched {
    ThreadTable::Arrival thread;
    uint64_t last_change = 0;
    ThreadState state = ThreadState::running;
  };

  // Returns false once the thread has ended.
  bool check(Watched& watched);
  void check_cold();
  int64_t unexplained_cpu() const;
  uint64_t cold_period() const;

  ThreadTable& table_;
  const uint64_t period_;
  const std::atomic<bool>& gc_paused_;
  const std::atomic<bool>& paused_;
  bool stale_ = false;
  std::vector<Change> changes_;
  uint64_t round_start_ = 0;
  uint64_t round_start_cpu_ = 0;
  double mean_cost_ = 0;

  // Threads that have not run for a while are read only when the process's clock shows that one of them has.
  std::vector<Watched> hot_;
  std::deque<Watched> cold_;
  uint64_t known_cpu_ = 0;  // the sum of the clocks as last read, those of ended threads too
  int64_t baseline_ = 0;    // what is unexplained when no cold thread has run
  size_t cold_to_check_ = 0;
  size_t allowance_ = 0;
  uint64_t last_cold_check_ = 0;
};

}  // namespace sonde
