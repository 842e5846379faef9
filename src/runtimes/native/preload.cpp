// A NativeAOT program has no profiling interface, so `sonde record` preloads the agent into it.

#include "agent/session.h"
#include "runtimes/native/native.h"

namespace sonde {
namespace {

[[gnu::constructor]] void start_if_preloaded() {
  const char* program = getenv(kPreloadVariable);
  if (program == nullptr) return;
  try {
    // The program's children inherit the preload, whatever they are.
    if (const auto request = own_executable() == program ? SessionRequest::from_environment() : std::nullopt)
      Session::open(*request, std::make_shared<Native>(true), false)->start();
  } catch (const std::exception&) {
    return;  // `sonde` has gone; the program runs unprofiled
  }
}

}  // namespace
}  // namespace sonde
