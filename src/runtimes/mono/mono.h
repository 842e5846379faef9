#pragma once

#include "agent/runtime.h"
#include "metadata/metadata.h"
#include "runtimes/mono/code_table.h"
#include "runtimes/mono/heap.h"
#include "runtimes/mono/known_threads.h"

namespace sonde::mono {

// What the agent keeps from Mono's start to the end of the process.
struct Resident {
  std::string version;
  std::string lacks;  // a function that the agent needs. Then it has no callbacks, and records nothing.
  CodeTable code;
  KnownThreads threads;
  Heap heap;
};

// Mono for the length of one session.
class Mono : public Runtime {
 public:
  // `listen` switches the callbacks that these events need on, and all others off.
  Mono(Resident& resident, void (*listen)(uint32_t events)) : resident_(resident), listen_(listen) {}

  // Only while the writer is held off.
  void forget_function(uintptr_t start) { functions_.erase(start); }
  void forget_names() override { functions_.clear(), modules_.clear(); }

  Facts facts() const override;
  ModuleKind classify_library(const std::string& name) const override;
  void introduce_threads(Session& session) override;
  void begin(Session& session, Definitions& definitions) override;
  void end(bool /*process_exiting*/) noexcept override { listen_(0); }
  bool raises_events(const Region& function) override { return function_at(function.start).stub; }
  std::string type_name(uintptr_t type) override { return *reinterpret_cast<const std::string*>(type); }
  uintptr_t watch(uintptr_t object, bool old) override {
    return resident_.heap.watch(reinterpret_cast<Object*>(object), old);
  }
  bool alive(uintptr_t handle) override { return Heap::alive(handle); }
  void unwatch(uintptr_t handle) override { Heap::unwatch(handle); }
  std::optional<Region> find(uintptr_t address) override;
  record::Location describe(const Region& region, uintptr_t address) override;

 private:
  struct Module {
    record::Id id = 0;
    std::unique_ptr<ImageMetadata> metadata;
  };
  struct Function {
    record::Id id = 0;
    bool stub = false;
  };

  Module& module_of(const std::shared_ptr<const CodeTable::Assembly>& assembly);
  record::Function name(const CodeTable::Code& code);
  Function function_at(uintptr_t start);

  Resident& resident_;
  void (*listen_)(uint32_t events);
  Definitions* definitions_ = nullptr;
  std::map<std::shared_ptr<const CodeTable::Assembly>, Module> modules_;
  NumberMap<Function> functions_;
};

// Adds those of Mono's counters that are new since the last call.
void find_counters();

}  // namespace sonde::mono
