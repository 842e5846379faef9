#pragma once

#include <condition_variable>
#include <thread>

#include "agent/runtime.h"
#include "agent/waits/thread_watch.h"
#include "binary/number_map.h"

namespace sonde {

// Samples with no signal: a thread of its own stops the runtime, which walks the threads that have run. What
// it sees goes to the writer through the segments, as CPU samples and as wall samples of no weight. One of
// the latter whose `count` is 0 says that the thread has ended.
class SuspendSampler {
 public:
  SuspendSampler(sampling::Sampler& sampler, Runtime& runtime, ThreadTable& threads, ThreadWatch watch,
                 bool wall);
  // Waits for the round that is under way.
  ~SuspendSampler();

 private:
  void run();
  void take_round();

  sampling::Sampler& sampler_;
  Runtime& runtime_;
  ThreadTable& threads_;
  ThreadWatch watch_;
  const bool wall_;
  NumberMap<uint64_t> unsampled_cpu_;  // by thread

  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace sonde
