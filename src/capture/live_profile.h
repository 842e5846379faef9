#pragma once

#include "capture/attach.h"
#include "capture/collector.h"
#include "capture/signal_queue.h"
#include "profile/builder.h"

namespace sonde {

// Attaches to a process, and builds its profile in memory as it comes. Throws Error.
class LiveProfile : Destination {
  const SignalQueue signals_;
  ProfileBuilder builder_;

 public:
  LiveProfile(const Target& target, const SessionRequest& request)
      : collector(
            attach(target, request), [pid = target.pid](const ucred& peer) { return peer.pid == pid; },
            *this) {
    builder_.begin_file(0);
    collector.step(-1, Collector::Clock::now());
  }

  Profile& profile() { return builder_.profile(); }
  // Waits a little. Returns false at `end`, after a signal, or once the process has ended.
  bool step(Collector::Clock::time_point end) {
    const auto now = Collector::Clock::now();
    return collector.agents_running() && now < end &&
           !collector.step(signals_.fd(), std::min(end, now + std::chrono::milliseconds(100)));
  }
  // Returns true if the process had ended.
  bool finish() {
    const bool ended = !collector.agents_running();
    collector.finish();
    return ended;
  }

  Collector collector;

 private:
  void add(uint32_t stream, const record::Record& record) override {
    if (const auto* stacks = std::get_if<record::Stacks>(&record)) builder_.extend_file(stacks->nodes.size());
    builder_.add(stream, record);
  }
};

}  // namespace sonde
