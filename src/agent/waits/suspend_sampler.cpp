#include "agent/waits/suspend_sampler.h"

#include "agent/signals.h"

namespace sonde {

SuspendSampler::SuspendSampler(sampling::Sampler& sampler, Runtime& runtime, ThreadTable& threads,
                               ThreadWatch watch, bool wall)
    : sampler_(sampler),
      runtime_(runtime),
      threads_(threads),
      watch_(std::move(watch)),
      wall_(wall),
      thread_(start_agent_thread([this] { run(); })) {}

SuspendSampler::~SuspendSampler() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  lock.unlock();
  stop_.notify_one();
  thread_.join();
}

void SuspendSampler::take_round() {
  using sampling::WalkEnd;
  const uint64_t time = monotonic_now();
  std::map<pid_t, sampling::Occurrence> wanted;
  for (const ThreadWatch::Change& change : watch_.poll()) {
    sampling::Occurrence seen{.time = time,
                              .labels = change.labels,
                              .thread = change.thread,
                              .count = change.cpu != 0 ? 1U : 0U,
                              .event = Event::wall,
                              .state = change.position.state};
    uint64_t& unsampled = unsampled_cpu_[change.thread] += change.cpu_used;
    if (wall_ && (change.cpu == 0 || change.running())) add_sample(sampler_, seen, {}, WalkEnd::root);
    if (change.cpu == 0) {
      unsampled_cpu_.erase(change.thread);
    } else if (change.running()) {
      // CPU time waits until the thread is seen running, or the place where it blocks would get the blame.
      wanted[change.os_id] = {.time = time,
                              .weight = std::exchange(unsampled, 0),
                              .labels = change.labels,
                              .thread = change.thread};
    } else if (wall_) {
      wanted[change.os_id] = seen;
    }
  }
  if (wanted.empty()) return;
  runtime_.walk_suspended([&](pid_t thread) { return wanted.contains(thread); },
                          [&](pid_t thread, std::span<const uint64_t> frames, bool whole) {
                            add_sample(sampler_, wanted.extract(thread).mapped(), frames,
                                       whole ? WalkEnd::root : WalkEnd::truncated);
                          });
  for (const auto& [thread, what] : wanted) add_sample(sampler_, what, {}, WalkEnd::root);
}

void SuspendSampler::run() try {
  threads_.exclude_self();
  for (;;) {
    take_round();
    const auto next = std::chrono::steady_clock::time_point(std::chrono::nanoseconds(watch_.finish_round()));
    std::unique_lock lock(mutex_);
    if (stop_.wait_until(lock, next, [this] { return stopping_; })) return;
  }
} catch (const std::bad_alloc&) {
  sampler_.dropped.fetch_add(1);
}

}  // namespace sonde
