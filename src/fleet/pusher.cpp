#include "fleet/pusher.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <random>

#include "binary/files.h"
#include "binary/thread_id.h"
#include "periods/period_name.h"
#include "profile/load.h"
#include "terminal/units.h"

namespace sonde {

using namespace std::chrono_literals;

Pusher::Pusher(BackEnd back_end, const std::string& folder, Warn warn)
    : back_end_(std::move(back_end)), warn_(std::move(warn)) {
  for (const PeriodName& name : periods_in(folder)) {
    const std::string path = folder + "/" + name.text();
    // A writer that is still at work marks its file with its pid. After a crash, that period just has to end.
    if (const auto mark = read_file(path + kUnsentSuffix))
      waiting_.emplace(Clock::from_time_t(mark->empty() ? name.start : name.end() + 2), path);
  }
  thread_ = std::thread([this] { run(); });
}

Pusher::~Pusher() {
  std::unique_lock lock(mutex_);
  deadline_ = Clock::now() + 3s;
  lock.unlock();
  changed_.notify_all();
  thread_.join();
  if (!waiting_.empty())
    warn_(fmt::format("{} yet to be sent; the next run with --push will do it.",
                      format_count(waiting_.size(), "period")));
}

void Pusher::mark_unsent(const std::string& path) {
  write_file(path + kUnsentSuffix, std::to_string(getpid()));
}

void Pusher::send(const std::string& path) {
  write_file(path + kUnsentSuffix, "");
  const std::lock_guard lock(mutex_);
  waiting_.emplace(Clock::now(), path);
  changed_.notify_all();
}

std::optional<std::chrono::seconds> Pusher::attempt(const std::string& path) {
  const std::string marker = path + kUnsentSuffix;
  // Another Sonde that shares the folder may be sending it, or have sent it.
  const Descriptor claim(open(marker.c_str(), O_RDONLY | O_CLOEXEC));
  if (!claim || (flock(claim.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
      access(marker.c_str(), F_OK) != 0)
    return std::nullopt;
  const std::string& server = back_end_.endpoint.origin;
  try {
    const std::string request = back_end_.request_for(load_profile(path));
    const Response response = request.empty() ? Response{200} : post(back_end_.endpoint, request, [this] {
      return Clock::now() > deadline_.load();
    });
    if (back_end_.may_retry(response.status)) {
      const std::string trouble =
          response.status == 0 ? response.failure : fmt::format("HTTP {}", response.status);
      if (std::exchange(trouble_, trouble) != trouble && Clock::now() < deadline_.load())
        warn_(fmt::format("cannot send to {}: {}; the periods wait on disk, and it will be tried again.",
                          server, trouble));
      return std::chrono::seconds(std::clamp<int64_t>(response.retry_after, 0, 3600));
    }
    if (!request.empty() && !std::exchange(trouble_, "").empty()) warn_(server + " answers again.");
    if (response.status / 100 != 2) {
      warn_(fmt::format(
          "{} refused {} with HTTP {}; check the URL, --push-format and the headers. The file is kept.",
          server, base_name(path), response.status));
    } else if (const int64_t rejected = back_end_.rejected(response.body); rejected > 0) {
      warn_(fmt::format("{} turned away {} of {}; see its log.", server, format_count(rejected, "profile"),
                        base_name(path)));
    }
  } catch (const std::exception& error) {
    warn_(error.what());
  }
  unlink(marker.c_str());
  return std::nullopt;
}

void Pusher::run() {
  setpriority(PRIO_PROCESS, own_thread_id(), 10);
  std::minstd_rand random(std::random_device{}());
  std::chrono::milliseconds back_off = 1s;
  Clock::time_point not_before;
  bool throttled = false;
  for (std::unique_lock lock(mutex_);;) {
    const bool ending = deadline_.load() != Clock::time_point::max();
    // At the end there is one more try, unless the server has asked for a pause.
    const Clock::time_point due =
        waiting_.empty()
            ? Clock::now() + 1h
            : std::max(waiting_.begin()->first, ending && !throttled ? Clock::time_point() : not_before);
    if (std::max(due, Clock::now()) > deadline_.load()) return;
    if (due > Clock::now()) {
      changed_.wait_until(lock, due);
      continue;
    }
    const auto period = *waiting_.begin();
    lock.unlock();
    const auto retry_after = attempt(period.second);
    lock.lock();
    if (!retry_after) {
      waiting_.erase(period);
      back_off = 1s;
      continue;
    }
    throttled = *retry_after != 0s;
    if (ending && !throttled) return;
    // Jitter keeps a fleet from coming back all at once.
    not_before = Clock::now() +
                 (throttled ? *retry_after
                            : back_off / 2 + std::chrono::milliseconds(random() % (back_off.count() / 2)));
    back_off = std::min<std::chrono::milliseconds>(back_off * 2, 60s);
  }
}

}  // namespace sonde
