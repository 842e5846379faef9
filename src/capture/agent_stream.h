#pragma once

#include "binary/descriptor.h"
#include "heap/object_graph.h"
#include "recording/destination.h"
#include "symbols/symbolizer.h"

namespace sonde {

// One agent's connection: what comes in is checked, given its symbols, and passed on.
class AgentStream {
 public:
  AgentStream(Descriptor socket, pid_t pid, uint32_t number, SymbolCache& symbols, Destination& destination);
  AgentStream(const AgentStream&) = delete;
  AgentStream& operator=(const AgentStream&) = delete;

  int socket() const { return socket_.get(); }
  // Takes what has arrived. Returns false at the end of the stream.
  bool receive();
  void end() { destination_.end(number_); }
  // The agent answers by sending its last samples and closing.
  void ask_to_end();

 private:
  void consume();

  Descriptor socket_;
  uint32_t number_;
  Destination& destination_;
  bool header_seen_ = false;
  std::string received_;
  Symbolizer symbolizer_;
  ObjectGraphBuilder graph_;
};

}  // namespace sonde
