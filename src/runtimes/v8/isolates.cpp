#include "runtimes/v8/isolates.h"

#include "agent/session.h"
#include "binary/thread_id.h"
#include "runtimes/v8/counters.h"
#include "sampling/v8_frames.h"

namespace sonde::v8 {
namespace {

using sampling::v8::kBytecodeLead;
using Moment = HeapSampler::Moment;

constexpr int kFullCollection = 4;
constexpr int kPausingCollections = 1 | 2 | kFullCollection;

struct Own {
  HeapSampler heap;
  const bool is_main = own_thread_id() == getpid();
  std::optional<HeapReader> reader;
  Builtins::Range compiled;
  uint64_t pause_began = 0;
  // While V8 lists the code that it has already, in no useful order.
  bool listing = true;
  std::vector<Builtins::Builtin> builtins;
  std::vector<std::shared_ptr<Code>> unfinished;
};
thread_local Own* own = nullptr;

// Nothing may be thrown into V8.
template <class Act>
void guarded(Act act) noexcept {
  try {
    act();
  } catch (const std::exception&) {
    return;  // out of memory; a frame goes without its name
  }
}

uintptr_t lead_of(const CodeEvent& event) { return event.kind == CodeEvent::bytecode ? kBytecodeLead : 0; }

void find_inlined_functions(Code& code) {
  for (Code::Inlining& inlining : code.inlinings) {
    const auto found =
        inlining.bytecode != 0 ? resident->code.at(inlining.bytecode, UINT64_MAX - 1) : nullptr;
    if (found && found->start + kBytecodeLead == inlining.bytecode) inlining.function = found->code;
  }
}

void add_code(const CodeEvent& event) {
  const std::string_view text(event.name, event.name_size);
  if (auto builtin = Builtins::from_event(text, event.start, event.size)) {
    if (own->listing) own->builtins.push_back(std::move(*builtin));
    return;
  }
  // A function that the engine implements is reported with its builtin's address.
  if (event.kind == CodeEvent::machine_code && event.function == nullptr &&
      CodeName::tier_of(text) != Tier::none)
    return;
  const auto code = std::make_shared<Code>(Code{.text = std::string(text), .tier = CodeName::tier_of(text)});
  if (event.kind == CodeEvent::wasm) {
    code->tier = text.ends_with("-liftoff") ? Tier::baseline : Tier::optimized;
    code->text =
        "JS:*" + std::string(text.substr(text.find(':') + 1, text.rfind('-') - text.find(':') - 1)) + " wasm";
  } else if (own->reader) {
    own->reader->complete(*code, event);
  }
  own->listing ? own->unfinished.push_back(code) : find_inlined_functions(*code);
  const uint64_t now = monotonic_now();
  resident->code.add(event.start - lead_of(event), event.size + lead_of(event), code, now);
  // With --interpreted-frames-native-stack, a function's copy of the interpreter is reported in its place.
  if (event.kind == CodeEvent::machine_code && code->tier == Tier::interpreted && own->reader) {
    if (const auto [start, size] = own->reader->bytecode_of(*event.function); start != 0)
      resident->code.add(start - kBytecodeLead, size + kBytecodeLead, code, now);
  }
}

// Moves come on the GC's threads too.
void on_code(const CodeEvent* event) {
  if (event->type == CodeEvent::moved)
    guarded([&] {
      resident->code.move(event->start - lead_of(*event), event->new_start - lead_of(*event),
                          monotonic_now());
    });
  if (event->type == CodeEvent::added && own != nullptr) guarded([&] { add_code(*event); });
}

void hand_over(Moment moment, bool leaving = false) {
  constexpr size_t kMaxWaiting = 1000;
  auto harvest = own->heap.harvest(moment);
  if (leaving && resident->memory_events != 0) (harvest ? *harvest : harvest.emplace()).left = true;
  if (!harvest) return;
  Events::use([&](Events& events) {
    if (const sampling::SampledThread* thread = events.own_thread()) harvest->thread = thread->id;
  });
  const std::lock_guard lock(resident->mutex);
  if (harvest->thread != 0 && resident->harvests.size() < kMaxWaiting)
    resident->harvests.push_back(std::move(*harvest));
}

void collection_begins(Isolate* /*isolate*/, int /*type*/, int /*flags*/, void* /*data*/) {
  if (own == nullptr) return;
  guarded([] { hand_over(Moment::before_collection); });
  own->pause_began = monotonic_now();
  Events::use([](Events& events) {
    if (sampling::SampledThread* thread = events.own_thread()) thread->state = ThreadState::gc;
  });
}

void collection_ends(Isolate* /*isolate*/, int type, int flags, void* /*data*/) {
  constexpr int kForced = 1 << 2;
  if (own == nullptr) return;
  const bool full = type == kFullCollection;
  Events::use([&](Events& events) {
    sampling::SampledThread* thread = events.own_thread();
    if (thread == nullptr) return;
    thread->state = ThreadState::running;
    events.markers().add(GcPause{.start = own->pause_began,
                                 .end = monotonic_now(),
                                 .thread = thread->id,
                                 .generation = full ? 1 : 0,
                                 .reason = (flags & kForced) != 0 ? "induced" : "automatic",
                                 .kind = full ? "mark-compact" : "scavenge"});
  });
  guarded([&] { hand_over(full ? Moment::after_full_collection : Moment::after_young_collection); });
  if (own->is_main) refresh_counters();
}

// As the thread's event loop is torn down, or process.exit() is called, whichever comes first.
void leave(void* /*data*/) {
  if (own == nullptr) return;
  guarded([] {
    hand_over(Moment::last, !own->is_main);
    own->heap.sample(0);
    if (own->is_main) return refresh_counters(true);
    const auto owner = reinterpret_cast<uintptr_t>(own);
    const auto forget = [&] {
      resident->builtins.remove_isolate(owner);
      resident->code.remove(own->compiled.start, own->compiled.size, monotonic_now());
    };
    const auto session = Session::current();
    session ? session->before_unload(owner, forget) : forget();
  });
  delete std::exchange(own, nullptr);
  const std::lock_guard lock(resident->mutex);
  resident->threads.erase(own_thread_id());
  resident->answered.notify_all();
}

void listen(Isolate* isolate) {
  constexpr int kListExistingCode = 1;
  api.set_code_handler(isolate, kListExistingCode, on_code);
  own->listing = false;
  for (const auto& code : std::exchange(own->unfinished, {})) find_inlined_functions(*code);
  Builtins::Range copy;
  api.builtins_range(isolate, &copy.start, &copy.size);
  api.code_range(isolate, &own->compiled.start, &own->compiled.size);
  resident->builtins.add_isolate(reinterpret_cast<uintptr_t>(own), std::exchange(own->builtins, {}), copy,
                                 own->compiled);
  api.on_gc_start(isolate, collection_begins, nullptr, kPausingCollections);
  api.on_gc_end(isolate, collection_ends, nullptr, kPausingCollections);
}

}  // namespace

void Resident::ask_threads() {
  const std::lock_guard lock(mutex);
  for (auto& [id, thread] : threads) {
    if (!std::exchange(thread.asked, true))
      api.interrupt(
          thread.environment, [](void*) { follow_session(); }, nullptr);
  }
}

void Resident::introduce(ThreadTable& table) {
  const std::lock_guard lock(mutex);
  for (const auto& [id, thread] : threads) table.set_runtime_id(id, id), table.set_name(id, id, thread.name);
}

void follow_session(bool last) {
  if (own == nullptr) return;
  const uint32_t events = resident->memory_events;
  const bool ending = last || resident->ending;
  guarded([&] {
    hand_over(ending ? Moment::last : Moment::any);
    if (!own->heap.sample(resident->ending ? 0 : events)) resident->sampler_taken = true;
  });
  if (own->is_main) refresh_counters(true);
  std::unique_lock lock(resident->mutex);
  resident->threads[own_thread_id()].asked = false;
  resident->answered.notify_all();
  lock.unlock();
  // A request that came meanwhile was not sent, since this one was on its way.
  if (events != resident->memory_events || ending < resident->ending) follow_session();
}

void join(Addon* addon) {
  if (own != nullptr) return;
  static std::atomic<int> workers{0};
  Isolate* isolate = api.current_isolate();
  Environment* environment = api.environment_of(api.current_context(isolate));
  if (environment == nullptr) return;
  own = new Own{.heap = HeapSampler(isolate, addon)};
  const std::string name = own->is_main ? "main" : "worker " + std::to_string(++workers);
  if (resident->layout != nullptr) own->reader.emplace(*resident->layout);
  api.at_cleanup(addon, leave, nullptr);
  api.at_exit(environment, leave, nullptr);
  listen(isolate);
  if (Loop* loop = nullptr; own->is_main && api.event_loop(addon, &loop) == 0 && loop == api.default_loop())
    prepare_counters(isolate, loop, [] { resident->ask_threads(); });
  {
    const std::lock_guard lock(resident->mutex);
    resident->threads[own_thread_id()] = {environment, name};
  }
  if (const auto session = Session::current()) {
    session->threads().enroll_self(own_thread_id());
    session->threads().set_name(own_thread_id(), own_thread_id(), name);
  }
}

}  // namespace sonde::v8
