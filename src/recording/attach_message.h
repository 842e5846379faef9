#pragma once

// The request that has a .NET runtime load the agent, in the protocol of its diagnostics socket
// (documentation/design-docs/ipc-protocol.md in dotnet/diagnostics).

#include <functional>
#include <optional>
#include <string>

namespace sonde {

constexpr const char* kAgentName = "libsonde.so";
constexpr int kAttachTimeoutSeconds = 10;

// Sends it on a connected socket, and returns the runtime's HRESULT, or nothing if no answer came.
std::optional<uint32_t> request_attach(int channel, const std::string& agent, const std::string& client_data);

// The other end, for an agent that lies dormant. `start` gets the client data, and gives the result.
void answer_attach(int channel, const std::function<uint32_t(const std::string& client_data)>& start);

}  // namespace sonde
