#pragma once

#include <optional>
#include <vector>

#include "binary/byte_reader.h"
#include "runtimes/coreclr/abi.h"

namespace sonde::clr {

// ICorProfilerInfo13, typed. Ids must be alive: the runtime does not check them.
class Info {
 public:
  struct Version {
    uint16_t major = 0;
    std::string text;
  };
  struct Module {
    uintptr_t base = 0;
    uint32_t flags = 0;
    std::string path;
  };
  // A method or a type.
  struct Definition {
    ModuleId module = 0;
    uint32_t token = 0;
    ClassId declaring_class = 0;  // 0 for code shared between instantiations
    std::vector<ClassId> generic_arguments;
  };
  struct Array {
    ClassId element = 0;
    uint32_t rank = 0;
  };
  struct IlRange {
    uint32_t il_offset;
    uint32_t native_start;
    uint32_t native_end;
  };

  struct Provider {
    static constexpr uint32_t kInformational = 4;
    static constexpr uint32_t kVerbose = 5;

    const char16_t* name;
    uint64_t keywords;
    uint32_t level;
    const char16_t* filter = nullptr;
  };

  Info() = default;
  explicit Info(Object info) : info_(info) {}
  explicit operator bool() const { return static_cast<bool>(info_); }

  void set_event_mask(uint32_t low, uint32_t high) const { info_.call(82, low, high); }
  Version version() const;
  uint32_t os_thread(ThreadId thread) const;
  std::vector<ThreadId> threads() const { return enumerate(71); }
  // CoreCLR has just one AppDomain, so any module will do.
  std::string domain_name(ModuleId module) const;

  bool suspend() const { return succeeded(info_.call(97)); }
  void resume() const { info_.call(98); }
  // While suspended: the thread's managed frames, leaf first. Returns false if it could not get them all.
  bool walk(ThreadId thread, std::vector<uint64_t>& frames) const;

  // An EventPipe session whose events come to the profiler. Returns 0 on failure. Either call may run managed
  // code, after which its thread can enumerate and suspend nothing.
  uint64_t start_events(const std::vector<Provider>& providers) const;
  void stop_events(uint64_t session) const { info_.call(103, session); }
  std::u16string provider_name(uintptr_t provider) const;

  ClassId type_of(uintptr_t object) const { return fetch(3, object); }
  uintptr_t make_weak_handle(uintptr_t object) const { return fetch(108, object, uint32_t{1}); }
  uintptr_t object_of(uintptr_t handle) const { return fetch(110, handle); }
  void destroy_handle(uintptr_t handle) const { info_.call(109, handle); }

  std::vector<ModuleId> modules() const { return enumerate(66); }
  std::optional<Module> module(ModuleId module) const;
  Object metadata_import(ModuleId module) const;

  FunctionId function_at(uintptr_t address) const;
  // One for each time that the method was compiled. The first is its first code.
  std::vector<uintptr_t> code_starts(FunctionId function, uintptr_t address) const;
  std::vector<IlRange> il_map(uintptr_t code_start) const;

  // Nothing unless it is a DynamicMethod or an IL stub.
  std::optional<std::string> dynamic_name(FunctionId function) const;
  std::optional<Definition> function(FunctionId function) const;
  std::optional<Definition> type(ClassId type) const;
  std::optional<Array> array(ClassId type) const;

 private:
  // For the calls whose last parameter is their result. 0 on failure.
  template <class... Arguments>
  uintptr_t fetch(size_t slot, Arguments... arguments) const {
    uintptr_t result = 0;
    return succeeded(info_.call(slot, arguments..., &result)) ? result : 0;
  }
  std::vector<uintptr_t> enumerate(size_t slot) const;

  Object info_;
};

}  // namespace sonde::clr
