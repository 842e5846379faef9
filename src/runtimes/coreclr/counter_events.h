#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "recording/session_request.h"
#include "runtimes/coreclr/info.h"
#include "runtimes/coreclr/meter_readings.h"

namespace sonde::clr {

// Listens to EventCounters and Meters, whose values the runtime sends as events.
//
// Switching Meters on holds the runtime's lock on listeners while it runs static constructors, and the first
// poll of EventCounters does the reverse. That deadlocks (dotnet/runtime#119014), so the two never overlap
// here.
class CounterEvents {
 public:
  CounterEvents(Info info, const SessionRequest& request);

  // In place of the first listen(), before the runtime runs any managed code.
  void listen_from_launch();

  bool has_new_sources();
  // On a thread that may run managed code. Each call opens event sessions for the sources that are new.
  void listen();
  void stop();
  // On the thread that shuts the runtime down, just before it stops every event session.
  void before_shutdown() { readings_.await_lull(kPatience); }

  void on_provider_created(const std::string& name);
  void on_event(const std::string& provider, uint32_t id, Bytes metadata, Bytes payload);

 private:
  static constexpr std::chrono::seconds kPatience{2};

  struct Sources {
    std::set<std::string> known;
    std::vector<std::string> fresh;

    void add(const std::string& name) {
      if (known.insert(name).second) fresh.push_back(name);
    }
  };

  void listen_to_meters();
  void listen_to_event_sources();
  void on_refusal(Bytes payload);
  void on_meter_event(uint32_t id, Bytes payload);

  Info info_;
  const std::string seconds_;
  const bool has_runtime_meter_;  // and the wildcard for all Meters
  std::vector<uint64_t> sessions_;
  MeterReadings readings_;
  std::mutex mutex_;
  Sources meters_;
  Sources event_sources_;
  bool awaiting_first_poll_ = false;
  bool refused_ = false;
  std::atomic<bool> has_meter_values_{false};
};

}  // namespace sonde::clr
