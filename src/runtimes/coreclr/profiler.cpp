// The COM object that CoreCLR loads. It is a notification-only profiler, which leaves the main profiler's
// place to an APM agent.

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "agent/api/opener.h"
#include "binary/thread_id.h"
#include "runtimes/coreclr/core_clr.h"

namespace sonde::clr {
namespace {

// The first that the runtime gave us. The agent stays loaded once it is in, with no callbacks between
// sessions, because a signal handler cannot safely be unloaded.
Info resident;

// Runs `act` if a session is under way. Nothing may be thrown into the runtime.
template <class Act>
Result in_session(Act act) noexcept {
  try {
    if (const auto session = Session::current()) act(*session);
  } catch (const std::exception&) {
    return kAttachFailed;  // the runtime ignores a notification's result
  }
  return kOk;
}

CoreClr& runtime_of(Session& session) { return static_cast<CoreClr&>(session.runtime()); }

// For the callbacks that may come thousands of times a second, or while the program is stopped.
template <class Act>
Result with_events(Act act) noexcept {
  Events::use([&](Events& events) { act(events, static_cast<CoreClr&>(events.runtime())); });
  return kOk;
}

std::shared_ptr<Session> open_session(const SessionRequest& request, bool attached) {
  const auto runtime = std::make_shared<CoreClr>(resident, request);
  auto session = Session::open(request, runtime, attached);
  runtime->listen(session->request(), attached);
  return session;
}

// A first attach may not call the runtime from other threads until ProfilerAttachComplete.
std::shared_ptr<Session> waiting_for_attach;

// With no request, the agent only takes its place in the runtime.
Result join_runtime(void* unknown, const std::optional<SessionRequest>& request, bool attached) noexcept {
  const bool was_resident = static_cast<bool>(resident);
  try {
    if (request && Session::current()) return kAttachBusy;
    const Info info = was_resident ? resident : Info(Object(unknown).query(kProfilerInfo13));
    if (!info || info.version().major < kOldestDotnet) return kNoInterface;
    resident = info;
    if (const auto session = request ? open_session(*request, attached) : nullptr)
      attached && !was_resident ? void(waiting_for_attach = session) : session->start();
    api::set_opener([](const SessionRequest& own) { return open_session(own, true); });
    return was_resident ? kAttachResumed : kOk;
  } catch (const std::exception&) {
    if (!was_resident) resident = Info();
    return kAttachFailed;
  }
}

Result initialize(void* /*self*/, void* unknown) {
  const auto request = SessionRequest::from_environment();
  // Cancelling keeps the runtime quiet in a program that has outlived its `sonde`.
  return request && join_runtime(unknown, request, false) == kOk ? kOk : kAttachResumed;
}

Result initialize_for_attach(void* /*self*/, void* unknown, const char* data, uint32_t size) {
  const std::string text(data, size);
  const auto request = SessionRequest::parse(text);
  return request || text == kLoadOnly ? join_runtime(unknown, request, true) : kAttachOtherVersion;
}

Result attach_complete(void* /*self*/) {
  if (const auto session = std::exchange(waiting_for_attach, nullptr)) session->start();
  return kOk;
}

Result shutdown(void* /*self*/) {
  Session::end_with_process();
  return kOk;
}

Result module_load_finished(void* /*self*/, ModuleId module, Result status) {
  return in_session([&](Session& session) {
    if (succeeded(status)) runtime_of(session).modules().add(module);
  });
}

// Any generic method may have been instantiated over the module's types, so all managed code is forgotten.
Result module_unload_started(void* /*self*/, ModuleId module) {
  return in_session([&](Session& session) {
    session.before_unload(0, [&] { runtime_of(session).forget_module(module); });
  });
}

Result dynamic_method_unloaded(void* /*self*/, FunctionId function) {
  return in_session([&](Session& session) {
    session.before_unload(function, [&] { runtime_of(session).forget_function(function); });
  });
}

Result thread_assigned(void* /*self*/, ThreadId thread, uint32_t os_id) {
  return in_session([&](Session& session) {
    if (static_cast<pid_t>(os_id) == own_thread_id()) session.threads().enroll_self(thread);
  });
}

Result thread_name_changed(void* /*self*/, ThreadId thread, uint32_t length, const char16_t* name) {
  return in_session([&](Session& session) {
    session.threads().set_name(thread, static_cast<pid_t>(resident.os_thread(thread)),
                               to_utf8({name, length}));
  });
}

Result thread_destroyed(void* /*self*/, ThreadId thread) {
  return in_session([&](Session& session) {
    runtime_of(session).existing_threads().destroyed(thread);
    session.threads().retire(thread);
  });
}

Result suspend_started(void* /*self*/, uint32_t reason) {
  return with_events(
      [&](Events& events, CoreClr& runtime) { runtime.collections().suspending(events, reason); });
}

// The runtime's own total of pauses ends here too.
Result resume_started(void* /*self*/) {
  return with_events([](Events& events, CoreClr& runtime) { runtime.on_resuming(events); });
}

Result collection_started(void* /*self*/, int count, const uint32_t* collected, uint32_t reason) {
  constexpr uint32_t kInduced = 1;
  int generation = std::min(count - 1, kOldestGeneration);
  while (generation > 0 && collected[generation] == 0) --generation;
  return with_events(
      [&](Events&, CoreClr& runtime) { runtime.collections().started(generation, reason == kInduced); });
}

Result collection_finished(void* /*self*/) {
  return with_events([](Events& events, CoreClr& runtime) { runtime.collections().finished(events); });
}

Result exception_thrown(void* /*self*/, uintptr_t object) {
  return with_events([&](Events& events, CoreClr&) { events.thrown(resident.type_of(object)); });
}

Result event_delivered(void* /*self*/, uintptr_t provider, uint32_t id, uint32_t /*version*/,
                       uint32_t metadata_size, const char* metadata, uint32_t size, const char* payload) {
  bool delivered = false;
  const auto deliver = [&](CoreClr& runtime, Events* events) {
    delivered = true;
    runtime.on_event(provider, id, {metadata, metadata_size}, {payload, size}, events);
  };
  with_events([&](Events& events, CoreClr& runtime) { deliver(runtime, &events); });
  return delivered ? kOk : in_session([&](Session& session) { deliver(runtime_of(session), nullptr); });
}

Result provider_created(void* /*self*/, uintptr_t provider) {
  return with_events([&](Events&, CoreClr& runtime) { runtime.on_provider_created(provider); });
}

template <ThreadState State>
Result set_state(void* /*self*/) {
  return with_events([](Events& events, CoreClr&) {
    if (sampling::SampledThread* thread = events.own_thread()) thread->state = State;
  });
}

Result notification_only(void* /*self*/, uint32_t* answer) {
  *answer = 1;
  return kOk;
}

Result ignore(void* /*self*/) { return kOk; }
Result count_reference(void* /*self*/) { return 1; }

// ICorProfilerCallback to ICorProfilerCallback11 extend one another, so one table serves all of them.
Result query_callback(void* self, const Guid* interface, void** result) {
  constexpr uint32_t kKnown[] = {0x00000000, 0x176FBED1, 0x8A8CC829, 0x4FD2ED52, 0x7B63B2E3, 0x8DFBA405,
                                 0xFC13DF4B, 0xF76A2DBA, 0x5BED9B15, 0x27583EC3, 0xCEC5B60E, 0x42350846};
  *result = std::ranges::find(kKnown, interface->first) != std::end(kKnown) ? self : nullptr;
  return *result != nullptr ? kOk : kNoInterface;
}

// A COM object that lives for ever. A slot that is not set succeeds and does nothing.
template <size_t SlotCount>
struct StaticObject {
  StaticObject() {
    std::ranges::fill(slots, reinterpret_cast<void*>(ignore));
    set(1, count_reference).set(2, count_reference);
  }
  template <class Function>
  StaticObject& set(size_t slot, Function* function) {
    slots[slot] = reinterpret_cast<void*>(function);
    return *this;
  }

  void* const* table = slots;
  void* slots[SlotCount];
};

Result create_callback(void* /*self*/, void* /*outer*/, const Guid* interface, void** result) {
  static auto& callback = (*new StaticObject<98>)
                              .set(0, query_callback)
                              .set(3, initialize)
                              .set(4, shutdown)
                              .set(14, module_load_finished)
                              .set(15, module_unload_started)
                              .set(23, set_state<ThreadState::jit>)
                              .set(24, set_state<ThreadState::running>)
                              .set(30, thread_destroyed)
                              .set(31, thread_assigned)
                              .set(42, suspend_started)
                              .set(45, resume_started)
                              .set(54, exception_thrown)
                              .set(72, thread_name_changed)
                              .set(73, collection_started)
                              .set(75, collection_finished)
                              .set(80, initialize_for_attach)
                              .set(81, attach_complete)
                              .set(92, set_state<ThreadState::jit>)
                              .set(93, set_state<ThreadState::running>)
                              .set(94, dynamic_method_unloaded)
                              .set(95, event_delivered)
                              .set(96, provider_created)
                              .set(97, notification_only);
  return query_callback(&callback, interface, result);
}

Result query_factory(void* self, const Guid* /*interface*/, void** result) {
  *result = self;
  return kOk;
}

}  // namespace
}  // namespace sonde::clr

extern "C" [[gnu::visibility("default")]] uint32_t DllGetClassObject(const void* /*class_id*/,
                                                                     const void* /*interface*/,
                                                                     void** result) {
  using namespace sonde::clr;
  static auto& factory = (*new StaticObject<5>).set(0, query_factory).set(3, create_callback);
  *result = &factory;
  return kOk;
}
