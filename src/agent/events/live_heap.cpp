#include "agent/events/live_heap.h"

#include <cmath>

#include "agent/chance.h"

namespace sonde {
namespace {

// At one sample in 100 kB, thinning begins with 1.6 GB alive.
constexpr size_t kMaxObjects = 16384;

// Threshold sampling: the expected bytes stay the same, and heavy objects are certain to stay.
bool stays(LiveHeap::Object& object, double least_bytes) {
  if (object.bytes >= least_bytes) return true;
  const bool stays = chance() * least_bytes < object.bytes;
  object.bytes = least_bytes;
  return stays;
}

}  // namespace

template <class Drop>
void LiveHeap::Bounded::add(const Object& object, Drop drop) {
  if (objects.size() < kMaxObjects / 4) least_bytes = 0;
  objects.push_back(object);
  if (!stays(objects.back(), least_bytes)) drop(object), objects.pop_back();
  if (objects.size() < kMaxObjects) return;
  const auto middle = objects.begin() + kMaxObjects / 2;
  std::ranges::nth_element(objects, middle, {}, &Object::bytes);
  least_bytes = middle->bytes * 1.5;
  std::erase_if(objects, [&](Object& kept) { return !stays(kept, least_bytes) && (drop(kept), true); });
}

uint32_t LiveHeap::follow(uintptr_t address, Object object, bool old) {
  object.handle = runtime_.watch(address, old);
  if (object.handle == 0) return 0;
  const std::lock_guard lock(mutex_);
  object.serial = last_serial_ = std::max(last_serial_ + 1, 1U);
  bool followed = true;
  (old ? born_old_ : young_).add(object, [&](const Object& dropped) {
    judged_.push_back({dropped, 0});
    followed &= dropped.serial != object.serial;
  });
  return followed ? object.serial : 0;
}

void LiveHeap::judge(Bounded& group, uint64_t start, uint64_t now) {
  std::erase_if(group.objects, [&](const Object& object) {
    if (object.born >= start) return false;
    judged_.push_back({object, runtime_.alive(object.handle) ? now : 0});
    return true;
  });
}

void LiveHeap::collected(Collected what, uint64_t start) {
  const uint64_t now = monotonic_now();
  const std::lock_guard lock(mutex_);
  judge(young_, start, now);
  last_collection_ = now;
  if (what != Collected::everything) return;
  judge(born_old_, start, now);
  last_full_start_ = start;
}

// An object's sample is complete before a collection can begin, so the batch's segments hold all of these.
void LiveHeap::begin_batch() {
  const std::lock_guard lock(mutex_);
  batch_ = std::exchange(judged_, {});
  batch_collection_ = last_collection_;
  batch_full_start_ = last_full_start_;
}

size_t LiveHeap::write_census(const std::vector<Object>& objects, uint64_t time, bool full,
                              Definitions& definitions) {
  struct Sums {
    double bytes = 0;
    double objects = 0;
    double variance = 0;
    double age = 0;
  };

  std::map<std::array<uint32_t, 3>, Sums> sites;
  for (const Object& object : objects) {
    if (object.born >= time) continue;
    const auto size = static_cast<double>(object.size);
    Sums& sums = sites[{object.thread, object.stack, object.labels}];
    sums.bytes += object.bytes;
    sums.objects += object.bytes / size;
    sums.variance += object.bytes * std::max(object.bytes - size, 0.0);
    sums.age += object.bytes * static_cast<double>(time - object.born) / 1000;
  }
  record::Census census{clock_.at(time), full};
  const auto whole = [](double value) { return static_cast<uint64_t>(std::llround(value)); };
  for (const auto& [site, sums] : sites) {
    census.sites.push_back({site[0], site[1], whole(sums.bytes), whole(sums.objects),
                            whole(std::sqrt(sums.variance)), whole(sums.age / sums.bytes),
                            encoder_.labels_of({.set = site[2]})});
  }
  encoder_.write_stacks();
  definitions.write(census);
  return sites.size();
}

void LiveHeap::take_census(Definitions& definitions, bool full) {
  const size_t sites =
      write_census(survivors_.objects, full ? batch_full_start_ : batch_collection_, full, definitions);
  // A census takes about 15 bytes a site. This holds them to a few kilobytes a second.
  (full ? next_full_census_ : next_census_) =
      monotonic_now() + (full ? 0 : kSecond) + sites * 4 * kMillisecond;
}

void LiveHeap::end_batch(Definitions& definitions, bool last) {
  const auto drop = [&](const Object& object) { runtime_.unwatch(object.handle); };
  const bool keeps_survivors = (events_ & bit(Event::heap)) != 0;
  for (auto& [object, survived] : std::exchange(batch_, {})) {
    if (const auto found = stacks_.find(object.serial); found != stacks_.end()) {
      object.stack = found->second;
      stacks_.erase(found);
    }
    if (survived != 0 && object.stack == 0) object.stack = encoder_.labelled("[truncated]");
    if (survived != 0 && (events_ & bit(Event::survivors)) != 0) {
      encoder_.add(
          {.time = survived,
           .weight = static_cast<uint64_t>(object.bytes),
           .labels = {.set = object.labels},
           .thread = object.thread,
           .count = static_cast<uint32_t>(object.bytes / static_cast<double>(object.size) + chance()),
           .event = Event::survivors},
          object.stack);
    }
    survived != 0 && keeps_survivors ? survivors_.add(object, drop) : drop(object);
  }
  const uint64_t now = monotonic_now();
  const bool full_due = batch_full_start_ != counted_full_start_ && (last || now >= next_full_census_);
  const bool due = batch_collection_ != counted_collection_ && (last || now >= next_census_);
  if (!keeps_survivors || (!full_due && !due)) return;
  std::erase_if(survivors_.objects,
                [&](const Object& object) { return !runtime_.alive(object.handle) && (drop(object), true); });
  // A later collection may have freed some of these already, while those that took their place are yet to
  // come.
  std::unique_lock lock(mutex_);
  if (!last && (gc_paused_ || last_full_start_ != batch_full_start_)) return;
  lock.unlock();
  if (full_due) take_census(definitions, true), counted_full_start_ = batch_full_start_;
  if (due) take_census(definitions, false), counted_collection_ = batch_collection_;
}

void LiveHeap::list_stacks(std::vector<record::Id>& stacks) const {
  for (const auto& [serial, stack] : stacks_) stacks.push_back(stack);
  for (const Object& object : survivors_.objects) stacks.push_back(object.stack);
}

void LiveHeap::release() {
  for (Bounded* group : {&young_, &born_old_, &survivors_}) {
    for (const Object& object : std::exchange(group->objects, {})) runtime_.unwatch(object.handle);
  }
  for (auto* list : {&judged_, &batch_}) {
    for (const Judged& judged : std::exchange(*list, {})) runtime_.unwatch(judged.object.handle);
  }
}

}  // namespace sonde
