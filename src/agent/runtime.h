#pragma once

#include <span>
#include <string>

#include "code/code_source.h"

namespace sonde {

class Session;

// What a session needs from the runtime that it profiles. One object serves one session. A runtime overrides
// the parts that the events in its Facts call for.
class Runtime : public CodeSource {
 public:
  struct Facts {
    std::string name;  // with its version
    uint32_t events = bit(Event::cpu) | bit(Event::wall);
    bool can_suspend = false;
    bool inlining_known = false;
    int greeting_signal =
        0;  // see sampling::handle_greeting; 0 when the sampling signal is safe from the start
  };

  virtual Facts facts() const = 0;
  virtual ModuleKind classify_library(const std::string& name) const = 0;

  // On the writer thread, in this order. Code may unload during the first, and not during the next two.
  virtual void introduce_threads(Session& /*session*/) {}
  virtual void begin(Session& /*session*/, Definitions& /*definitions*/) {}
  virtual void end_batch(Session& /*session*/, Definitions& /*definitions*/) {}
  // As the session is about to end, for what the runtime has yet to report.
  virtual void catch_up() {}
  virtual void end(bool /*process_exiting*/) noexcept {}

  // On the writer thread, after each round of counters. Returns true if it has asked for more of them, whose
  // first values take a whole interval to come.
  virtual bool find_counter_sources() { return false; }

  // On the writer thread, for a runtime whose code moves. Gives the frames, leaf first, with its own turned
  // into locations that are marked kNamed. Valid until the next call.
  static constexpr uint64_t kNamed = uint64_t{1} << 63;
  virtual std::span<const uint64_t> name_frames(std::span<const uint64_t> frames, uint64_t /*time*/) {
    return frames;
  }

  // On the writer thread. True for managed code of the runtime's own in which it raises an event.
  virtual bool raises_events(const Region& /*function*/) { return false; }
  // For the subject of an allocation or an exception.
  virtual std::string type_name(uintptr_t /*type*/) { return {}; }

  // Weak handles, on any thread. `watch` is called only while the runtime is reporting the allocation.
  virtual uintptr_t watch(uintptr_t /*object*/, bool /*old*/) { return 0; }
  virtual bool alive(uintptr_t /*handle*/) { return false; }
  virtual void unwatch(uintptr_t /*handle*/) {}

  // Stops the program, and has the runtime walk those of its threads that are wanted. Frames are leaf first.
  using Walked = std::function<void(pid_t thread, std::span<const uint64_t> frames, bool whole)>;
  virtual void walk_suspended(const std::function<bool(pid_t thread)>& /*wanted*/, const Walked& /*walked*/) {
  }
};

}  // namespace sonde
