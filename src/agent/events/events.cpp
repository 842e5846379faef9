#include "agent/events/events.h"

#include <thread>

#include "agent/chance.h"

namespace sonde {

using sampling::Occurrence;
using sampling::SampledThread;

void Events::deactivate() {
  active_ = nullptr;
  while (users_ != 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void Events::take(SampledThread& thread, Occurrence what, bool weighty, const Allocation* allocation) {
  if (sampler_.paused.load(std::memory_order_relaxed)) return;
  const sampling::Registers registers = sampling::Registers::here();
  what.thread = thread.id;
  what.labels = thread.current_labels();
  what.site = mix(mix(sampling::site_here(sampler_, thread, registers), what.subject),
                  uint64_t{thread.id} << 8 | static_cast<uint8_t>(what.event));
  what.site = mix(mix(what.site, what.labels.set), what.labels.span);
  const double odds = weighty ? 1 : tally_.admit(what);
  if (odds == 0) return;
  if (allocation != nullptr && (has(Event::heap) || has(Event::survivors))) {
    what.object = heap_.follow(allocation->address,
                               {.born = what.time,
                                .bytes = allocation->bytes / odds,
                                .size = allocation->size,
                                .thread = thread.id,
                                .labels = what.labels.set},
                               allocation->old);
  }
  const sampling::Taken taken = sampling::sample_here(sampler_, thread, registers, what);
  if (taken == sampling::Taken::no) tally_.put_back(what);
  if (taken == sampling::Taken::with_stack_copy && tally_.mark_new_code(what)) sampler_.wake_writer();
}

void Events::allocated(const Allocation& allocation) {
  constexpr uint64_t kWeightySize = 100 << 10;  // making one costs far more than a walk
  SampledThread* thread = threads_.own();
  if (thread == nullptr || allocation.size == 0) return;
  const Occurrence what{
      .time = monotonic_now(),
      .weight = static_cast<uint64_t>(allocation.bytes),
      .subject = allocation.type,
      .count = static_cast<uint32_t>(allocation.bytes / static_cast<double>(allocation.size) + chance()),
      .event = Event::alloc};
  take(*thread, what, allocation.size >= kWeightySize, &allocation);
}

void Events::thrown(uintptr_t type) {
  SampledThread* thread = threads_.own();
  if (thread == nullptr) return;
  wait_ended(thread->state);  // one that is interrupted is never reported to have ended
  const Occurrence what{.time = monotonic_now(), .weight = 1, .subject = type, .event = Event::exception};
  if (has(Event::exception)) take(*thread, what, false);
}

void Events::wait_began(ThreadState kind, uint32_t owner) {
  SampledThread* thread = threads_.own();
  // A contended lock waits on an event, which is part of the same wait.
  if (thread == nullptr || (kind == ThreadState::waiting && thread->state == ThreadState::lock_wait)) return;
  wait_ended(ThreadState::waiting);
  thread->lock_owner = owner;
  thread->state = kind;
  thread->waiting_since = monotonic_now();
}

void Events::wait_ended(ThreadState kind) {
  SampledThread* thread = threads_.own();
  if (thread == nullptr || thread->state != kind || thread->waiting_since == 0) return;
  const uint64_t since = std::max<uint64_t>(thread->waiting_since.exchange(0), resumed_);
  thread->state = ThreadState::running;
  if (!has(Event::lock)) return;
  const uint64_t now = monotonic_now();
  Occurrence what{.time = now,
                  .weight = now - since,
                  .subject = thread->lock_owner,
                  .count = 1,
                  .event = Event::lock,
                  .state = kind};
  // In a storm of brief waits even telling their sites apart is too dear. One is then chosen by its length,
  // and stands for those before it.
  constexpr uint64_t kBrief = kMillisecond / 10;
  if (now - std::exchange(thread->last_wait_end, now) < kBrief) {
    thread->carried_wait += what.weight;
    ++thread->carried_waits;
    if (chance() * 2 * kBrief > static_cast<double>(what.weight)) return;
    what.weight = std::exchange(thread->carried_wait, 0);
    what.count = std::exchange(thread->carried_waits, 0);
  }
  take(*thread, what, what.weight > 10 * kMillisecond);
}

void Events::begin_batch() {
  unsampled_ = tally_.take_unsampled();
  heap_.begin_batch();
}

void Events::add(const Occurrence& what, record::Id stack) {
  site_stacks_[what.site] = stack;
  if (what.object != 0) heap_.set_stack(what.object, stack);
  if (has(what.event)) encoder_.add(what, stack);
}

void Events::add_open_waits(BlockedWalker& walker, bool last) {
  NumberMap<OpenWait> still_open;
  for (SampledThread& thread : threads_.slots()) {
    uint64_t since = thread.waiting_since;
    const uint64_t now = monotonic_now();
    if (since == 0 || (!last && now - since < kSecond / 2)) continue;
    const Occurrence what{.time = now,
                          .weight = now - std::max<uint64_t>(since, resumed_),
                          .subject = thread.lock_owner,
                          .labels = thread.current_labels(),
                          .thread = thread.id,
                          .event = Event::lock,
                          .state = thread.state};
    OpenWait wait{sampling::read_clock(sampling::cpu_clock(thread.os_id)), 0};
    if (const auto known = open_waits_.find(thread.id);
        known != open_waits_.end() && known->second.cpu == wait.cpu) {
      wait = known->second;
    } else if (const auto position = os_threads::position(thread.os_id);
               position.state != ThreadState::running) {
      if (const auto stack = walker.walk(thread.os_id, wait.cpu, position))
        wait.stack = encoder_.stack_of(what, stack->frames, stack->whole);
    }
    if (wait.stack == 0 || !thread.waiting_since.compare_exchange_strong(since, now)) continue;
    encoder_.add(what, wait.stack);
    still_open[thread.id] = wait;
  }
  open_waits_ = std::move(still_open);
}

void Events::list_stacks(std::vector<record::Id>& stacks) const {
  for (const auto& [site, stack] : earlier_site_stacks_) stacks.push_back(stack);
  for (const auto& [thread, wait] : open_waits_) stacks.push_back(wait.stack);
  heap_.list_stacks(stacks);
}

void Events::end_batch(Definitions& definitions, bool last) {
  // A site's sample came before its unsampled events on the same thread, so it was in this batch or the last.
  for (const Occurrence& what : std::exchange(unsampled_, {})) {
    if (!has(what.event)) continue;
    const auto& stacks = site_stacks_.contains(what.site) ? site_stacks_ : earlier_site_stacks_;
    const auto found = stacks.find(what.site);
    encoder_.add(what, found != stacks.end() ? found->second : encoder_.stack_of(what, {}, false));
  }
  earlier_site_stacks_ = std::exchange(site_stacks_, {});
  heap_.end_batch(definitions, last);
  markers_.write(clock_, definitions);
  sampler_.dropped += failures_.exchange(0);
}

}  // namespace sonde
