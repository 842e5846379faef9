#include "runtimes/v8/node.h"

#include "agent/chance.h"
#include "agent/session.h"

namespace sonde::v8 {

Runtime::Facts Node::facts() const {
  // An untested V8 has a notice of its own.
  return {.name = "Node.js " + resident->version, .events = kNodeEvents, .inlining_known = true};
}

ModuleKind Node::classify_library(const std::string& name) const {
  return name == program_ || name.starts_with("libnode.") || name.starts_with("libuv.") ? ModuleKind::runtime
                                                                                        : ModuleKind::native;
}

void Node::introduce_threads(Session& session) { resident->introduce(session.threads()); }

void Node::begin(Session& /*session*/, Definitions& definitions) {
  namer_.emplace(resident->code, resident->builtins, definitions);
  if (resident->layout == nullptr)
    definitions.notice(
        "Node.js " + resident->version +
        " has a V8 that Sonde was not tested with, so there are no inlined frames, lines or source maps. "
        "For those, use Node.js 20, 22 or 24.");
}

std::optional<Region> Node::find(uintptr_t address) {
  if (auto region = resident->builtins.region_at(address)) return region;
  // WebAssembly's code is in ranges of its own.
  const auto found = resident->code.at(address, monotonic_now());
  if (!found || found->code->tier == Tier::interpreted) return std::nullopt;
  return Region{.start = found->start,
                .size = static_cast<uint32_t>(found->size),
                .rows = {{0, frame_rule()}},
                .owner = found->start};
}

// For each frame, and last for no frame, the stack of an object that was allocated there. V8 does not say
// what type it had.
std::vector<record::Id> Node::stacks_of(const Harvest& harvest, Session& session, Definitions& definitions) {
  SampleEncoder& encoder = session.encoder();
  std::vector<record::Id> callers(harvest.frames.size());
  std::vector<record::Id> stacks(harvest.frames.size() + 1);
  const std::function<record::Id(uint32_t)> stack_of = [&](uint32_t index) -> record::Id {
    if (index == Harvest::kRoot) return 0;
    const Harvest::Frame& frame = harvest.frames[index];
    if (callers[index] == 0)
      callers[index] = frame.function
                           ? encoder.node(stack_of(frame.caller), namer_->location_of(*frame.function))
                           : encoder.labelled("[truncated]");
    return callers[index];
  };
  const auto add = [&](const std::vector<Harvest::Object>& objects) {
    for (const Harvest::Object& object : objects)
      stacks[std::min<size_t>(object.frame, callers.size())] =
          encoder.node(stack_of(object.frame), definitions.label("object"));
  };
  add(harvest.allocated);
  if (harvest.alive) add(*harvest.alive);
  return stacks;
}

// Each isolate has a heap and collections of its own, so this joins the last census of each.
void Node::write_census(bool full, uint64_t time, Session& session, Definitions& definitions) {
  std::vector<LiveHeap::Object> objects;
  for (const auto& [thread, harvest] : last_censuses_) {
    const std::vector<record::Id> stacks = stacks_of(harvest, session, definitions);
    for (const Harvest::Object& object : harvest.alive.value_or(std::vector<Harvest::Object>())) {
      objects.push_back({.born = object.born - 1,
                         .bytes = object.bytes,
                         .size = static_cast<uint64_t>(object.size),
                         .thread = thread,
                         .stack = stacks[std::min<size_t>(object.frame, stacks.size() - 1)]});
    }
  }
  session.events().heap().write_census(objects, time, full, definitions);
}

void Node::end_batch(Session& session, Definitions& definitions) {
  std::unique_lock lock(resident->mutex);
  std::vector<Harvest> harvests = std::exchange(resident->harvests, {});
  lock.unlock();
  for (Harvest& harvest : harvests) {
    if (harvest.left) last_censuses_.erase(harvest.thread);
    if (session.stayed_paused()) continue;
    const std::vector<record::Id> stacks =
        harvest.alive ? std::vector<record::Id>() : stacks_of(harvest, session, definitions);
    for (const Harvest::Object& object : harvest.allocated) {
      session.encoder().add({.time = harvest.time,
                             .weight = static_cast<uint64_t>(object.bytes),
                             .thread = harvest.thread,
                             .count = static_cast<uint32_t>(object.bytes / object.size + chance()),
                             .event = Event::alloc},
                            stacks[std::min<size_t>(object.frame, stacks.size() - 1)]);
    }
    if (!harvest.alive) continue;
    const Harvest& latest = last_censuses_[harvest.thread] = std::move(harvest);
    write_census(latest.full, latest.time, session, definitions);
  }
  if (resident->sampler_taken.exchange(false))
    definitions.notice(
        "Another tool was using V8's heap sampler, so memory was not recorded. Stop it, or leave out "
        "--heap-prof.");
  if (resident->memory_events == bit(Event::alloc) && monotonic_now() >= next_harvest_) {
    next_harvest_ = monotonic_now() + kSecond / 2;
    resident->ask_threads();
  }
}

// A thread that is in a long native call does not answer, and keeps its last allocations.
void Node::catch_up() {
  if (resident->memory_events == 0 || Session::process_is_ending()) return;
  resident->ending = true;
  resident->ask_threads();
  std::unique_lock lock(resident->mutex);
  resident->answered.wait_for(lock, std::chrono::milliseconds(100), [] {
    return std::ranges::none_of(
        resident->threads, [](const auto& thread) { return thread.second.asked && !thread.second.in_call; });
  });
}

// After a failure the samplers are still running.
void Node::end(bool process_exiting) noexcept {
  if (resident->memory_events.exchange(0) != 0 && !resident->ending && !process_exiting)
    resident->ask_threads();
}

}  // namespace sonde::v8
