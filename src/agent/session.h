#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "agent/connection.h"
#include "agent/counters/counter_log.h"
#include "agent/events/events.h"
#include "agent/mapped_memory.h"
#include "agent/waits/suspend_sampler.h"
#include "agent/waits/wall_times.h"
#include "code/libraries.h"
#include "periods/period_folder.h"
#include "recording/agent_control.h"
#include "recording/session_request.h"

namespace sonde {

// One recording of this process, and the writer thread that carries it out. There is at most one at a time.
class Session : public std::enable_shared_from_this<Session> {
 public:
  // Connects, and becomes the current session. Throws when it cannot, or when there is one already.
  static std::shared_ptr<Session> open(const SessionRequest& request, std::shared_ptr<Runtime> runtime,
                                       bool attached);
  static std::shared_ptr<Session> current();

  Session(const SessionRequest& request, std::shared_ptr<Runtime> runtime, bool attached);

  // Starts sampling. It goes on until stop(), the end of the process, or the reader's word.
  void start();
  void stop();
  // As the process or its runtime ends: stops any session, and waits for its last samples to be sent.
  static void end_with_process();

  static bool process_is_ending();

  // For the C API. Each returns once the writer has caught up.
  void set_paused(bool paused);
  void catch_up();
  void stop_and_wait();
  // Gets a copy of every record, from the first, of a session that has no socket or began paused.
  void set_tap(AgentControl::Tap tap) { tap_ = tap; }
  uint64_t id() const { return clock_.origin; }

  struct Cost {
    uint64_t cpu = 0;  // nanoseconds, of the handlers and the writer
    uint64_t samples = 0;
    uint64_t dropped = 0;
  };
  Cost cost() const {
    return {writer_cpu_ + sampler_.handler_nanoseconds, sampler_.handler_calls, dropped_ + sampler_.dropped};
  }

  // The rest is for the runtime's callbacks, on any thread.
  // What was asked for, less what this runtime lacks.
  const SessionRequest& request() const { return request_; }
  bool attached() const { return attached_; }
  ThreadTable& threads() { return threads_; }
  Runtime& runtime() { return *runtime_; }
  // These three are for the writer thread.
  SampleEncoder& encoder() { return encoder_; }
  Events& events() { return events_; }
  bool stayed_paused() const { return was_paused_ && sampler_.paused; }
  void write(const record::Record& record);
  // For more data than can be held: waits for the reader to take it. Returns false if the reader stalls.
  bool write_and_wait(const record::Record& record);
  // Returns once the samples so far have been named and the owner's code, or for 0 all of the runtime's, is
  // forgotten. `forget_more` runs while the writer is held off.
  void before_unload(uintptr_t owner, const std::function<void()>& forget_more);

 private:
  // How far a drain goes: the segments alone, all that has built up, and once a second the waits too.
  enum class Drain : uint8_t { samples, batch, thorough, pausing, last };

  void open_folder();
  void guarded(const std::function<void()>& work) noexcept;
  void run();
  void wind_down(bool has_writer);
  void sample_until_told();
  bool drain(Drain depth);
  void add(const sampling::RawSample& sample);
  void take_wall_round();
  void write_counters();
  uint64_t take_counter_round(uint64_t due);
  void lose(LossCause cause, uint64_t count);
  void follow_pause();
  bool send();
  void keep_signal();
  void stop_sampling();
  void write_progress(bool finished);
  bool uses_signals() const { return request_.samples_time() && request_.sampler == SamplerKind::signal; }

  const std::shared_ptr<Runtime> runtime_;
  const Runtime::Facts facts_;
  const SessionRequest request_;
  const bool attached_;
  const SessionClock clock_;
  uint64_t cpu_before_;  // the process's CPU time that does not count
  const Definitions::Write write_ = [this](const record::Record& record) { write(record); };

  MappedMemory segment_memory_{sampling::SegmentPool::kMemorySize};
  MappedMemory thread_memory_{ThreadTable::kMaxThreads * sizeof(sampling::SampledThread)};
  sampling::Sampler sampler_;
  ThreadTable threads_;
  std::atomic<bool> stopping_{false};
  std::atomic<uint64_t> catch_ups_wanted_{0};
  std::atomic<uint64_t> writer_cpu_{0};
  std::atomic<uint64_t> dropped_{0};
  CounterLog counter_log_;

  std::mutex output_mutex_;  // taken last
  std::optional<Connection> connection_;
  std::optional<PeriodFolder> folder_;  // written outside the lock
  std::string tapped_;
  std::atomic<AgentControl::Tap> tap_{nullptr};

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
  uint64_t catch_ups_ = 0;
  bool was_paused_ = false;
  uint64_t cpu_at_pause_ = 0;
  bool finished_ = false;
  bool positions_unknown_ = false;
};

}  // namespace sonde
