#include "agent/waits/thread_watch.h"

#include "agent/chance.h"

namespace sonde {
namespace {

using sampling::read_clock;

constexpr uint64_t kColdAfter = 2 * kSecond;
// Less than it takes a thread to wake and block again.
constexpr int64_t kNoise = 1500;
// A clock takes up to a microsecond to read. A quiet process saves its allowance up for when a thread wakes.
constexpr size_t kReadsPerRound = 48;
constexpr size_t kMaxAllowance = 4096;

}  // namespace

bool ThreadWatch::check(Watched& watched) {
  const uint64_t cpu = read_clock(sampling::cpu_clock(watched.thread.os_id));
  const bool ended = cpu == 0 || cpu < watched.thread.cpu;
  const bool pause_over = watched.state == ThreadState::gc_paused && !gc_paused_;
  if (!ended && cpu == watched.thread.cpu && watched.last_change != 0 && !pause_over) return true;
  Change change{watched.thread.id, watched.thread.os_id, 0, 0, {}, {}};
  if (!ended) {
    change.cpu = cpu;
    change.cpu_used = cpu - std::exchange(watched.thread.cpu, cpu);
    change.position = os_threads::position(change.os_id);
    change.labels = watched.thread.sampled->current_labels();
    // The kernel sees only a futex or a sleep. What the runtime has reported tells which kind of wait it is.
    ThreadState& state = change.position.state;
    if (state == ThreadState::waiting || state == ThreadState::sleeping) {
      if (watched.thread.sampled->state == ThreadState::lock_wait) {
        state = ThreadState::lock_wait;
      } else if (gc_paused_) {
        state = ThreadState::gc_paused;
      }
    }
    watched.state = state;
  }
  known_cpu_ += change.cpu_used;
  watched.last_change = round_start_;
  changes_.push_back(change);
  return !ended;
}

int64_t ThreadWatch::unexplained_cpu() const {
  const uint64_t own = read_clock(CLOCK_THREAD_CPUTIME_ID);
  return static_cast<int64_t>(read_clock(CLOCK_PROCESS_CPUTIME_ID) - own - known_cpu_);
}

// The kernel adds the process's clock up thread by thread, so with thousands it is read less often.
uint64_t ThreadWatch::cold_period() const { return std::max(period_, cold_.size() * kMillisecond / 24); }

void ThreadWatch::check_cold() {
  allowance_ =
      std::min(allowance_ + kReadsPerRound * (round_start_ - last_cold_check_) / period_, kMaxAllowance);
  last_cold_check_ = round_start_;
  const uint64_t known_before = known_cpu_;
  const int64_t unexplained = unexplained_cpu();
  baseline_ = std::min(baseline_, unexplained);
  if (unexplained - baseline_ > kNoise) cold_to_check_ = cold_.size();
  // A few are read in any case, in turn, in case noise has hidden one.
  constexpr size_t kAlwaysRead = 2;
  const size_t reads = std::min(std::max(std::min(cold_to_check_, allowance_), kAlwaysRead), cold_.size());
  for (size_t i = 0; i < reads; ++i) {
    Watched watched = cold_.front();
    cold_.pop_front();
    if (check(watched))
      watched.last_change == round_start_ ? hot_.push_back(watched) : cold_.push_back(watched);
  }
  if (cold_to_check_ == 0) return;
  allowance_ -= std::min(reads, allowance_);
  cold_to_check_ -= std::min(reads, cold_to_check_);
  baseline_ = unexplained - static_cast<int64_t>(known_cpu_ - known_before);
}

std::span<const ThreadWatch::Change> ThreadWatch::poll() {
  round_start_ = monotonic_now();
  round_start_cpu_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
  changes_.clear();
  for (const auto& arrival : table_.take_arrivals()) {
    hot_.push_back({arrival});
    known_cpu_ += arrival.cpu;
  }
  const bool afresh = paused_ || std::exchange(stale_, false);
  if (afresh) {
    hot_.insert(hot_.end(), cold_.begin(), cold_.end());
    cold_.clear();
    stale_ = paused_;
    // Threads come and go during a pause too, and only now and then are the dead cleared away.
    if (stale_ && hot_.size() < 2 * ThreadTable::kMaxThreads) return {};
    for (Watched& watched : hot_) {
      const uint64_t cpu =
          std::max(read_clock(sampling::cpu_clock(watched.thread.os_id)), watched.thread.cpu);
      known_cpu_ += cpu - std::exchange(watched.thread.cpu, cpu);
      watched.last_change = 0;
    }
  }
  std::erase_if(hot_, [&](Watched& watched) {
    if (!check(watched)) return true;
    // One that has done nothing since the session began was probably cold before it.
    const bool never_ran = watched.last_change == round_start_ && changes_.back().cpu_used == 0;
    const bool cooled = never_ran || round_start_ - watched.last_change > kColdAfter;
    if (!cooled || watched.state == ThreadState::running || watched.state == ThreadState::gc_paused)
      return false;
    cold_.push_back(watched);
    cold_.back().last_change = 1;
    return true;
  });
  if (!cold_.empty() && round_start_ - last_cold_check_ >= cold_period() / 2) check_cold();
  if (stale_) changes_.clear();
  return changes_;
}

uint64_t ThreadWatch::finish_round() {
  // With hundreds of threads at work the rounds slow down, to hold their cost to about 3% of a core at 100
  // Hz.
  constexpr double kCostPerPeriod = 300e3;
  const auto cost = static_cast<double>(read_clock(CLOCK_THREAD_CPUTIME_ID) - round_start_cpu_);
  mean_cost_ += (std::min(cost, std::max(mean_cost_, kCostPerPeriod) * 4) - mean_cost_) / 16;
  const auto period = static_cast<double>(hot_.empty() ? cold_period() : period_);
  // The jitter keeps the rounds from falling into step with the program's own timers.
  return round_start_ +
         static_cast<uint64_t>(period * std::max(1.0, mean_cost_ / kCostPerPeriod) * (0.6 + 0.8 * chance()));
}

}  // namespace sonde
