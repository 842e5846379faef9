#pragma once

// Between libsonde.so, which has the C API's symbols and the sampling, and libsonde-profile.so, which has
// what needs the profile model. Each has its own C++ library, so nothing but plain data crosses.

#include <sonde.h>

namespace sonde {

struct AgentControl {
  // Encoded records, on the writer thread.
  using Tap = void (*)(const char* records, size_t size);
  enum class Owner : uint8_t {
    caller,          // this call started the session
    paused_command,  // `sonde record --paused`: the calls choose what it records, and get a copy
    command,         // the calls change nothing, and get nothing
  };

  const char* version;
  // `session` tells one of the command's from the next.
  sonde_status (*begin)(uint32_t events, uint32_t rate, uint32_t wall_rate, Tap tap, Owner* owner,
                        uint64_t* session);
  // Each of these returns once all so far has been through the tap.
  void (*set_paused)(uint64_t session, bool paused);
  void (*flush)(uint64_t session);
  void (*end)(uint64_t session);
  // Sets the thread's last error, and returns the status.
  sonde_status (*fail)(sonde_status status, const char* message);
  const char* (*last_error)();
};

// The library's one symbol beside the API's. Returns false if it is from another release.
using JoinAgent = bool (*)(const AgentControl* agent);
constexpr const char* kJoinAgent = "sonde_join_agent";

}  // namespace sonde
