#pragma once

// Which signals the agent uses. Its handlers stay installed for good, doing nothing between sessions, because
// a signal may still be on its way when a session ends.

#include <csignal>
#include <functional>
#include <thread>

namespace sonde {

// Ignored by default and passed on silently by debuggers. So it cannot kill the program after an exec, or
// when a crash handler resets all signals.
constexpr int kPreferredSignal = SIGURG;

// The signal to sample with: one that is ours already, or else a free one. The program's own handlers are
// never replaced. Returns 0 when no signal is safe.
int claim_sample_signal();

// Starts a thread of the agent's, which takes none of the program's signals. One that calls managed code must
// still take the runtime's own.
enum class RunsManagedCode : bool { no, yes };
std::thread start_agent_thread(std::function<void()> work, RunsManagedCode managed = RunsManagedCode::no);

// Puts the greeting's handler in front of the runtime's own for that signal.
void share_greeting_signal(int signal);

}  // namespace sonde
