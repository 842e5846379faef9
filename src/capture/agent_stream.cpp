#include "capture/agent_stream.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include "heap/analysis.h"
#include "recording/chunks.h"
#include "recording/codec.h"

namespace sonde {

AgentStream::AgentStream(Descriptor socket, pid_t pid, uint32_t number, SymbolCache& symbols,
                         Destination& destination)
    : socket_(std::move(socket)),
      number_(number),
      destination_(destination),
      symbolizer_(symbols, FileSystem(fmt::format("/proc/{}/root", pid)),
                  [this](const record::Record& record) { destination_.add(number_, record); }) {}

void AgentStream::consume() {
  if (!header_seen_) {
    if (received_.size() < record::kFileHeaderSize) return;
    if (record::file_version(received_) != record::kVersion) throw Malformed("it is from another release");
    received_.erase(0, record::kFileHeaderSize);
    header_seen_ = true;
  }
  ByteReader in(received_);
  while (const auto chunk = record::read_chunk(in)) {
    for (ByteReader records(chunk->payload); !records.done();) {
      auto record = record::decode(records);
      if (auto* part = record ? std::get_if<record::HeapGraph>(&*record) : nullptr) {
        graph_.add(std::move(*part));
      } else if (record) {
        symbolizer_.pass(std::move(*record));
      }
    }
  }
  received_.erase(0, in.offset());
}

bool AgentStream::receive() {
  char block[1 << 16];
  const ssize_t size = recv(socket_.get(), block, sizeof block, MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return true;
  try {
    if (size <= 0) {
      if (graph_.complete())
        analyse_heap(graph_.finish(), [this](const record::Record& record) { symbolizer_.pass(record); });
      return false;
    }
    received_.append(block, size);
    consume();
  } catch (const Malformed& cause) {
    destination_.add(number_,
                     record::Notice{fmt::format("An agent's stream was given up: {}.", cause.what())});
    return false;
  }
  return true;
}

void AgentStream::ask_to_end() { shutdown(socket_.get(), SHUT_WR); }

}  // namespace sonde
