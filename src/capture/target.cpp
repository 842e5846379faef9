#include "capture/target.h"

#include <unistd.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "capture/launch.h"
#include "recording/program_name.h"
#include "recording/session_request.h"

namespace sonde {
namespace {

namespace fs = std::filesystem;

// Its path does not follow from the pid: the process may have its own TMPDIR and its own view of pids.
std::optional<fs::path> find_diagnostics_socket(const std::string& proc) {
  std::set<std::string> descriptors;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(proc + "/fd", ignored))
    descriptors.insert(fs::read_symlink(entry, ignored));
  std::istringstream table(read_file(proc + "/net/unix").value_or(""));
  for (std::string row; std::getline(table, row);) {
    if (row.find("dotnet-diagnostic-") == std::string::npos && row.find(kDoorbellPrefix) == std::string::npos)
      continue;
    std::istringstream columns(row);
    std::string inode;
    for (int column = 0; column < 7; ++column) columns >> inode;
    std::string path;
    std::getline(columns >> std::ws, path);
    if (descriptors.contains("socket:[" + inode + "]")) return path;
  }
  return std::nullopt;
}

std::string shared_runtime_version(const std::string& maps) {
  constexpr std::string_view kFolder = "/Microsoft.NETCore.App/";
  const size_t at = maps.find(kFolder);
  if (at == std::string::npos) return {};
  const size_t start = at + kFolder.size();
  return printable(maps.substr(start, maps.find_first_of("/\n", start) - start));
}

}  // namespace

Target Target::inspect(pid_t pid) {
  const std::string proc = fmt::format("/proc/{}", pid);
  const std::string status = read_file(proc + "/status").value_or("");
  const std::string state = status_field(status, "State");
  if (state.empty() || state.starts_with('Z'))
    throw Error("there is no process {}; `sonde ps` lists those that can be profiled.", pid);
  if (const std::string process = status_field(status, "Tgid"); process != std::to_string(pid)) {
    throw Error("{0} is a thread of process {1}; use --pid {1}.", pid, process);
  }
  Target target{.pid = pid};
  uid_t real_user = 0;
  std::istringstream(status_field(status, "Uid")) >> real_user >> target.user;
  const auto maps = read_file(proc + "/maps");
  if (geteuid() != 0 && target.user != geteuid()) {
    throw Error("process {} belongs to another user (uid {}); run Sonde as that user or as root.", pid,
                target.user);
  }
  if (!maps)
    throw Error("cannot look into process {}: {}; run Sonde as root, with CAP_SYS_PTRACE.", pid,
                system_cause());

  const auto maps_have = [&](std::string_view text) { return maps->find(text) != std::string::npos; };
  target.library = maps_have("/ld-musl-") ? CLibrary::musl : CLibrary::glibc;
  const std::string version = shared_runtime_version(*maps);
  const auto socket = find_diagnostics_socket(proc);
  target.name = printable(program_name(read_file(proc + "/cmdline").value_or("")));
  if (!socket && (maps_have("/mono-sgen") || maps_have("/libmonosgen-"))) {
    throw Error(
        "process {} ({}) runs Mono, which can load a profiler only as it starts; restart it with "
        "LD_PRELOAD={}.",
        pid, target.name, agent_path());
  }
  if (std::error_code ignored; !socket && (maps_have("/libnode.so") ||
                                           fs::read_symlink(proc + "/exe", ignored).filename() == "node")) {
    throw Error(
        "process {} ({}) runs Node.js without the agent; restart it with NODE_OPTIONS='--require {}'.", pid,
        target.name, node_preload_path(agent_path(target.library)));
  }
  if (!socket && !maps_have("/libcoreclr.so") && !maps_have("/memfd:doublemapper")) {
    throw Error(
        "process {} ({}) is not running .NET, Mono or Node.js; `sonde ps` lists those that can be profiled.",
        pid, target.name);
  }
  if (!version.empty() && std::strtol(version.c_str(), nullptr, 10) < kOldestDotnet) {
    throw Error("process {} runs .NET {}, and Sonde needs {} or later; run it on a newer runtime.", pid,
                version, kOldestDotnet);
  }
  agent_path(target.library);
  if (!socket) {
    throw Error(
        "process {} has diagnostics switched off; restart it without DOTNET_EnableDiagnostics=0, and with a "
        "TMPDIR "
        "that is short and writable.",
        pid);
  }
  if (state.starts_with('T') || state.starts_with('t'))
    throw Error("process {} is stopped; let it continue first.", pid);
  target.runtime = version.empty() ? ".NET" : ".NET " + version;
  target.socket_folder = socket->parent_path();
  target.socket_name = socket->filename();
  if (target.socket_name.starts_with(kDoorbellPrefix))
    target.runtime = printable(split(target.socket_name, '-').back());
  target.has_agent = maps_have("/libsonde.so");
  target.has_seccomp_filter = status_field(status, "Seccomp") == "2";
  return target;
}

std::string Target::outside_path() const {
  return fmt::format("/proc/{}/{}/{}", pid, socket_folder.starts_with('/') ? "root" : "cwd", socket_folder);
}

}  // namespace sonde
