#pragma once

#include <sys/socket.h>

#include <chrono>
#include <list>

#include "capture/agent_stream.h"
#include "symbols/dwarf_lines.h"

namespace sonde {

// A socket that listens at `name`, spelled as in SessionRequest. Throws Error.
Descriptor listen_at(const std::string& name);
// For names that others must not be able to guess.
std::string random_name();

// Gathers every agent that connects into one recording. Throws Error when that cannot be written.
class Collector {
 public:
  using Clock = std::chrono::steady_clock;
  using Admit = std::function<bool(const ucred& peer)>;

  Collector(Descriptor listener, Admit admit, Destination& destination)
      : listener_(std::move(listener)), admit_(std::move(admit)), destination_(destination) {}

  // Works until something happens or the deadline passes. Returns true if `other` is then readable.
  bool step(int other, Clock::time_point deadline);
  // Asks the agents that are still running for their last samples, and stores everything.
  void finish();

  uint32_t agents_seen() const { return agents_seen_; }
  bool agents_running() const { return !streams_.empty(); }

 private:
  void accept_waiting();
  void store_all();

  Descriptor listener_;
  Admit admit_;
  Destination& destination_;
  SymbolCache symbols_{.read_lines = DwarfLines::read};
  std::list<AgentStream> streams_;
  uint32_t agents_seen_ = 0;
  Clock::time_point next_store_ = Clock::now();
};

}  // namespace sonde
