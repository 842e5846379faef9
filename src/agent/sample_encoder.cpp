#include "agent/sample_encoder.h"

#include <algorithm>
#include <utility>

#include "agent/api/labels.h"

namespace sonde {
namespace {

using sampling::WalkEnd;

// Past this the stacks are forgotten and written again as they recur, which holds the table to 1.5 MB.
constexpr size_t kMaxNodes = 50'000;
constexpr size_t kMaxLabelSets = 8192;

}  // namespace

record::Id SampleEncoder::node(record::Id parent, record::Id location) {
  const auto [entry, added] = nodes_.try_emplace(uint64_t{parent} << 32 | location, next_node_);
  if (added) {
    new_nodes_.push_back({parent == 0 ? 0 : next_node_ - parent, location});
    ++next_node_;
  }
  return entry->second;
}

record::Id SampleEncoder::path_of(record::Id thread, std::span<const uint64_t> frames, bool whole) {
  if (nodes_.size() > kMaxNodes) nodes_.clear();
  Path& path = paths_[thread % paths_.size()];
  if (!whole || std::exchange(path.generation, code_.generation()) != code_.generation()) path.steps.clear();
  size_t shared = 0;
  while (shared < std::min(path.steps.size(), frames.size()) &&
         path.steps[shared].first == frames.rbegin()[shared])
    ++shared;
  path.steps.resize(shared);
  record::Id stack = whole ? 0 : labelled("[truncated]");
  if (shared != 0) stack = path.steps.back().second;
  for (size_t left = frames.size() - shared; left-- > 0;) {
    const uint64_t frame = frames[left];
    stack = node(
        stack, frame >> 32 == Runtime::kNamed >> 32 ? static_cast<record::Id>(frame) : code_.location(frame));
    if (whole) path.steps.emplace_back(frames[left], stack);
  }
  return stack;
}

record::Id SampleEncoder::type_location(uintptr_t type) {
  record::Id& location = type_locations_[type];
  if (location == 0) location = definitions_.label(runtime_.type_name(type));
  return location;
}

record::Id SampleEncoder::labels_of(const sampling::Labels& labels, uint64_t lock_owner) {
  if (labels == sampling::Labels() && lock_owner == 0) return 0;
  if (label_sets_.size() > kMaxLabelSets) label_sets_.clear();
  record::Id& id = label_sets_[{labels, lock_owner}];
  if (id != 0) return id;
  record::LabelSet set{.labels = labels::spell(labels)};
  if (lock_owner != 0) set.labels.push_back({record::kLockOwnerLabel, std::to_string(lock_owner)});
  return id = definitions_.add(std::move(set));
}

record::Id SampleEncoder::stack_of(const sampling::Occurrence& what, std::span<const uint64_t> frames,
                                   bool whole) {
  if (what.event != Event::cpu && what.event != Event::wall) {
    for (; !frames.empty(); frames = frames.subspan(1)) {
      const Region* function = code_.function_at(frames.front(), runtime_);
      if (function != nullptr && !runtime_.raises_events(*function)) break;
    }
  }
  frames = runtime_.name_frames(frames, what.time);
  const record::Id stack =
      frames.empty() && whole ? labelled("[native code]") : path_of(what.thread, frames, whole);
  if (what.event != Event::alloc && what.event != Event::exception) return stack;
  return node(stack, what.time < types_valid_from_ ? definitions_.label("[unnamed type]")
                                                   : type_location(what.subject));
}

record::Id SampleEncoder::stack_of(const sampling::RawSample& raw) {
  if (raw.end != WalkEnd::needs_rule)
    return stack_of(raw.what, {raw.frames(), raw.frame_count}, raw.end == WalkEnd::root);
  size_t count = raw.frame_count;
  std::copy_n(raw.frames(), count, frames_.begin());
  const auto& suspended = raw.suspended();
  const sampling::StackRange stack{suspended.low, suspended.high,
                                   reinterpret_cast<const char*>(&suspended + 1)};
  sampling::Registers registers = suspended.registers;
  const auto find_rule = [&](const sampling::Registers& at) { return code_.rule(at, stack); };
  const WalkEnd end = sampling::walk(registers, stack, find_rule, frames_.data(), count);
  return stack_of(raw.what, {frames_.data(), count}, end == WalkEnd::root);
}

void SampleEncoder::add(const sampling::Occurrence& what, record::Id stack) {
  Batch& batch = batches_[static_cast<size_t>(what.event)];
  uint64_t weight = what.weight;
  if (weighs_time(what.event)) {
    weight += batch.leftover_nanoseconds;
    batch.leftover_nanoseconds = weight % 1000;
    weight /= 1000;
  }
  const record::Id labels = labels_of(what.labels, what.event == Event::lock ? what.subject : 0);
  batch.samples.push_back({clock_.at(what.time), what.thread, stack, weight, what.state, labels, what.count});
}

// A little short of the limits at which ids would be forgotten here alone.
bool SampleEncoder::has_much() const {
  return next_node_ - fresh_node_ > kMaxNodes * 9 / 10 ||
         definitions_.count<record::LabelSet>() - fresh_label_set_ > kMaxLabelSets * 9 / 10;
}

void SampleEncoder::start_afresh(std::vector<record::Id> held) {
  const bool locations = definitions_.end_long_era();
  if (locations) code_.forget_names(), type_locations_.clear();
  nodes_.clear(), label_sets_.clear(), paths_ = {};
  fresh_node_ = next_node_;
  fresh_label_set_ = definitions_.count<record::LabelSet>();
  std::ranges::sort(held);
  held.erase(std::unique(held.begin(), held.end()), held.end());
  record::in_parts(held, [&](size_t, std::vector<record::Id> part) {
    definitions_.write(record::Retain{std::move(part), false, true});
  });
  definitions_.write(record::Retain{.locations = locations});
}

void SampleEncoder::write_stacks() {
  const auto first_id = static_cast<record::Id>(next_node_ - new_nodes_.size());
  record::in_parts(new_nodes_, [&](size_t first, std::vector<record::StackNode> part) {
    definitions_.write(record::Stacks{static_cast<record::Id>(first_id + first), std::move(part)});
  });
  new_nodes_.clear();
}

void SampleEncoder::write_batch() {
  write_stacks();
  for (size_t event = 0; event < kEventCount; ++event) {
    std::vector<record::Sample>& samples = batches_[event].samples;
    std::ranges::sort(samples, {}, &record::Sample::time_delta);
    record::in_parts(samples, [&](size_t, std::vector<record::Sample> part) {
      const record::Time start = part.front().time_delta;
      record::Time previous = start;
      for (auto& sample : part) {
        sample.time_delta -= previous;
        previous += sample.time_delta;
      }
      definitions_.write(record::Samples{static_cast<Event>(event), start, std::move(part)});
    });
    samples.clear();
  }
}

}  // namespace sonde
