#include "runtimes/coreclr/runtime_events.h"

namespace sonde::clr {
namespace {

enum EventId : uint32_t {
  kGcStart = 1,
  kAllocationTick = 10,
  kSurvivingRanges = 21,
  kMovedRanges = 22,
  kContentionStart = 81,
  kContentionStop = 91,
  kWaitStart = 301,
  kWaitStop = 302,
  kAllocationSampled = 303,
};

// Both allocation events have the type's name in the middle, so their last fields are read from the end.
Events::Allocation read_tick(Bytes payload) {
  return {.type = read_at<uint64_t>(payload, 18),
          .address = read_at<uint64_t>(payload, payload.size() - 16),
          .size = read_at<uint64_t>(payload, payload.size() - 8),
          .bytes = static_cast<double>(read_at<uint64_t>(payload, 10)),
          .old = read_at<uint32_t>(payload, 4) != 0};
}

Events::Allocation read_sampled(Bytes payload) {
  const auto size = read_at<uint64_t>(payload, payload.size() - 16);
  return {.type = read_at<uint64_t>(payload, 6),
          .address = read_at<uint64_t>(payload, payload.size() - 24),
          .size = size,
          .bytes = Events::Allocation::bytes_for(static_cast<double>(size)),
          .old = read_at<uint32_t>(payload, 0) != 0};
}

void add_ranges(Bytes payload, bool compacting, Collections& collections) {
  uint64_t moved = 0;
  uint64_t in_place = 0;
  for (ByteReader in(bulk_records(payload, compacting ? 24 : 16)); !in.done();) {
    const uint64_t from = in.u64();
    const uint64_t to = compacting ? in.u64() : from;
    (from == to ? in_place : moved) += in.u64();
  }
  collections.add_ranges(moved, in_place, compacting);
}

}  // namespace

Info::Provider runtime_events_for(const SessionRequest& request, int major_version) {
  constexpr uint64_t kGc = 0x1;
  constexpr uint64_t kLoader = 0x8;
  constexpr uint64_t kContention = 0x4000;
  constexpr uint64_t kSurvivalAndMovement = 0x400000;
  constexpr uint64_t kWaitHandles = 0x40000000000;
  constexpr uint64_t kAllocationSampling = 0x80000000000;
  Info::Provider provider{kRuntimeProvider, 0, Info::Provider::kInformational};
  const auto want = [&](uint64_t keywords, bool verbose) {
    provider.keywords |= keywords;
    if (verbose) provider.level = Info::Provider::kVerbose;
  };
  if ((request.events & kMemoryEvents) != 0)
    major_version >= 10 ? want(kGc | kAllocationSampling, false) : want(kGc, true);
  if (request.has(Event::lock) || request.has(Event::wall)) want(kContention, false);
  if (request.has(Event::lock) && major_version >= 9) want(kWaitHandles, true);
  if (request.gc_ranges != GcRanges::none) want(kSurvivalAndMovement, false);
  if (request.counter_interval != 0) want(kLoader, false);
  return provider;
}

void on_runtime_event(uint32_t id, Bytes payload, Events& events, Collections& collections) {
  switch (id) {
    case kGcStart:
      return collections.describe(read_at<uint32_t>(payload, 4), read_at<uint32_t>(payload, 8),
                                  read_at<uint32_t>(payload, 12));
    case kAllocationTick: return events.allocated(read_tick(payload));
    case kAllocationSampled: return events.allocated(read_sampled(payload));
    case kSurvivingRanges: return add_ranges(payload, false, collections);
    case kMovedRanges: return add_ranges(payload, true, collections);
    case kContentionStart: return events.wait_began(ThreadState::lock_wait, read_at<uint32_t>(payload, 19));
    case kContentionStop: return events.wait_ended(ThreadState::lock_wait);
    case kWaitStart: return events.wait_began(ThreadState::waiting, 0);
    case kWaitStop: return events.wait_ended(ThreadState::waiting);
    default: return;
  }
}

}  // namespace sonde::clr
