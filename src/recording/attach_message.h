#pragma once

// The request that has a .NET runtime load the agent, in the protocol of its diagnostics socket
// (documentation/design-docs/ipc-protocol.md in dotnet/diagnostics).

#include <optional>
#include <string>

namespace sonde {

constexpr const char* kAgentName = "libsonde.so";
constexpr int kAttachTimeoutSeconds = 10;

// Sends it on a connected socket, and returns the runtime's HRESULT, or nothing if no answer came.
std::optional<uint32_t> request_attach(int channel, const std::string& agent, const std::string& client_data);

}  // namespace sonde
