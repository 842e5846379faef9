#pragma once

// What `sonde record` asks of an agent: in the environment at launch, or as the client data of an attach.

#include <sys/socket.h>
#include <sys/un.h>

#include <optional>
#include <string>

#include "recording/records.h"

namespace sonde {

constexpr const char* kSessionVariable = "SONDE_SESSION";
// With no `sonde` beside it, the agent records into the folder that the first of these names. Users keep them
// in their deployments, so they stay as they are.
constexpr const char* kFolderVariable = "SONDE_CONTINUOUS";
constexpr const char* kEventsVariable = "SONDE_EVENTS";
constexpr const char* kRateVariable = "SONDE_RATE";
constexpr const char* kRotateVariable = "SONDE_ROTATE";
constexpr const char* kKeepVariable = "SONDE_KEEP";
constexpr const char* kMaxSizeVariable = "SONDE_MAX_SIZE";
// The path of a NativeAOT program, in which the preloaded agent starts by itself.
constexpr const char* kPreloadVariable = "SONDE_PRELOADED_PROGRAM";
constexpr const char* kProfilerClassId = "{5B0E4D1C-7A63-4F0B-9C52-6E3D8A1F2B47}";

// A dormant agent's socket is this, its pid, a dash, a number, a dash and its runtime.
constexpr const char* kDoorbellPrefix = "sonde-agent-";

// MONO_ENV_OPTIONS, as it must be for Mono to load the agent.
std::string mono_options();

// HRESULTs with which the agent refuses an attach.
constexpr uint32_t kAttachBusy = 0xA0500001;
constexpr uint32_t kAttachOtherVersion = 0xA0500002;
constexpr uint32_t kAttachFailed = 0xA0500003;
// Success. An agent that is already resident starts the session, then declines a second place in the runtime.
constexpr uint32_t kAttachResumed = 0x80131375;  // CORPROF_E_PROFILER_CANCEL_ACTIVATION

// The client data of an attach that only loads the agent.
constexpr std::string_view kLoadOnly = "load";

constexpr int kOldestDotnet = 8;

enum class SamplerKind : uint8_t { signal, suspend };
// Which collections report the bytes that they moved and left in place.
enum class GcRanges : uint8_t { none, compacting, all };

constexpr uint32_t kContinuousRate = 100;
constexpr uint32_t kMaxRate = 20'000;

// How a folder of periods is kept. Times are seconds.
struct Rotation {
  static constexpr const char* kUsualPeriod = "60s";
  static constexpr const char* kUsualKeep = "24h";
  static constexpr const char* kUsualMaxSize = "1GB";

  std::string folder;
  uint32_t period = 0;
  uint32_t keep = 0;
  uint64_t max_size = 0;

  // Empty text stands for the usual value. Throws std::invalid_argument.
  static Rotation read(std::string folder, const std::string& period, const std::string& keep,
                       const std::string& max_size);
};

struct SessionRequest {
  uint32_t events = bit(Event::cpu);
  bool events_optional = false;  // those that the runtime lacks are left out without a word
  uint32_t rate = 250;
  uint32_t wall_rate = 100;
  SamplerKind sampler = SamplerKind::signal;
  GcRanges gc_ranges = GcRanges::none;
  bool heap_snapshot = false;     // the session takes one, and ends
  bool paused = false;            // until the program calls sonde_start
  uint32_t counter_interval = 0;  // milliseconds; 0 for no counters
  bool endless = false;           // the reader needs Retain records
  SONDE_FIELDS(events, events_optional, rate, wall_rate, sampler, gc_ranges, heap_snapshot, paused,
               counter_interval, endless)

  std::string counter_sources;  // more EventSources to listen to, with commas between and no semicolon

  std::string socket;  // a path, "@name" in the abstract namespace, or empty for the C API

  Rotation own_folder;  // for an agent that has no `sonde`

  bool has(Event event) const { return (events & bit(event)) != 0; }
  bool samples_time() const { return has(Event::cpu) || has(Event::wall); }

  // From a list as `-e` takes it. Counters are then read once a second. Throws std::invalid_argument.
  void set_events(const std::string& list);
  void set_rate(uint32_t hertz) { rate = hertz, wall_rate = std::min(hertz, 1000U); }

  // What the environment asks of an agent as its program starts. A mistake there is told on standard error.
  static std::optional<SessionRequest> from_environment();
  std::string to_text() const;
  // Nothing when another release of Sonde wrote the text.
  static std::optional<SessionRequest> parse(const std::string& text);
};

// For an agent that has no `sonde` to speak for it.
void warn_in_program(const std::string& text);

// A Unix socket's address, spelled as in SessionRequest::socket.
struct SocketAddress {
  explicit SocketAddress(const std::string& name);
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{};
  socklen_t size = 0;
};

// Who is at the other end of a connected Unix socket.
std::optional<ucred> peer_of(int socket);

}  // namespace sonde
