#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "agent/connection.h"
#include "agent/mapped_memory.h"
#include "agent/runtime.h"
#include "agent/sample_encoder.h"
#include "agent/thread_table.h"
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

  // Starts sampling. It goes on until finish(), the end of the process, or the reader's word.
  void start();
  void finish();

  // The rest is for the runtime's callbacks, on any thread.
  ThreadTable& threads() { return threads_; }
  Runtime& runtime() { return *runtime_; }
  record::Time now() const;
  void add_marker(record::Marker marker);
  // Returns once the samples so far have been named and the owner's code, or for 0 all of the runtime's, is
  // forgotten. `forget_more` runs while the writer is held off.
  void before_unload(uintptr_t owner, const std::function<void()>& forget_more);

 private:
  void guarded(const std::function<void()>& work) noexcept;
  void run();
  void wind_down(bool has_writer);
  void sample_until_told();
  bool drain();
  void keep_signal();
  void stop_sampling();
  void write_progress(bool finished);
  void write(const record::Record& record);

  const std::shared_ptr<Runtime> runtime_;
  const Runtime::Facts facts_;
  const bool attached_;
  const uint64_t origin_;
  const uint64_t cpu_before_;
  const Definitions::Write write_ = [this](const record::Record& record) { write(record); };

  MappedMemory segment_memory_{sampling::SegmentPool::kMemorySize};
  MappedMemory thread_memory_{ThreadTable::kMaxThreads * sizeof(sampling::SampledThread)};
  sampling::Sampler sampler_;
  ThreadTable threads_;
  std::atomic<bool> stopping_{false};

  std::mutex output_mutex_;  // taken last, and never held for long
  Connection connection_;

  std::mutex code_mutex_;
  std::condition_variable progress_;
  Definitions definitions_{write_};
  Libraries libraries_;
  CodeMap code_;
  SampleEncoder encoder_;
  uint64_t drains_ = 0;
  bool finished_ = false;
};

}  // namespace sonde
