#pragma once

#include "binary/descriptor.h"
#include "capture/target.h"
#include "recording/session_request.h"

namespace sonde {

// Has the target load the agent and start sampling. Returns the listening socket, on which the agent's
// connection is waiting. Leaves no file behind. Throws Error.
Descriptor attach(const Target& target, SessionRequest request);

// Checks that the target answers on its diagnostics socket. Throws Error.
void check_reachable(const Target& target);

}  // namespace sonde
