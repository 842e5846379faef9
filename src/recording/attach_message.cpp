#include "recording/attach_message.h"

#include <sys/socket.h>
#include <unistd.h>
#include <utf8.h>

#include "binary/byte_reader.h"

namespace sonde {
namespace {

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

}  // namespace

std::optional<uint32_t> request_attach(int channel, const std::string& agent,
                                       const std::string& client_data) {
  const timeval timeout{kAttachTimeoutSeconds, 0};
  setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  const std::string message = attach_message(agent, client_data);
  char reply[24];
  if (TEMP_FAILURE_RETRY(send(channel, message.data(), message.size(), MSG_NOSIGNAL)) !=
          std::ssize(message) ||
      TEMP_FAILURE_RETRY(recv(channel, reply, sizeof reply, MSG_WAITALL)) != sizeof reply) {
    return std::nullopt;
  }
  return read_at<uint32_t>(Bytes(reply, sizeof reply), 20);
}

}  // namespace sonde
