#include "recording/session_request.h"

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "binary/files.h"
#include "binary/quantities.h"
#include "binary/text.h"

namespace sonde {
namespace {
constexpr std::string_view kProtocol = "4:";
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

std::string mono_options() {
  const std::string options = variable("MONO_ENV_OPTIONS");
  return options.find("--profile=sonde") != std::string::npos ? options
                                                              : trimmed("--profile=sonde " + options);
}

Rotation Rotation::read(std::string folder, const std::string& period, const std::string& keep,
                        const std::string& max_size) {
  constexpr uint64_t kLeastSize = 1'000'000;
  const auto seconds = [](const std::string& text, const char* usual) {
    const uint64_t microseconds = read_duration(text.empty() ? usual : text).value_or(0);
    if (microseconds < 1'000'000)
      throw std::invalid_argument(
          "\"" + text + "\" is not a duration between 1s and 365d; write one such as 30s, 5m or 24h.");
    return static_cast<uint32_t>(microseconds / 1'000'000);
  };
  Rotation rotation{std::move(folder), seconds(period, kUsualPeriod), seconds(keep, kUsualKeep),
                    read_size(max_size.empty() ? kUsualMaxSize : max_size).value_or(0)};
  if (rotation.max_size < kLeastSize)
    throw std::invalid_argument("\"" + max_size +
                                "\" is not a size of at least 1MB; write one such as 500MB or 2GB.");
  return rotation;
}

void SessionRequest::set_events(const std::string& list) {
  events = 0;
  for (const std::string& name : split(folded(list), ',')) {
    const auto* found = std::ranges::find(kEventNames, name);
    if (found != kEventNames.end()) {
      events |= 1U << (found - kEventNames.begin());
    } else if (name == "all" || name == "counters") {
      counter_interval = 1000;
      if (name == "all") events = kAllEvents, events_optional = true;
    } else {
      std::string text = "there is no event \"" + name + "\"; choose from ";
      for (const std::string_view event : kEventNames) text.append(event).append(", ");
      throw std::invalid_argument(text + "counters and all.");
    }
  }
  if (events == 0 && counter_interval == 0) events = bit(Event::cpu);
}

std::optional<SessionRequest> SessionRequest::from_environment() try {
  if (const char* text = getenv(kSessionVariable)) return parse(text);
  const std::string folder = trimmed(variable(kFolderVariable));
  if (folder.empty()) return std::nullopt;
  // The program may change its directory.
  const std::unique_ptr<char, void (*)(void*)> here(folder[0] == '/' ? nullptr : getcwd(nullptr, 0), free);
  SessionRequest request{.endless = true,
                         .own_folder = Rotation::read(
                             here ? here.get() + ("/" + folder) : folder, trimmed(variable(kRotateVariable)),
                             trimmed(variable(kKeepVariable)), trimmed(variable(kMaxSizeVariable)))};
  request.set_events(variable(kEventsVariable));
  const std::string rate = trimmed(variable(kRateVariable));
  char* end = nullptr;
  request.set_rate(rate.empty() ? kContinuousRate
                                : std::min<uint64_t>(std::strtoul(rate.c_str(), &end, 10), UINT32_MAX));
  if (request.rate == 0 || request.rate > kMaxRate || (end != nullptr && *end != '\0'))
    throw std::invalid_argument(kRateVariable + std::string(" is not a whole number from 1 to 20000."));
  return request;
} catch (const std::invalid_argument& cause) {
  warn_in_program(std::string("this process is not profiled: ") + cause.what());
  return std::nullopt;
}

void warn_in_program(const std::string& text) {
  write_all(STDERR_FILENO, "sonde: " + printable(text) + "\n");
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
