#include "capture/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <filesystem>
#include <iomanip>
#include <sstream>

#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "recording/attach_message.h"
#include "symbols/elf_file.h"

namespace sonde {
namespace {

namespace fs = std::filesystem;

bool is_native_aot(const std::string& program) {
  const auto file = ElfFile::open(Descriptor(open(program.c_str(), O_RDONLY | O_CLOEXEC)));
  return file && file->section("__managedcode");
}

std::string with_entry(const char* name, const std::string& entry) {
  const std::string others = variable(name);
  return others.empty()                                                      ? entry
         : (":" + others + ":").find(":" + entry + ":") != std::string::npos ? others
                                                                             : others + ":" + entry;
}

// Ahead of the user's own options, so that their preloads are recorded too.
std::string node_options(const std::string& agent) {
  std::ostringstream option;
  option << "--require " << std::quoted(node_preload_path(agent));
  const std::string others = variable("NODE_OPTIONS");
  return others.find(option.str()) != std::string::npos ? others : trimmed(option.str() + " " + others);
}

void check_path(const std::string& agent, const char* separators) {
  if (agent.find_first_of(separators) != std::string::npos)
    throw Error("the runtime cannot load {}, because of the punctuation in its path; move Sonde elsewhere.",
                agent);
}

void set_agent_variables(const std::string& program, const SessionRequest& request) {
  Variables variables = agent_variables(agent_path());
  variables.emplace_back(kSessionVariable, request.to_text());
  if (is_native_aot(program)) {
    check_path(agent_path(), ": ");
    variables.insert(variables.end(), {{"LD_PRELOAD", with_entry("LD_PRELOAD", agent_path())},
                                       {kPreloadVariable, fs::canonical(program)}});
  }
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace

Variables agent_variables(const std::string& agent) {
  constexpr const char* kProfilers = "CORECLR_NOTIFICATION_PROFILERS";
  constexpr const char* kEnabled = "CORECLR_ENABLE_NOTIFICATION_PROFILERS";
  constexpr const char* kInlining = "DOTNET_RichDebugInfo";
  check_path(agent, ";=");
  // Each entry ends in ';', without which .NET 10 loads nothing. An outer `sonde record` gives way to this
  // one.
  std::string profilers;
  for (const std::string& entry : split(variable(kEnabled) == "1" ? variable(kProfilers) : "", ';')) {
    if (!entry.ends_with(kProfilerClassId)) profilers += entry + ";";
  }
  Variables variables{
      {kEnabled, "1"},
      {kProfilers, fmt::format("{}{}={};", profilers, agent, kProfilerClassId)},
      {kInlining, getenv(kInlining) != nullptr ? variable(kInlining) : "1"},
      {"MONO_ENV_OPTIONS", mono_options()},
      // Mono looks for its module on the library path. That folder holds no other library.
      {"LD_LIBRARY_PATH", with_entry("LD_LIBRARY_PATH", fs::path(agent).parent_path() / "sonde")}};
  // Node.js would not start without it.
  if (agent != agent_path() || access(node_preload_path(agent).c_str(), R_OK) == 0)
    variables.emplace_back("NODE_OPTIONS", node_options(agent));
  return variables;
}

std::string agent_path(CLibrary library) {
  const fs::path agent = fs::path(own_executable()).parent_path().parent_path() /
                         (library == CLibrary::musl ? "lib/sonde-musl" : "lib") / kAgentName;
  if (library == CLibrary::musl && access(agent.c_str(), R_OK) != 0)
    throw Error(
        "the process uses the musl C library, and this Sonde has no agent for it; use the tarball or the "
        ".deb.");
  if (access(agent.c_str(), R_OK) != 0) {
    throw Error("cannot read the agent {}: {}; keep Sonde's bin and lib folders together.", agent.string(),
                system_cause());
  }
  return agent;
}

std::string node_preload_path(const std::string& agent) {
  return fs::path(agent).parent_path() / "sonde" / "node" / "register.js";
}

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  std::istringstream folders(variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path path = fs::path(folder.empty() ? "." : folder) / name;
    if (std::error_code ignored; fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0)
      return path;
  }
  return std::nullopt;
}

std::string setting_that_disables_profiling() {
  for (const char* name :
       {"DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_Profiler", "COMPlus_EnableDiagnostics"}) {
    if (variable(name) == "0") return name + std::string("=0");
  }
  return {};
}

LaunchedCommand::LaunchedCommand(const std::vector<std::string>& command, const SessionRequest& request,
                                 const SignalQueue& signals)
    : signals_(signals) {
  set_agent_variables(find_program(command[0]).value_or(""), request);
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());

  // The pipe closes on exec, or else carries the reason why not.
  int ends[2];
  pid_ = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
  if (pid_ < 0) throw Error("cannot start a process: {}.", system_cause());
  if (pid_ == 0) {
    signals.restore();
    execvp(arguments[0], arguments.data());
    const int cause = errno;
    write_all(ends[1], bytes_at(reinterpret_cast<uintptr_t>(&cause), sizeof cause));
    _exit(127);
  }
  close(ends[1]);
  const std::string failure = read_all(Descriptor(ends[0]).get()).value_or("");
  if (failure.empty()) return;
  waitpid(pid_, nullptr, 0);
  const int cause = read_at<int>(failure, 0);
  if (command[0].ends_with(".dll")) {
    throw Error("{0} is not a command; put `dotnet {0}` after the `--`.", command[0]).with_status(126);
  }
  if (cause == ENOENT)
    throw Error("cannot find the command \"{}\"; check its name and PATH.", command[0]).with_status(127);
  throw Error("cannot run \"{}\": {}.", command[0], std::strerror(cause)).with_status(126);
}

std::optional<int> LaunchedCommand::handle_signals() {
  while (const auto signal = signals_.next()) {
    // The terminal signals the whole group, so the command has had those already.
    const bool to_us_alone = signal->ssi_code != SI_KERNEL && static_cast<pid_t>(signal->ssi_pid) != pid_;
    if (signal->ssi_signo != SIGCHLD && to_us_alone && !status_)
      kill(pid_, static_cast<int>(signal->ssi_signo));
  }
  // As a container's first process, Sonde inherits every orphan.
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (ended == pid_) status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return status_;
}

int LaunchedCommand::wait() {
  for (pollfd queue{signals_.fd(), POLLIN, 0};; poll(&queue, 1, -1)) {
    if (const auto status = handle_signals()) return *status;
  }
}

bool may_join_launch(const ucred& peer) {
  if (peer.uid == geteuid()) return true;
  for (std::string pid = std::to_string(peer.pid); !pid.empty() && pid != "0";) {
    pid = status_field(read_file(fmt::format("/proc/{}/status", pid)).value_or(""), "PPid");
    if (pid == std::to_string(getpid())) return true;
  }
  return false;
}

}  // namespace sonde
