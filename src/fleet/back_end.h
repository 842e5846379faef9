#pragma once

#include <optional>

#include "fleet/http_client.h"
#include "profile/profile.h"

namespace sonde {

// A server that takes profiles, and its protocol.
struct BackEnd {
  enum class Protocol : uint8_t { pyroscope, otlp };

  // From `--push` and the environment. Takes SONDE_PUSH_HEADERS out of the environment, so that the program
  // never has it. Throws Error.
  static BackEnd configure(const std::string& typed, std::optional<Protocol> protocol);

  // Empty when there are no samples.
  std::string request_for(const Profile& profile) const;
  bool may_retry(long status) const;
  // How many profiles a response that is a success says were turned away.
  int64_t rejected(const std::string& body) const;

  Protocol protocol = Protocol::pyroscope;
  Endpoint endpoint;
  bool compressed = false;
};

// What describes this service: the host, OTEL_RESOURCE_ATTRIBUTES, OTEL_SERVICE_NAME, then the options.
// Throws Error.
std::vector<record::Label> service_attributes(const std::string& service,
                                              const std::vector<std::string>& labels);

}  // namespace sonde
