#pragma once

#include "agent/session.h"

namespace sonde::api {

// How the runtime that the agent has joined opens a session for the process itself. It is called on a thread
// of the agent's, and may throw.
using Opener = std::shared_ptr<Session> (*)(const SessionRequest& request);
void set_opener(Opener opener);

// Opens and starts one, first joining the runtime if need be. Throws Failure.
std::shared_ptr<Session> start_own_session(const SessionRequest& request);

// The path of libsonde.so itself, and not of the link by which Mono loads it.
std::string own_library();

}  // namespace sonde::api
