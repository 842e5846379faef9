#pragma once

// The events of the provider Microsoft-Windows-DotNETRuntime, which an in-process EventPipe session delivers
// on the thread that raises them. Payloads are packed; ClrEtwAll.man in dotnet/runtime has their layouts.

#include "runtimes/coreclr/collections.h"
#include "runtimes/coreclr/info.h"

namespace sonde::clr {

constexpr const char16_t* kRuntimeProvider = u"Microsoft-Windows-DotNETRuntime";
// The only sign of a shutdown that comes before the runtime stops its event sessions.
constexpr uint32_t kDomainUnloadEvent = 157;

// No keywords means that no session is needed, which saves a program about 20 ms.
Info::Provider runtime_events_for(const SessionRequest& request, int major_version);

// Throws Malformed.
void on_runtime_event(uint32_t id, Bytes payload, Events& events, Collections& collections);

// The records of a bulk event, which follow its index, its count and the runtime's instance.
inline Bytes bulk_records(Bytes payload, size_t record_size) {
  return slice(payload, 10, read_at<uint32_t>(payload, 4) * record_size);
}

}  // namespace sonde::clr
