#include "recording/session_request.h"

#include <cstddef>
#include <cstdlib>

namespace sonde {
namespace {
constexpr std::string_view kProtocol = "1:";
}

std::string SessionRequest::to_text() const {
  return std::string(kProtocol) + std::to_string(rate) + ":" + socket;
}

std::optional<SessionRequest> SessionRequest::parse(const std::string& text) {
  if (!text.starts_with(kProtocol)) return std::nullopt;
  char* end = nullptr;
  const auto rate = static_cast<uint32_t>(std::strtoul(text.c_str() + kProtocol.size(), &end, 10));
  if (rate == 0 || *end != ':') return std::nullopt;
  return SessionRequest{rate, end + 1};
}

SocketAddress::SocketAddress(const std::string& name) {
  address.sun_family = AF_UNIX;
  size = offsetof(sockaddr_un, sun_path) + name.copy(address.sun_path, sizeof address.sun_path - 1);
  if (name.starts_with('@')) address.sun_path[0] = '\0';
}

std::optional<ucred> peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

}  // namespace sonde
