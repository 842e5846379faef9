#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>

namespace sonde::clr {

// Follows the runtime's thread that reads Meters, to tell when they can be switched off.
//
// Switching them off joins that thread while it holds the lock on listeners (AggregationManager.Dispose). An
// instrument's first reading may create an EventSource, as the thread pool's does, and that takes the lock
// too.
class MeterReadings {
 public:
  using Clock = std::chrono::steady_clock;

  explicit MeterReadings(Clock::duration interval) : interval_(interval) {}

  void on_new_instrument() {
    const std::lock_guard lock(mutex_);
    has_unread_ = true;
    if (!next_) next_ = Clock::now() + interval_;
  }

  void on_start() {
    const std::lock_guard lock(mutex_);
    reading_ = true, has_unread_ = false;
    next_ = Clock::now() + interval_;
  }

  void on_end() {
    const std::lock_guard lock(mutex_);
    reading_ = false;
    ended_.notify_all();
  }

  // Returns once no reading is under way and no first one is near, or when `patience` has run out.
  void await_lull(Clock::duration patience) {
    constexpr std::chrono::milliseconds kNear(300);
    std::unique_lock lock(mutex_);
    ended_.wait_for(lock, patience,
                    [&] { return !reading_ && (!has_unread_ || Clock::now() + kNear < next_); });
  }

 private:
  const Clock::duration interval_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::optional<Clock::time_point> next_;
  bool reading_ = false;
  bool has_unread_ = false;
};

}  // namespace sonde::clr
