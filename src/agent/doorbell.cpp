#include "agent/doorbell.h"

#include <sys/stat.h>

#include <algorithm>

#include "agent/signals.h"
#include "binary/thread_id.h"
#include "recording/attach_message.h"

namespace sonde {
namespace {

std::atomic<pid_t> thread_id{0};
pid_t owner = 0;
char socket_path[sizeof sockaddr_un::sun_path];

uint32_t start(OpenSession open, const std::optional<SessionRequest>& request, bool attached) try {
  if (!request) return kAttachOtherVersion;
  if (Session::current()) return kAttachBusy;
  if (Session::process_is_ending()) return kAttachFailed;
  open(*request, attached)->start();
  return 0;
} catch (const std::exception&) {
  return kAttachFailed;
}

// The descriptor is never closed: if the program closes it, the number may become its own.
void answer(int listener, OpenSession open) {
  thread_id = own_thread_id();
  for (;;) {
    const Descriptor caller(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (!caller && (errno == EBADF || errno == ENOTSOCK || errno == EINVAL)) return;
    if (!caller) std::this_thread::sleep_for(std::chrono::seconds(1));
    const auto peer = peer_of(caller.get());
    if (peer && (peer->uid == geteuid() || peer->uid == 0))
      answer_attach(caller.get(),
                    [&](const std::string& text) { return start(open, SessionRequest::parse(text), true); });
  }
}

}  // namespace

pid_t doorbell_thread() { return thread_id; }

void start_or_wait(OpenSession open, const std::string& runtime) noexcept try {
  if (start(open, SessionRequest::from_environment(), false) == 0) return;
  const char* folder = getenv("TMPDIR");
  const std::string name = kDoorbellPrefix + std::to_string(owner = getpid()) + "-" +
                           std::to_string(monotonic_now() % kSecond) + "-" + runtime;
  const std::string usual = std::string(folder != nullptr && *folder == '/' ? folder : "/tmp") + "/" + name;
  const std::string path = usual.size() < sizeof socket_path ? usual : "/tmp/" + name;
  path.copy(socket_path, sizeof socket_path - 1);
  const SocketAddress address(path);
  const int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fchmod(listener, 0600) != 0 || bind(listener, address.get(), address.size) != 0 ||
      listen(listener, 4) != 0)
    return void(close(listener));
  std::atexit([] {
    if (getpid() == owner) unlink(socket_path);
  });
  start_agent_thread([=] { answer(listener, open); }).detach();
} catch (const std::exception&) {
  return;  // the program runs on, and cannot be attached to
}

}  // namespace sonde
