// A NativeAOT program has no profiling interface, and needs none: its methods are ELF functions with
// .eh_frame. `sonde record` preloads the agent into it.

#include "agent/session.h"
#include "binary/files.h"

namespace sonde {
namespace {

class NativeAot : public Runtime {
 public:
  Facts facts() const override { return {.name = ".NET NativeAOT", .inlining_known = true}; }
  ModuleKind classify_library(const std::string& name) const override {
    return name == program_ ? ModuleKind::managed : ModuleKind::native;
  }

  std::optional<Region> find(uintptr_t /*address*/) override { return std::nullopt; }
  record::Location describe(const Region& /*region*/, uintptr_t /*address*/) override { return {}; }

  explicit NativeAot(std::string program) : program_(std::move(program)) {}

 private:
  std::string program_;
};

[[gnu::constructor]] void start_if_preloaded() {
  const char* program = getenv(kPreloadVariable);
  const char* text = getenv(kSessionVariable);
  if (program == nullptr || text == nullptr) return;
  try {
    // The program's children inherit the preload, whatever they are.
    const std::string self = own_executable();
    const auto request = SessionRequest::parse(text);
    if (request && self == program)
      Session::open(*request, std::make_shared<NativeAot>(base_name(self)), false)->start();
  } catch (const std::exception&) {
    return;  // `sonde` has gone; the program runs unprofiled
  }
}

}  // namespace
}  // namespace sonde
