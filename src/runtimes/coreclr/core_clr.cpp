#include "runtimes/coreclr/core_clr.h"

#include <link.h>

#include <algorithm>

#include <csignal>

#include "agent/signals.h"
#include "binary/files.h"
#include "runtimes/coreclr/runtime_events.h"

namespace sonde::clr {
namespace {

std::string find_single_file_host() {
  const auto is_runtime = [](dl_phdr_info* info, size_t, void*) {
    return std::string_view(info->dlpi_name).ends_with(kRuntimeLibrary) ? 1 : 0;
  };
  return dl_iterate_phdr(is_runtime, nullptr) != 0 ? "" : base_name(own_executable());
}

Region compile_region(uintptr_t base, const RuntimeFunction& function, Bytes unwind_info) {
  const Bytes code = bytes_at(base + function.begin, function.end - function.begin);
  return {.start = base + function.begin,
          .size = static_cast<uint32_t>(code.size()),
          .rows = compile_unwind_info(unwind_info, code).rows};
}

}  // namespace

CoreClr::CoreClr(Info info, const SessionRequest& request)
    : info_(info),
      version_(info.version()),
      single_file_host_(find_single_file_host()),
      modules_(info),
      collections_(request.gc_ranges),
      snapshot_(request.heap_snapshot ? std::make_unique<HeapSnapshot>(info) : nullptr),
      counters_(request.counter_interval != 0 ? std::make_unique<CounterEvents>(info, request) : nullptr) {}

void CoreClr::listen(const SessionRequest& request, bool attached) {
  // JIT callbacks switch multicore JIT off, so they are used only where no library marks the JIT's frames.
  const uint32_t jit = single_file_host_.empty() ? 0 : kMonitorJitCompilation;
  const Info::Provider events = runtime_events_for(request, version_.major);
  // An exception is the only sign that a wait has been interrupted.
  const bool exceptions =
      request.has(Event::exception) || request.has(Event::lock) || request.has(Event::wall);
  info_.set_event_mask(kMonitorModuleLoads | kMonitorThreads | kMonitorSuspends | jit |
                           (exceptions ? kMonitorExceptions : 0) |
                           (request.sampler == SamplerKind::suspend ? kEnableStackSnapshot : 0),
                       kHighMonitorDynamicFunctionUnloads | kHighBasicGc | kHighMonitorEventPipe);
  if (events.keywords != 0) event_session_ = info_.start_events({events});
  // At a launch this runs no managed code, and other threads may not call the runtime yet.
  if (counters_ && !attached) counters_->listen_from_launch();
}

bool CoreClr::find_counter_sources() {
  if (!counters_ || !counters_->has_new_sources()) return false;
  start_agent_thread([this] { counters_->listen(); }, RunsManagedCode::yes).join();
  return true;
}

void CoreClr::on_provider_created(uintptr_t provider) {
  if (counters_) counters_->on_provider_created(to_utf8(info_.provider_name(provider)));
}

void CoreClr::on_event(uintptr_t provider, uint32_t id, Bytes metadata, Bytes payload, Events* events) {
  // EventPipe has a provider of its own, whose events come too.
  if (provider != runtime_provider_.load(std::memory_order_relaxed)) {
    if (const std::u16string name = info_.provider_name(provider); name != kRuntimeProvider)
      return counters_ ? counters_->on_event(to_utf8(name), id, metadata, payload) : void();
    runtime_provider_ = provider;
  }
  if (id == kDomainUnloadEvent && counters_) return counters_->before_shutdown();
  if (events == nullptr) return;
  snapshot_ ? snapshot_->on_event(id, payload) : on_runtime_event(id, payload, *events, collections_);
}

void CoreClr::on_resuming(Events& events) {
  collections_.resuming(events);
  if (snapshot_) snapshot_->on_pause_end();
}

Runtime::Facts CoreClr::facts() const {
  const char* rich = getenv("DOTNET_RichDebugInfo");
  // The runtime blocks its activation signal while it is on the alternate stack
  // (pal/src/exception/signal.cpp).
  return {.name = ".NET " + version_.text,
          .events = kAllEvents,
          .can_suspend = true,
          .inlining_known = reads_debug_info() && rich != nullptr && std::string_view(rich) == "1",
          .greeting_signal = SIGRTMIN};
}

ModuleKind CoreClr::classify_library(const std::string& name) const {
  if (name.starts_with("libclrjit")) return ModuleKind::jit;
  const bool runtime = name == kRuntimeLibrary || name == single_file_host_ || name.starts_with("libclrgc") ||
                       name == "libhostfxr.so" || name == "libhostpolicy.so";
  return runtime ? ModuleKind::runtime : ModuleKind::native;
}

void CoreClr::begin(Session& session, Definitions& definitions) {
  names_.emplace(info_, modules_, definitions);
  for (const ModuleId module : info_.modules()) modules_.add(module);
  const SessionRequest& request = session.request();
  if (event_session_ == 0 && (request.has(Event::lock) || (request.events & kMemoryEvents) != 0)) {
    definitions.notice(
        "The runtime refused an event session, so locks and allocations are missing. Stop other tracers, and "
        "try again.");
  }
  if ((request.events & kMemoryEvents) != 0 && version_.major < 10) {
    definitions.notice(
        "Before .NET 10 the runtime reports one allocation in every 100 kB, at a fixed stride. Totals are "
        "right, but a "
        "program that repeats one pattern may have a site's bytes given to its neighbour.");
  }
  if (request.has(Event::lock) && version_.major < 9) {
    definitions.notice(
        ".NET 8 reports waits for locks alone. For Task.Wait, SemaphoreSlim and the like, record with -e "
        "wall.");
  }
  if (snapshot_) snapshot_->start(session);
}

void CoreClr::end_batch(Session& session, Definitions& definitions) {
  if (snapshot_) snapshot_->write_names(*names_, modules_, definitions);
  if (domain_named_) return;
  // At a launch the domain has its name only once the program's own assembly has loaded, after the core
  // library.
  const std::vector<ModuleId> loaded = modules_.ids();
  domain_named_ = loaded.size() > 1;
  if (domain_named_) session.threads().set_domain(info_.domain_name(loaded.front()));
}

void CoreClr::end(bool process_exiting) noexcept {
  if (snapshot_) snapshot_->finish(process_exiting);
  const auto stop_sessions = [this] {
    if (event_session_ != 0) info_.stop_events(event_session_);
    if (counters_) counters_->stop();
  };
  try {
    if ((event_session_ != 0 || counters_) && !process_exiting)
      start_agent_thread(stop_sessions, RunsManagedCode::yes).join();
  } catch (const std::system_error&) {
    stop_sessions();  // one left open would cost the program for good
  }
  info_.set_event_mask(0, 0);
}

void CoreClr::walk_suspended(const std::function<bool(pid_t)>& wanted, const Walked& walked) {
  if (!info_.suspend()) return;
  const auto resume = [](const Info* info) { info->resume(); };
  const std::unique_ptr<const Info, decltype(resume)> suspended(&info_, resume);
  std::vector<uint64_t> frames;
  for (const ThreadId thread : info_.threads()) {
    const auto os_id = static_cast<pid_t>(info_.os_thread(thread));
    if (!wanted(os_id)) continue;
    const bool whole = info_.walk(thread, frames);
    walked(os_id, frames, whole || frames.empty());
  }
}

void CoreClr::forget_function(FunctionId function) {
  if (names_) names_->forget(function);
}

void CoreClr::forget_module(ModuleId module) {
  if (names_) names_->forget_all();
  modules_.remove(module);
}

std::optional<Region> CoreClr::find_ready_to_run(const PeImage& image, FunctionId function,
                                                 uintptr_t address) const {
  const auto entry = find_runtime_function(image.runtime_functions(), address - image.base());
  if (!entry) return std::nullopt;
  Region region = compile_region(image.base(), *entry, image.at(entry->unwind_info));
  region.tier = Tier::ready_to_run;
  region.owner = function;
  return region;
}

// `first` is the method's first code, unless that was ReadyToRun.
Tier CoreClr::tier_of(const JitCode& code, const std::optional<JitCode>& first) const {
  const RuntimeFunction body = code.body();
  const Prologue prologue = compile_unwind_info(code.unwind_info(body), {}).prologue;
  if (prologue.continues_a_frame) return Tier::osr;
  if (!reads_debug_info()) return Tier::none;
  if (!first) return Tier::tier1;
  // With no variables to go by: tier 0 is compiled again only to add counters, which never makes it smaller.
  const bool shrank = body.end - body.begin < first->body().end - first->body().begin;
  return code.optimized(prologue).value_or(shrank) ? Tier::tier1 : Tier::tier0;
}

std::optional<Region> CoreClr::find_jitted(const JitCode& code, uintptr_t address,
                                           const std::optional<JitCode>& first) const {
  const auto entry = find_runtime_function(code.runtime_functions(), address - code.base());
  if (!entry) return std::nullopt;
  Region region = compile_region(code.base(), *entry, code.unwind_info(*entry));
  try {
    region.tier = tier_of(code, first);
  } catch (const Malformed&) {
    region.tier = Tier::none;
  }
  return region;
}

std::optional<Region> CoreClr::find(uintptr_t address) try {
  const FunctionId function = info_.function_at(address);
  if (function == 0) return std::nullopt;
  if (const PeImage* image = modules_.image_at(address)) return find_ready_to_run(*image, function, address);

  const std::vector<uintptr_t> starts = info_.code_starts(function, address);
  uintptr_t start = 0;
  for (const uintptr_t candidate : starts) start = candidate <= address ? std::max(start, candidate) : start;
  if (const auto code = JitCode::at(start, function)) {
    auto region =
        find_jitted(*code, address, start == starts.front() ? code : JitCode::at(starts.front(), function));
    if (region) region->owner = function, region->entry = start;
    return region;
  }
  if (const PeImage* image = start != 0 ? modules_.search_for_image(address) : nullptr) {
    return find_ready_to_run(*image, function, address);
  }
  return Region{.start = address, .size = 1, .owner = function};
} catch (const Malformed&) {
  return std::nullopt;
}

std::vector<JitCode::InlineFrame> CoreClr::inline_frames(const Region& region, uintptr_t address) const try {
  const auto code =
      region.entry != 0 && reads_debug_info() ? JitCode::at(region.entry, region.owner) : std::nullopt;
  return code ? code->inline_frames(std::max(address, region.entry)) : std::vector<JitCode::InlineFrame>();
} catch (const Malformed&) {
  return {};
}

uint32_t CoreClr::il_offset(const Region& region, uintptr_t address) const {
  uintptr_t entry = region.entry;
  if (region.tier == Tier::ready_to_run) {
    const std::vector<uintptr_t> starts = info_.code_starts(region.owner, address);
    entry = starts.empty() ? 0 : starts.front();
  }
  if (entry == 0) return JitCode::kNoOffset;
  // Code with no IL of its own, such as an epilogue, goes with the statement before it.
  Info::IlRange best{JitCode::kNoOffset, 0, 0};
  for (Info::IlRange range : info_.il_map(entry)) {
    if (range.il_offset == JitCode::kInPrologue && range.native_start == 0) range.il_offset = 0;
    if (static_cast<int32_t>(range.il_offset) < 0 || entry + range.native_start > address) continue;
    if (range.native_start >= best.native_start) best = range;
  }
  return best.il_offset;
}

record::Location CoreClr::describe(const Region& region, uintptr_t address) {
  std::vector<JitCode::InlineFrame> frames = inline_frames(region, address);
  if (frames.empty()) {
    const bool wants_line = names_->get(region.owner).has_pdb;
    frames.push_back({region.owner, wants_line ? il_offset(region, address) : JitCode::kNoOffset});
  }
  record::Location location{.tier = region.tier};
  for (auto& frame : frames) {
    const FunctionNames::Named named = names_->get(frame.function);
    // .NET 10 leaves the offsets of inlined calls uninitialised.
    if (named.has_pdb && !frame.inlinees.empty() && version_.major >= 10) {
      frame.il_offset = names_->call_offset(frame.function, frame.inlinees, frame.next_inlinee)
                            .value_or(JitCode::kNoOffset);
    }
    location.frames.push_back(
        {.function = named.id, .il_offset_plus_one = named.has_pdb ? frame.il_offset + 1 : 0});
  }
  if (names_->get(region.owner).dynamic) location.tier = Tier::tier1;
  return location;
}

}  // namespace sonde::clr
