#pragma once

// What CoreCLR keeps beside each method that it compiles (vm/codeman.h and vm/debuginfostore.cpp). No
// interface gives the unwind data, and the events that give the rest cost time for every method, sampled or
// not, and miss all that was compiled before an attach. So Sonde reads it in place, checking each pointer and
// size first.

#include "runtimes/coreclr/abi.h"
#include "runtimes/coreclr/unwind_info.h"

namespace sonde::clr {

// Throws Malformed unless all of it is mapped.
Bytes checked_bytes(uintptr_t address, size_t size);

class JitCode {
 public:
  // The newest runtime whose debug information has been tested. Later ones get plain frames.
  static constexpr int kLastKnownVersion = 10;

  struct InlineFrame {
    FunctionId function;
    uint32_t il_offset;  // kNoOffset if unknown
    // Except in the last frame: all that was inlined straight into this one, in order, and which is next.
    std::vector<FunctionId> inlinees;
    size_t next_inlinee = 0;
  };
  static constexpr uint32_t kNoOffset = UINT32_MAX;
  static constexpr uint32_t kInPrologue = UINT32_MAX - 1;

  // Nothing unless `start` begins JIT-compiled code of `function`.
  static std::optional<JitCode> at(uintptr_t start, FunctionId function);

  // The rest throws Malformed.
  RuntimeFunction body() const { return read_at<RuntimeFunction>(functions_, 0); }
  uintptr_t base() const { return start_ - body().begin; }
  Bytes runtime_functions() const { return functions_; }
  Bytes unwind_info(const RuntimeFunction& function) const;

  // The methods at `address`, outermost first. Empty unless the process began with DOTNET_RichDebugInfo=1.
  std::vector<InlineFrame> inline_frames(uintptr_t address) const;
  // The runtime does not store the tier with the code, but the code shows it. Nothing when it does not.
  std::optional<bool> optimized(const Prologue& prologue) const;

 private:
  struct DebugInfo {
    bool has_patchpoints = false;
    Bytes rich;
    uintptr_t standard = 0;
  };
  DebugInfo debug_info() const;

  uintptr_t start_ = 0;
  FunctionId function_ = 0;
  uintptr_t debug_info_ = 0;
  Bytes functions_;
};

}  // namespace sonde::clr
