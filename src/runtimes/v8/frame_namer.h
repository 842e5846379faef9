#pragma once

#include <unordered_map>

#include "agent/safe_memory.h"
#include "binary/number_map.h"
#include "runtimes/v8/builtins.h"
#include "runtimes/v8/code_table.h"
#include "sampling/v8_frames.h"

namespace sonde::v8 {

// Turns V8's frames into one session's locations, by what their addresses held at the time. On the writer
// thread.
class FrameNamer {
 public:
  FrameNamer(CodeTable& code, Builtins& builtins, Definitions& definitions)
      : code_(code), builtins_(builtins), definitions_(definitions) {}

  // As Runtime::name_frames.
  std::span<const uint64_t> name(std::span<const uint64_t> frames, uint64_t time);
  // For a function with no code, as V8's heap sampler gives it.
  record::Id location_of(const CodeName& name);
  void forget_names() { known_.clear(), locations_.clear(), functions_.clear(), modules_.clear(); }

 private:
  struct Known {
    CodeTable::Found placement;
    const Builtins::Builtin* builtin = nullptr;
    uint64_t frame = 0;
    bool native = false;
  };

  const Known& known(uint64_t frame, uint64_t time);
  void add_leaf(uintptr_t address, const sampling::v8::Leaf& leaf, uint64_t time);
  std::optional<uint64_t> frame_size_of(const Builtins::Builtin& builtin);
  bool lacks_frame(const Known& code, uintptr_t address, const sampling::v8::Leaf& leaf);
  record::Id describe(const Code& code, int64_t offset);
  record::Frame frame_in(const Code& function, Position position);
  record::Id function_of(const CodeName& name, const Script* script);
  record::Id module_of(const std::string& name, ModuleKind kind);

  CodeTable& code_;
  Builtins& builtins_;
  Definitions& definitions_;
  SafeMemory memory_;
  NumberMap<Known> known_;
  std::unordered_map<const Builtins::Builtin*, std::optional<uint64_t>> frame_sizes_;
  uint64_t isolate_changes_ = 0;
  std::map<std::vector<uint32_t>, record::Id> locations_;
  std::unordered_map<std::string, record::Id> functions_;
  std::map<std::string, record::Id> modules_;
  std::vector<uint64_t> named_;
};

}  // namespace sonde::v8
