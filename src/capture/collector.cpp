#include "capture/collector.h"

#include <poll.h>

#include <algorithm>
#include <random>

#include "binary/error.h"
#include "recording/session_request.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

// With the agent's own tenth of a second, this keeps the file less than a second behind.
constexpr auto kStoreInterval = 750ms;
// An agent answers within a second, unless its process is stopped.
constexpr auto kPatience = 1500ms;

}  // namespace

Descriptor listen_at(const std::string& name) {
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const SocketAddress address(name);
  if (!listener || bind(listener.get(), address.get(), address.size) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw Error("cannot make a socket for the agent: {}.", system_cause());
  }
  return listener;
}

std::string random_name() {
  std::random_device random;
  return fmt::format("sonde-{:08x}{:08x}", random(), random());
}

void Collector::accept_waiting() {
  while (Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    const auto peer = peer_of(socket.get());
    if (peer && admit_(*peer))
      streams_.emplace_back(std::move(socket), peer->pid, ++agents_seen_, symbols_, destination_);
  }
}

void Collector::store_all() {
  destination_.flush();
  next_store_ = Clock::now() + kStoreInterval;
}

bool Collector::step(int other, Clock::time_point deadline) {
  std::vector<pollfd> watched{{other, POLLIN, 0}, {listener_.get(), POLLIN, 0}};
  for (const AgentStream& stream : streams_) watched.push_back({stream.socket(), POLLIN, 0});
  const auto wait =
      std::chrono::ceil<std::chrono::milliseconds>(std::min(deadline, next_store_) - Clock::now());
  poll(watched.data(), watched.size(), static_cast<int>(std::max(wait, 0ms).count()));

  size_t index = 2;
  streams_.remove_if([&](AgentStream& stream) {
    if (watched[index++].revents == 0 || stream.receive()) return false;
    stream.end();
    return true;
  });
  if (watched[1].revents != 0) accept_waiting();
  if (Clock::now() >= next_store_) store_all();
  return watched[0].revents != 0;
}

void Collector::finish() {
  accept_waiting();
  listener_ = Descriptor();
  for (AgentStream& stream : streams_) stream.ask_to_end();
  // The time that goes to finding symbols is ours, and does not count against the agents.
  for (auto idle = Clock::duration::zero(); agents_running() && idle < kPatience;) {
    const auto start = Clock::now();
    const std::clock_t cpu = std::clock();
    step(-1, start + kPatience - idle);
    idle += Clock::now() - start - std::chrono::microseconds(std::clock() - cpu);
  }
  for (AgentStream& stream : streams_) stream.end();
  streams_.clear();
  store_all();
}

}  // namespace sonde
