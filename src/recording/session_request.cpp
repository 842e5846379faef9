#include "recording/session_request.h"

#include <cstddef>
#include <cstdlib>
#include <cstring>

namespace sonde {
namespace {
constexpr std::string_view kProtocol = "3:";
}

std::string SessionRequest::to_text() const {
  std::string text(kProtocol);
  std::apply([&](auto... field) { ((text += std::to_string(static_cast<uint32_t>(field)) + ":"), ...); },
             fields());
  return text + counter_sources + ";" + socket;
}

std::optional<SessionRequest> SessionRequest::parse(const std::string& text) {
  if (!text.starts_with(kProtocol)) return std::nullopt;
  SessionRequest request;
  const char* rest = text.c_str() + kProtocol.size();
  const auto read = [&]<class Field>(Field& field) {
    char* end = nullptr;
    field = static_cast<Field>(std::strtoul(rest, &end, 10));
    rest = end + 1;
    return *end == ':';
  };
  const bool whole = std::apply([&](auto&... field) { return (read(field) && ...); }, request.fields());
  if (!whole || request.rate == 0 || request.wall_rate == 0) return std::nullopt;
  const char* separator = std::strchr(rest, ';');
  if (separator == nullptr) return std::nullopt;
  request.counter_sources.assign(rest, separator);
  request.socket = separator + 1;
  return request;
}

void add_mono_option() {
  const char* given = getenv("MONO_ENV_OPTIONS");
  const std::string options = given != nullptr ? given : "";
  if (options.find("--profile=sonde") == std::string::npos)
    setenv("MONO_ENV_OPTIONS", ("--profile=sonde " + options).c_str(), 1);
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
