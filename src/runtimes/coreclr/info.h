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

  Info() = default;
  explicit Info(Object info) : info_(info) {}
  explicit operator bool() const { return static_cast<bool>(info_); }

  void set_event_mask(uint32_t low, uint32_t high) const { info_.call(82, low, high); }
  Version version() const;
  uint32_t os_thread(ThreadId thread) const;

  std::vector<ModuleId> modules() const;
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
  Object info_;
};

}  // namespace sonde::clr
