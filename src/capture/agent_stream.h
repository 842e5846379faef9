#pragma once

#include "binary/descriptor.h"
#include "heap/object_graph.h"
#include "symbols/symbolizer.h"

namespace sonde {

using ChunkSink = std::function<void(Bytes chunks)>;

// One agent's connection: what comes in is checked, given its symbols, and held until it is stored.
class AgentStream {
 public:
  AgentStream(Descriptor socket, pid_t pid, uint32_t number, SymbolCache& symbols);
  AgentStream(const AgentStream&) = delete;
  AgentStream& operator=(const AgentStream&) = delete;

  int socket() const { return socket_.get(); }
  // Takes what has arrived. Returns false at the end of the stream.
  bool receive();
  void store(const ChunkSink& sink);
  // The agent answers by sending its last samples and closing.
  void ask_to_end();

 private:
  void consume();
  void seal();

  Descriptor socket_;
  uint32_t number_;
  bool header_seen_ = false;
  std::string received_;
  std::string records_;
  std::string chunks_;
  Symbolizer symbolizer_;
  ObjectGraphBuilder graph_;
};

}  // namespace sonde
