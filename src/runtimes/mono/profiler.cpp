// The profiler module that Mono loads for --profile=sonde, and its callbacks. Stacks are taken by the agent's
// own unwinder, so Mono's walker, which can deadlock in a signal handler, is never called.

#include <dlfcn.h>

#include "agent/api/opener.h"
#include "agent/counters/registry.h"
#include "agent/doorbell.h"
#include "runtimes/mono/mono.h"

namespace sonde::mono {
namespace {

Resident* resident = nullptr;

// Nothing may be thrown into Mono. `act` gets the session under way, or null.
template <class Act>
void guarded(Act act) noexcept {
  try {
    act(Session::current().get());
  } catch (const std::exception&) {
    return;  // out of memory; a frame or a thread goes without its name
  }
}

ThreadTable* threads_of(Session* session) { return session != nullptr ? &session->threads() : nullptr; }

// For one method's code, or for 0 all of it.
void before_unload(Session* session, uintptr_t start, const std::function<void()>& remove) {
  if (session == nullptr) return remove();
  const GcSafe waiting;
  session->before_unload(start, [&] {
    auto& runtime = static_cast<Mono&>(session->runtime());
    start != 0 ? runtime.forget_function(start) : runtime.forget_names();
    remove();
  });
}

void mark(const char* what, const std::string& domain) {
  Events::use([&](Events& events) {
    if (const sampling::SampledThread* thread = events.own_thread())
      events.markers().add(record::Marker{what, thread->id, monotonic_now(), 0, {{"name", domain}}});
  });
}

template <ThreadState From, ThreadState To>
void change_state(void* /*profiler*/, Method* /*method*/) {
  Events::use([](Events& events) {
    if (sampling::SampledThread* thread = events.own_thread(); thread != nullptr && thread->state == From)
      thread->state = To;
  });
}

void jit_done(void* profiler, Method* method, JitInfo* info) {
  guarded([&](Session*) { resident->code.add_method(method, info); });
  change_state<ThreadState::jit, ThreadState::running>(profiler, method);
}

void stub_made(void* /*profiler*/, uintptr_t start, uint64_t size, int type, const void* /*data*/) {
  // The others have no frame, or keep a frame pointer.
  constexpr int kExceptionHandling = 9;
  if (type == kExceptionHandling)
    guarded([&](Session*) { resident->code.add({.start = start, .size = static_cast<uint32_t>(size)}); });
}

void chunk_created(void* /*profiler*/, uintptr_t chunk, size_t size) {
  guarded([&](Session*) { resident->code.add_chunk(chunk, size); });
}

// A DynamicMethod has a chunk to itself.
void chunk_destroyed(void* /*profiler*/, uintptr_t chunk) {
  guarded([&](Session* session) {
    const std::vector<uintptr_t> starts = resident->code.in_chunk(chunk);
    before_unload(starts.empty() ? nullptr : session, starts.size() == 1 ? starts[0] : 0,
                  [&] { resident->code.remove_chunk(chunk); });
  });
}

void image_unloading(void* /*profiler*/, Image* image) {
  guarded([&](Session*) { resident->code.remove_image(image), resident->heap.forget_classes(); });
}

void domain_named(void* /*profiler*/, Domain* domain, const char* name) {
  guarded([&](Session* session) { resident->threads.name_domain(domain, name, threads_of(session)); });
  mark("AppDomain loaded", name);
}

void domain_unloading(void* /*profiler*/, Domain* domain) {
  guarded([&](Session* session) {
    before_unload(session, 0, [&] { resident->code.remove_domain(domain); });
    mark("AppDomain unloaded", resident->threads.remove_domain(domain));
  });
}

void thread_started(void* /*profiler*/, uintptr_t id) {
  guarded([&](Session* session) { resident->threads.started(id, api.domain_get(), threads_of(session)); });
}

void thread_named(void* /*profiler*/, uintptr_t id, const char* name) {
  guarded([&](Session* session) {
    resident->threads.named(id, name != nullptr ? name : "", threads_of(session));
  });
}

void thread_stopped(void* /*profiler*/, uintptr_t id) {
  guarded([&](Session* session) { resident->threads.stopped(id, threads_of(session)); });
}

void gc_event(void* /*profiler*/, int event, uint32_t generation) try {
  resident->heap.on_gc_event(event, generation);
} catch (const std::bad_alloc&) {
  return;  // the handles are checked again after the next collection
}

// SGen scans stacks conservatively, so a sampled object's address that was left there could keep it alive.
[[gnu::noinline]] void wipe_stack() {
  char used[2048];
  explicit_bzero(used, sizeof used);
}

void allocated(void* /*profiler*/, Object* object) {
  const uint32_t size = (api.object_get_size(object) + 7) & ~7U;
  if (!Heap::is_sampled(size)) return;
  Events::use([&](Events& events) { resident->heap.sample(object, size, events); });
  wipe_stack();
}

void thrown(void* /*profiler*/, Object* exception) {
  Events::use([&](Events& events) { events.thrown(resident->heap.type_of(exception)); });
}

void wait_began(void* /*profiler*/, Object* /*monitor*/) {
  Events::use([](Events& events) { events.wait_began(ThreadState::lock_wait, 0); });
}

void wait_ended(void* /*profiler*/, Object* /*monitor*/) {
  Events::use([](Events& events) { events.wait_ended(ThreadState::lock_wait); });
}

// Mono would rather load a copy of the agent from beside the program, and there must be only one.
void claim_library_name(void* /*profiler*/) {
  guarded([](Session*) {
    api.dllmap_insert(nullptr, "libsonde.so", nullptr, sonde::api::own_library().c_str(), nullptr);
  });
}

void listen(uint32_t events) {
  if (!resident->lacks.empty()) return;
  const bool waits = (events & (bit(Event::lock) | bit(Event::wall))) != 0;
  api.on("gc_allocation", (events & kMemoryEvents) != 0 ? allocated : nullptr);
  api.on("exception_throw", waits || (events & bit(Event::exception)) != 0 ? thrown : nullptr);
  api.on("monitor_contention", waits ? wait_began : nullptr);
  for (const char* end : {"monitor_acquired", "monitor_failed"}) api.on(end, waits ? wait_ended : nullptr);
}

std::shared_ptr<Session> open_session(const SessionRequest& request, bool attached) {
  auto session = Session::open(request, std::make_shared<Mono>(*resident, listen), attached);
  listen(session->request().events);
  return session;
}

// These can be asked for only now, and cost next to nothing without a session.
void prepare() {
  constexpr int kMonoSymbols = 1;
  const std::string build = api.take(api.get_runtime_build_info());
  resident->version = build.substr(0, build.find(' '));
  api.profiler = api.profiler_create(nullptr);
  api.profiler_enable_allocations();
  if (api.debug_enabled() == 0) api.debug_init(kMonoSymbols);
  api.on("jit_begin", change_state<ThreadState::running, ThreadState::jit>);
  api.on("jit_failed", change_state<ThreadState::jit, ThreadState::running>);
  api.on("jit_done", jit_done);
  api.on("jit_code_buffer", stub_made);
  api.on("jit_chunk_created", chunk_created);
  api.on("jit_chunk_destroyed", chunk_destroyed);
  api.on("image_unloading", image_unloading);
  api.on("domain_name", domain_named);
  api.on("domain_unloading", domain_unloading);
  api.on("thread_started", thread_started);
  api.on("thread_name", thread_named);
  api.on("thread_stopped", thread_stopped);
  api.on("gc_event", gc_event);
  api.on("runtime_initialized", claim_library_name);
  api.on(
      "runtime_shutdown_begin", +[](void*) { Session::end_with_process(); });
  counters::add_finder(find_counters);
}

// So that LD_PRELOAD is the only setting that a dormant agent needs.
[[gnu::constructor]] void ask_mono_to_load_the_agent() {
  const auto root_domain =
      reinterpret_cast<decltype(api.get_root_domain)>(dlsym(RTLD_DEFAULT, "mono_get_root_domain"));
  const char* preloaded = getenv("LD_PRELOAD");
  if (root_domain != nullptr && root_domain() == nullptr && preloaded != nullptr &&
      strstr(preloaded, "libsonde") != nullptr)
    setenv("MONO_ENV_OPTIONS", mono_options().c_str(), 1);
}

}  // namespace
}  // namespace sonde::mono

extern "C" [[gnu::visibility("default")]] void mono_profiler_init_sonde(const char* /*options*/) {
  using namespace sonde::mono;
  if (resident != nullptr) return;  // it was named twice
  resident = new Resident{.lacks = api.load()};
  if (resident->lacks.empty()) prepare();
  sonde::api::set_opener([](const sonde::SessionRequest& own) { return open_session(own, true); });
  sonde::start_or_wait(open_session, "Mono " + resident->version);
}
