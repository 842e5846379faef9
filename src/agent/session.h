#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "agent/connection.h"
#include "agent/events/events.h"
#include "agent/mapped_memory.h"
#include "agent/waits/suspend_sampler.h"
#include "agent/waits/wall_times.h"
#include "code/libraries.h"
#include "recording/session_request.h"

namespace sonde {

// One recording of this process, and the writer thread that carries it out. There is at most one at a time.
class Session : public std::enable_shared_from_this<Session> {
 public:
  // Connects, and becomes the current session. Throws when it cannot.
  static std::shared_ptr<Session> open(const SessionRequest& request, std::shared_ptr<Runtime> runtime,
                                       bool attached);
  static std::shared_ptr<Session> current();

  Session(const SessionRequest& request, std::shared_ptr<Runtime> runtime, bool attached);

  // Starts sampling. It goes on until stop(), the end of the process, or the reader's word.
  void start();
  void stop();
  // As the process exits: stops, and waits for the last samples to be sent.
  void finish();

  // The rest is for the runtime's callbacks, on any thread.
  // What was asked for, less what this runtime lacks.
  const SessionRequest& request() const { return request_; }
  bool attached() const { return attached_; }
  ThreadTable& threads() { return threads_; }
  Runtime& runtime() { return *runtime_; }
  void write(const record::Record& record);
  // For more data than can be held: waits for the reader to take it. Returns false if the reader stalls.
  bool write_and_wait(const record::Record& record);
  // Returns once the samples so far have been named and the owner's code, or for 0 all of the runtime's, is
  // forgotten. `forget_more` runs while the writer is held off.
  void before_unload(uintptr_t owner, const std::function<void()>& forget_more);

 private:
  // How far a drain goes: the segments alone, all that has built up, and once a second the waits too.
  enum class Drain : uint8_t { samples, batch, thorough, last };

  void guarded(const std::function<void()>& work) noexcept;
  void run();
  void wind_down(bool has_writer);
  void sample_until_told();
  bool drain(Drain depth);
  void add(const sampling::RawSample& sample);
  void take_wall_round();
  void keep_signal();
  void stop_sampling();
  void write_progress(bool finished);
  bool uses_signals() const { return request_.samples_time() && request_.sampler == SamplerKind::signal; }

  const std::shared_ptr<Runtime> runtime_;
  const Runtime::Facts facts_;
  const SessionRequest request_;
  const bool attached_;
  const SessionClock clock_;
  const uint64_t cpu_before_;
  const Definitions::Write write_ = [this](const record::Record& record) { write(record); };

  MappedMemory segment_memory_{sampling::SegmentPool::kMemorySize};
  MappedMemory thread_memory_{ThreadTable::kMaxThreads * sizeof(sampling::SampledThread)};
  sampling::Sampler sampler_;
  ThreadTable threads_;
  std::atomic<bool> stopping_{false};
  std::atomic<bool> exiting_{false};

  std::mutex output_mutex_;  // taken last
  Connection connection_;

  std::mutex code_mutex_;
  std::condition_variable progress_;
  Definitions definitions_{write_};
  Libraries libraries_;
  CodeMap code_;
  SampleEncoder encoder_;
  Events events_;
  WallTimes wall_times_{encoder_};
  std::optional<BlockedWalker> walker_;
  std::optional<ThreadWatch> watch_;
  std::optional<SuspendSampler> suspend_sampler_;
  uint64_t batches_ = 0;
  bool finished_ = false;
  bool positions_unknown_ = false;
};

}  // namespace sonde
