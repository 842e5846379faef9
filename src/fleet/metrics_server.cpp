#include "fleet/metrics_server.h"

#include <netdb.h>
#include <poll.h>

#include <list>

#include "binary/error.h"
#include "binary/text.h"
#include "formats/counters.h"
#include "profile/builder.h"

namespace sonde {
namespace {

struct Caller {
  Descriptor socket;
  std::string request;
  std::optional<std::string> unsent;
};

}  // namespace

MetricsServer::MetricsServer(const std::string& address, Destination& next) : next_(next) {
  const size_t colon = address.rfind(':');
  const std::string port = trimmed(address.substr(colon + 1));
  std::string host = colon == std::string::npos ? "" : trimmed(address.substr(0, colon));
  if (host.empty() || folded(host) == "localhost") host = "127.0.0.1";
  const addrinfo hints{.ai_flags = AI_NUMERICSERV | AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (port.empty() || std::strtoul(port.c_str(), nullptr, 10) > UINT16_MAX ||
      getaddrinfo(host.starts_with('[') ? host.substr(1, host.size() - 2).c_str() : host.c_str(),
                  port.c_str(), &hints, &found) != 0)
    throw Error(
        "\"{}\" is not an address; write a port such as 9464, or an IP address and a port such as "
        "0.0.0.0:9464.",
        address)
        .with_status(2);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> place(found, freeaddrinfo);
  listener_ = Descriptor(socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  setsockopt(listener_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(listener_.get(), place->ai_addr, place->ai_addrlen) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), place->ai_addr, &place->ai_addrlen) != 0)
    throw Error("cannot listen on {}:{}: {}; choose another address for --metrics.", host, port,
                system_cause());
  url_ = fmt::format("http://{}:{}/metrics", host,
                     ntohs(reinterpret_cast<sockaddr_in*>(place->ai_addr)->sin_port));
  thread_ = std::thread([this] { serve(); });
}

MetricsServer::~MetricsServer() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

void MetricsServer::add(uint32_t stream, const record::Record& record) {
  next_.add(stream, record);
  const auto* counter = std::get_if<record::Counter>(&record);
  const auto* value = std::get_if<record::CounterValue>(&record);
  if (counter == nullptr && value == nullptr && !std::holds_alternative<record::Process>(record)) return;
  const std::lock_guard lock(mutex_);
  latest_[{stream, record.index(),
           counter != nullptr ? counter->id
           : value != nullptr ? value->counter
                              : 0}] = record;
}

void MetricsServer::end(uint32_t stream) {
  next_.end(stream);
  const std::lock_guard lock(mutex_);
  latest_.erase(latest_.lower_bound({stream, 0, 0}), latest_.lower_bound({stream + 1, 0, 0}));
}

std::string MetricsServer::answer(const std::string& request) {
  const bool found = request.starts_with("GET /metrics ") || request.starts_with("GET /metrics?");
  std::string body = "The counters are at /metrics.\n";
  if (found) {
    ProfileBuilder builder;
    std::unique_lock lock(mutex_);
    for (const auto& [key, record] : latest_) builder.add(std::get<0>(key), record);
    lock.unlock();
    body = counter_metrics(builder.profile(), find_counters(builder.profile(), {}));
  }
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: "
      "{}\r\nConnection: close\r\n\r\n{}",
      found ? "200 OK" : "404 Not Found", body.size(), body);
}

// No caller is waited for, and the oldest makes room for a new one.
void MetricsServer::serve() {
  constexpr size_t kMaxCallers = 32;
  constexpr size_t kMaxRequest = 16 << 10;
  const auto goes_on = [this](Caller& caller) {
    if (caller.unsent) {
      const ssize_t sent =
          send(caller.socket.get(), caller.unsent->data(), caller.unsent->size(), MSG_NOSIGNAL);
      return sent > 0 && !caller.unsent->erase(0, sent).empty();
    }
    char block[4096];
    const ssize_t size = recv(caller.socket.get(), block, sizeof block, 0);
    if (size <= 0 || caller.request.append(block, size).size() > kMaxRequest) return false;
    if (caller.request.ends_with("\r\n\r\n") || caller.request.ends_with("\n\n"))
      caller.unsent = answer(caller.request);
    return true;
  };
  for (std::list<Caller> callers;;) {
    std::vector<pollfd> watched{{listener_.get(), POLLIN, 0}};
    for (const Caller& caller : callers)
      watched.push_back({caller.socket.get(), static_cast<short>(caller.unsent ? POLLOUT : POLLIN), 0});
    poll(watched.data(), watched.size(), -1);
    if ((watched[0].revents & POLLHUP) != 0) return;
    size_t index = 0;
    callers.remove_if([&](Caller& caller) { return watched[++index].revents != 0 && !goes_on(caller); });
    if (Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)})
      callers.push_back({std::move(socket)});
    if (callers.size() > kMaxCallers) callers.pop_front();
  }
}

}  // namespace sonde
