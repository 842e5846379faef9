// A NativeAOT program has no profiling interface, so `sonde record` preloads the agent into it.

#include "agent/session.h"
#include "runtimes/native/native.h"

namespace sonde {
namespace {

[[gnu::constructor]] void start_if_preloaded() {
  const char* program = getenv(kPreloadVariable);
  const char* text = getenv(kSessionVariable);
  if (program == nullptr || text == nullptr) return;
  try {
    // The program's children inherit the preload, whatever they are.
    const auto request = SessionRequest::parse(text);
    if (request && own_executable() == program)
      Session::open(*request, std::make_shared<Native>(true), false)->start();
  } catch (const std::exception&) {
    return;  // `sonde` has gone; the program runs unprofiled
  }
}

}  // namespace
}  // namespace sonde
