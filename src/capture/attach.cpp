#include "capture/attach.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "binary/error.h"
#include "binary/files.h"
#include "capture/collector.h"
#include "capture/launch.h"
#include "recording/attach_message.h"

namespace sonde {
namespace {

constexpr const char* kSocketName = "socket";

// A short path to a file in an open folder, which no rename or symlink above the folder can redirect.
std::string through(const Descriptor& folder, std::string_view name) {
  return fmt::format("/proc/self/fd/{}/{}", folder.get(), name);
}

Descriptor open_socket_folder(const Target& target) {
  return Descriptor(open(target.outside_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

Descriptor connect_to(const Target& target, const Descriptor& folder) {
  Descriptor channel(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval timeout{kAttachTimeoutSeconds, 0};
  setsockopt(channel.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  const SocketAddress address(through(folder, target.socket_name));
  if (connect(channel.get(), address.get(), address.size) != 0) {
    throw Error(
        "cannot reach the diagnostics socket {}/{} of process {}: {}; if it was deleted, restart the "
        "process.",
        target.socket_folder, target.socket_name, target.pid, system_cause());
  }
  if (const auto peer = peer_of(channel.get()); !peer || peer->pid != target.pid) {
    throw Error("another process has taken over the diagnostics socket of process {}; restart it.",
                target.pid);
  }
  return channel;
}

// A folder beside the target's socket, where it can find the agent and our socket whatever its mounts are.
// The folder stays ours and cannot be listed; only the target's user can open the files.
class Stage {
 public:
  Stage(const Target& target, const Descriptor& parent)
      : target_(target), parent_(parent), name_(random_name()) {
    require(mkdirat(parent.get(), name_.c_str(), 0700) == 0);
    folder_ =
        Descriptor(openat(parent.get(), name_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    require(folder_ && fstat(folder_.get(), &status) == 0);
    if (status.st_uid != geteuid() || (status.st_mode & 077) != 0) {
      throw Error("someone replaced Sonde's folder in {}; try again.", target.outside_path());
    }
  }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() {
    for (const char* file : {kAgentName, kSocketName}) unlinkat(folder_.get(), file, 0);
    unlinkat(parent_.get(), name_.c_str(), AT_REMOVEDIR);
  }

  std::string inside_path(const char* file) const {
    return fmt::format("{}/{}/{}", target_.socket_folder, name_, file);
  }

  Descriptor listen() const {
    Descriptor listener = listen_at(through(folder_, kSocketName));
    hand_over(kSocketName, 0600);
    return listener;
  }

  // A copy, so that nothing that happens to the installed file can reach into the target.
  std::string agent() const {
    if (target_.has_agent) return kAgentName;  // the loader finds a loaded library by its soname
    if (struct statvfs mount{}; fstatvfs(folder_.get(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0)
      return agent_path(target_.library);
    const Descriptor copy(openat(folder_.get(), kAgentName, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500));
    const auto agent = read_file(agent_path(target_.library));
    require(copy && agent && write_all(copy.get(), *agent));
    hand_over(kAgentName, 0500);
    return inside_path(kAgentName);
  }

 private:
  void require(bool succeeded) const {
    if (succeeded) return;
    throw Error(
        "cannot put the agent in {} of process {}: {}; make room there, or start the program under `sonde "
        "record`.",
        target_.socket_folder, target_.pid, system_cause());
  }
  void hand_over(const char* file, mode_t mode) const {
    require(fchmodat(folder_.get(), file, mode, 0) == 0);
    if (target_.user == geteuid()) return;
    require(fchownat(folder_.get(), file, target_.user, -1, AT_SYMLINK_NOFOLLOW) == 0 &&
            fchmod(folder_.get(), 0711) == 0);
  }

  const Target& target_;
  const Descriptor& parent_;
  std::string name_;
  Descriptor folder_;
};

void explain(uint32_t result, pid_t pid) {
  constexpr uint32_t kModuleNotFound = 0x8007007E;
  constexpr uint32_t kNoInterface = 0x80004002;
  constexpr uint32_t kNotYetAvailable = 0x8013135B;
  switch (result) {
    case 0:
    case kAttachResumed: return;
    case kAttachBusy: throw Error("process {} is being recorded already; end that recording first.", pid);
    case kAttachOtherVersion:
      throw Error("process {} holds the agent of another Sonde release; use that one, or restart it.", pid);
    case kAttachFailed:
      throw Error("the agent could not start in process {}; it may be out of memory or descriptors.", pid);
    case kNoInterface: throw Error("process {} runs a .NET older than 8; run it on a newer runtime.", pid);
    case kNotYetAvailable: throw Error("the runtime in process {} is still starting; try again.", pid);
    case kModuleNotFound:
      throw Error(
          "process {} cannot load the agent, which needs glibc {}.{} and a temporary folder that allows "
          "execution; build Sonde on that process's system.",
          pid, __GLIBC__, __GLIBC_MINOR__);
    default:
      throw Error(
          "the runtime in process {} refused the agent with 0x{:08X}; if it has "
          "DOTNET_EnableDiagnostics_Profiler=0, "
          "restart it without.",
          pid, result);
  }
}

}  // namespace

void check_reachable(const Target& target) { connect_to(target, open_socket_folder(target)); }

Descriptor attach(const Target& target, SessionRequest request) {
  const Descriptor folder = open_socket_folder(target);
  // This comes first: it proves that the folder is the target's, whatever symlinks led to it.
  const Descriptor channel = connect_to(target, folder);
  const Stage stage(target, folder);
  Descriptor listener = stage.listen();
  request.socket = stage.inside_path(kSocketName);
  const auto result = request_attach(channel.get(), stage.agent(), request.to_text());
  if (!result) {
    throw Error("process {} did not answer on its diagnostics socket; it may be hung or exiting.",
                target.pid);
  }
  explain(*result, target.pid);
  return listener;
}

}  // namespace sonde
