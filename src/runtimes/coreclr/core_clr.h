#pragma once

#include "agent/runtime.h"
#include "runtimes/coreclr/function_names.h"
#include "runtimes/coreclr/jit_code.h"

namespace sonde::clr {

// CoreCLR as a source of code, for the length of one session.
class CoreClr : public Runtime {
 public:
  explicit CoreClr(Info info);

  // Turns on the callbacks that a session needs. end() turns them off, and then the agent costs nothing.
  void listen() const;
  Modules& modules() { return modules_; }
  // Only while the writer is held off.
  void forget_function(FunctionId function);
  void forget_module(ModuleId module);

  Facts facts() const override;
  ModuleKind classify_library(const std::string& name) const override;
  void begin(Definitions& definitions) override;
  void end() noexcept override;
  std::optional<Region> find(uintptr_t address) override;
  record::Location describe(const Region& region, uintptr_t address) override;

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
};

}  // namespace sonde::clr
