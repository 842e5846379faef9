#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "capture/signal_queue.h"
#include "recording/session_request.h"

namespace sonde {

// libsonde.so, beside this program's folder. Throws Error.
enum class CLibrary : bool { glibc, musl };
std::string agent_path(CLibrary library = CLibrary::glibc);

// The script that loads it into Node.js.
std::string node_preload_path(const std::string& agent);

// What has each runtime load the agent, with what this environment has in those variables. Throws Error.
using Variables = std::vector<std::pair<std::string, std::string>>;
Variables agent_variables(const std::string& agent);

// Where the shell would find the program, or nothing.
std::optional<std::string> find_program(const std::string& name);

// The setting in this environment that switches .NET's profiling interface off, or nothing.
std::string setting_that_disables_profiling();

// The command, running with the agent set to load into it and into all that it starts.
class LaunchedCommand {
 public:
  // Throws Error, with the shell's statuses 126 and 127.
  LaunchedCommand(const std::vector<std::string>& command, const SessionRequest& request,
                  const SignalQueue& signals);

  // Passes on the signals that were sent to Sonde alone. Gives the exit status once the command has ended.
  std::optional<int> handle_signals();
  int wait();

 private:
  const SignalQueue& signals_;
  pid_t pid_;
  std::optional<int> status_;
};

// This user's processes, and any that the command started as another user.
bool may_join_launch(const ucred& peer);

}  // namespace sonde
