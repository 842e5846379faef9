#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <set>
#include <thread>

#include "fleet/back_end.h"

namespace sonde {

// Sends periods from their files, oldest first, on a thread of its own. A file beside each marks it as
// unsent, so that the next run takes up where this one stopped.
class Pusher {
 public:
  using Warn = std::function<void(const std::string& text)>;

  Pusher(BackEnd back_end, const std::string& folder, Warn warn);
  Pusher(const Pusher&) = delete;
  Pusher& operator=(const Pusher&) = delete;
  // Takes a few seconds at most to send what is left.
  ~Pusher();

  static void mark_unsent(const std::string& path);
  // For a period that is complete.
  void send(const std::string& path);

 private:
  using Clock = std::chrono::system_clock;

  void run();
  // Returns nothing when the period is done with, or else how long the server asks to be left alone.
  std::optional<std::chrono::seconds> attempt(const std::string& path);

  const BackEnd back_end_;
  const Warn warn_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<std::pair<Clock::time_point, std::string>> waiting_;  // with when each is complete
  std::atomic<Clock::time_point> deadline_{Clock::time_point::max()};
  std::string trouble_;
  std::thread thread_;
};

}  // namespace sonde
