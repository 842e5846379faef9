#include "recording/attach_message.h"

#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>
#include <utf8.h>

#include "binary/byte_reader.h"

namespace sonde {
namespace {

constexpr size_t kHeaderSize = 20;

template <class Call>
ssize_t uninterrupted(Call call) {
  for (;;) {
    if (const ssize_t result = call(); result >= 0 || errno != EINTR) return result;
  }
}

std::string attach_message(const std::string& agent, const std::string& client_data) {
  constexpr Bytes kMagic("DOTNET_IPC_V1\0", 14);
  constexpr Bytes kAttachProfiler("\x03\x01\0\0", 4);
  constexpr Bytes kAnyClassId("\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 16);  // the agent has only one class
  const std::u16string path = utf8::utf8to16(utf8::replace_invalid(agent)) + u'\0';
  std::string payload;
  append_raw(payload, static_cast<uint32_t>(kAttachTimeoutSeconds * 1000));
  payload += kAnyClassId;
  append_raw(payload, static_cast<uint32_t>(path.size()));
  for (const char16_t unit : path) append_raw(payload, unit);
  append_raw(payload, static_cast<uint32_t>(client_data.size()));
  payload += client_data;

  std::string message(kMagic);
  append_raw(message, static_cast<uint16_t>(kMagic.size() + 2 + kAttachProfiler.size() + payload.size()));
  return message.append(kAttachProfiler).append(payload);
}

bool send_all(int channel, Bytes bytes) {
  return uninterrupted([&] { return send(channel, bytes.data(), bytes.size(), MSG_NOSIGNAL); }) ==
         std::ssize(bytes);
}

std::optional<std::string> receive(int channel, size_t size) {
  const timeval timeout{kAttachTimeoutSeconds, 0};
  setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  std::string bytes(size, '\0');
  if (uninterrupted([&] { return recv(channel, bytes.data(), size, MSG_WAITALL); }) != std::ssize(bytes))
    return std::nullopt;
  return bytes;
}

}  // namespace

std::optional<uint32_t> request_attach(int channel, const std::string& agent,
                                       const std::string& client_data) {
  const auto reply = send_all(channel, attach_message(agent, client_data)) ? receive(channel, kHeaderSize + 4)
                                                                           : std::nullopt;
  return reply ? std::optional(read_at<uint32_t>(*reply, kHeaderSize)) : std::nullopt;
}

void answer_attach(int channel, const std::function<uint32_t(const std::string&)>& start) try {
  std::string header = receive(channel, kHeaderSize).value_or("");
  const size_t size = std::max<size_t>(read_at<uint16_t>(header, 14), kHeaderSize);
  const std::string payload = receive(channel, size - kHeaderSize).value_or("");
  ByteReader in(payload, 20);  // past the timeout and the class
  in.skip(uint64_t{2} * in.u32());
  append_raw(header, start(std::string(in.take(in.u32()))));
  send_all(channel, header);
} catch (const Malformed&) {
  return;  // a probe, such as `sonde doctor`'s, sends nothing
}

}  // namespace sonde
