#pragma once

#include "agent/runtime.h"
#include "runtimes/coreclr/collections.h"
#include "runtimes/coreclr/counter_events.h"
#include "runtimes/coreclr/existing_threads.h"
#include "runtimes/coreclr/heap_snapshot.h"
#include "runtimes/coreclr/jit_code.h"

namespace sonde::clr {

constexpr const char* kRuntimeLibrary = "libcoreclr.so";

// CoreCLR for the length of one session.
class CoreClr : public Runtime {
 public:
  CoreClr(Info info, const SessionRequest& request);

  // Turns on the callbacks that a session needs. end() turns them off, and then the agent costs nothing.
  void listen(const SessionRequest& request, bool attached);
  void on_provider_created(uintptr_t provider);
  // `events` is null once sampling has stopped.
  void on_event(uintptr_t provider, uint32_t id, Bytes metadata, Bytes payload, Events* events);
  void on_resuming(Events& events);
  Collections& collections() { return collections_; }
  ExistingThreads& existing_threads() { return existing_threads_; }
  Modules& modules() { return modules_; }
  // Only while the writer is held off.
  void forget_function(FunctionId function);
  void forget_module(ModuleId module);

  Facts facts() const override;
  ModuleKind classify_library(const std::string& name) const override;
  void introduce_threads(Session& session) override { existing_threads_.introduce(info_, session.threads()); }
  void begin(Session& session, Definitions& definitions) override;
  void end_batch(Session& session, Definitions& definitions) override;
  void end(bool process_exiting) noexcept override;
  bool find_counter_sources() override;
  bool raises_events(const Region& function) override { return names_->get(function.owner).raises_events; }
  std::string type_name(uintptr_t type) override { return names_->type_name(type); }
  uintptr_t watch(uintptr_t object, bool /*old*/) override { return info_.make_weak_handle(object); }
  bool alive(uintptr_t handle) override { return info_.object_of(handle) != 0; }
  void unwatch(uintptr_t handle) override { info_.destroy_handle(handle); }
  void walk_suspended(const std::function<bool(pid_t)>& wanted, const Walked& walked) override;
  std::optional<Region> find(uintptr_t address) override;
  record::Location describe(const Region& region, uintptr_t address) override;
  void forget_names() override { names_->forget_all(), modules_.forget_ids(); }

 private:
  std::optional<Region> find_ready_to_run(const PeImage& image, FunctionId function, uintptr_t address) const;
  std::optional<Region> find_jitted(const JitCode& code, uintptr_t address,
                                    const std::optional<JitCode>& first) const;
  Tier tier_of(const JitCode& code, const std::optional<JitCode>& first) const;
  std::vector<JitCode::InlineFrame> inline_frames(const Region& region, uintptr_t address) const;
  uint32_t il_offset(const Region& region, uintptr_t address) const;
  bool reads_debug_info() const { return version_.major <= JitCode::kLastKnownVersion; }

  Info info_;
  Info::Version version_;
  std::string single_file_host_;  // the program's name, when the runtime and its JIT are linked into it
  Modules modules_;
  std::optional<FunctionNames> names_;
  Collections collections_;
  ExistingThreads existing_threads_;
  uint64_t event_session_ = 0;
  std::atomic<uintptr_t> runtime_provider_{0};
  const std::unique_ptr<HeapSnapshot> snapshot_;
  const std::unique_ptr<CounterEvents> counters_;
  bool domain_named_ = false;
};

}  // namespace sonde::clr
