#include "runtimes/coreclr/self_attach.h"

#include <dlfcn.h>

#include <filesystem>

#include "recording/api_failure.h"
#include "recording/attach_message.h"
#include "runtimes/coreclr/core_clr.h"

namespace sonde::clr {
namespace {

// Its path depends on what TMPDIR was at the start, so it is looked for among the descriptors.
std::optional<std::string> own_diagnostics_socket() {
  const std::string name = "dotnet-diagnostic-" + std::to_string(getpid()) + "-";
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    sockaddr_un address{};
    socklen_t size = sizeof address - 1;
    const auto fd = static_cast<int>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size) == 0 && address.sun_family == AF_UNIX &&
        strstr(address.sun_path, name.c_str()) != nullptr)
      return address.sun_path;
  }
  return std::nullopt;
}

}  // namespace

void attach_to_own_runtime() {
  if (const auto path = own_diagnostics_socket()) {
    const Descriptor channel(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const SocketAddress address(*path);
    const auto result = connect(channel.get(), address.get(), address.size) == 0
                            ? request_attach(channel.get(), kAgentName, std::string(kLoadOnly))
                            : std::nullopt;
    if (result && (*result == kOk || *result == kAttachResumed)) return;
  }
  if (dlopen(kRuntimeLibrary, RTLD_LAZY | RTLD_NOLOAD) == nullptr) return;
  throw api::Failure(SONDE_ERROR_UNSUPPORTED,
                     "the runtime will not load a profiler; run on .NET 8 or later, without "
                     "DOTNET_EnableDiagnostics=0, and with a TMPDIR that is short and writable.");
}

}  // namespace sonde::clr
