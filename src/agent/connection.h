#pragma once

#include <string>

#include "binary/descriptor.h"
#include "recording/records.h"

namespace sonde {

// The agent's byte stream to `sonde`. Only send_all() and close() ever wait for the reader.
class Connection {
 public:
  // Throws unless the socket is there and belongs to this user or to root.
  explicit Connection(const std::string& socket);

  void write(const record::Record& record);
  // Sends what the socket will take. Returns false once the reader has gone, or has asked for the end.
  bool flush();
  // Sends everything, waiting for the reader. Returns false if it stalls for that long, or has gone.
  bool send_all(int patience_milliseconds);
  size_t backlog() const { return unsent_.size(); }
  void close();

 private:
  void seal_chunk();
  bool send_some();

  Descriptor socket_;
  std::string records_;
  std::string unsent_;
};

}  // namespace sonde
