#include "agent/connection.h"

#include <poll.h>

#include <cerrno>

#include "recording/chunks.h"
#include "recording/codec.h"
#include "recording/session_request.h"

namespace sonde {

Connection::Connection(const std::string& socket)
    : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)),
      unsent_(record::file_header()) {
  const SocketAddress address(socket);
  if (!socket_ || connect(socket_.get(), address.get(), address.size) != 0) {
    throw std::runtime_error("cannot connect");
  }
  // Anyone may take over an abstract name once its `sonde` has gone. A path lies in a private folder.
  const auto peer = peer_of(socket_.get());
  if (socket.starts_with('@') && (!peer || (peer->uid != geteuid() && peer->uid != 0))) {
    throw std::runtime_error("the socket belongs to another user");
  }
}

void Connection::write(const record::Record& record) {
  constexpr size_t kChunkSize = 256 << 10;
  record::encode(record, records_);
  if (records_.size() > kChunkSize) seal_chunk();
}

void Connection::seal_chunk() {
  if (!records_.empty()) record::append_chunk({.payload = records_}, unsent_);
  records_.clear();
}

bool Connection::send_some() {
  seal_chunk();
  if (unsent_.empty()) return true;
  const ssize_t sent = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent > 0) unsent_.erase(0, sent);
  return sent > 0 || errno == EAGAIN;
}

bool Connection::flush() {
  char ignored = 0;
  return send_some() && recv(socket_.get(), &ignored, 1, 0) < 0 && errno == EAGAIN;
}

bool Connection::send_all(int patience_milliseconds) {
  pollfd writable{socket_.get(), POLLOUT, 0};
  while (send_some() && !unsent_.empty() && poll(&writable, 1, patience_milliseconds) > 0) {
  }
  return unsent_.empty();
}

void Connection::close() {
  // The program's exit waits for this, so a reader that has stalled is given up on.
  constexpr int kPatienceMilliseconds = 200;
  send_all(kPatienceMilliseconds);
  shutdown(socket_.get(), SHUT_RDWR);  // a forked child may hold a copy of the descriptor
  socket_ = Descriptor();
}

}  // namespace sonde
