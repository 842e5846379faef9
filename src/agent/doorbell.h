#pragma once

#include "agent/session.h"

namespace sonde {

using OpenSession = std::shared_ptr<Session> (*)(const SessionRequest& request, bool attached);

// For a runtime that cannot load the agent later. Starts the session that `sonde record` has put in the
// environment. Without one the agent lies dormant, and a thread waits on a socket in the temporary folder for
// this user or root to attach.
void start_or_wait(OpenSession open, const std::string& runtime) noexcept;

// That thread, or 0.
pid_t doorbell_thread();

}  // namespace sonde
