#pragma once

#include <dlfcn.h>

#include "agent/runtime.h"
#include "binary/files.h"

namespace sonde {

// A program whose code is all ELF functions with unwind data: one in C or C++, or a NativeAOT one.
class Native : public Runtime {
 public:
  Facts facts() const override {
    return {.name = native_aot_ ? ".NET NativeAOT" : "native code", .inlining_known = true};
  }
  ModuleKind classify_library(const std::string& name) const override {
    return native_aot_ && name == program_ ? ModuleKind::managed : ModuleKind::native;
  }
  std::optional<Region> find(uintptr_t /*address*/) override { return std::nullopt; }
  record::Location describe(const Region& /*region*/, uintptr_t /*address*/) override { return {}; }

  explicit Native(bool known_to_be_aot = false)
      : native_aot_(known_to_be_aot || dlsym(RTLD_DEFAULT, "DotNetRuntimeDebugHeader") != nullptr) {}

 private:
  const bool native_aot_;
  const std::string program_ = base_name(own_executable());
};

}  // namespace sonde
