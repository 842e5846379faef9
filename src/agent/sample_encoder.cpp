#include "agent/sample_encoder.h"

#include <algorithm>
#include <utility>

namespace sonde {
namespace {

using sampling::WalkEnd;

// Past this the stacks are forgotten and written again as they recur, which holds the table to 1.5 MB.
constexpr size_t kMaxNodes = 50'000;

// Calls `write(first index, part)` for parts that a list can hold.
template <class T, class Write>
void in_parts(const std::vector<T>& items, Write write) {
  for (size_t first = 0; first < items.size(); first += record::kMaxListLength) {
    const T* part = items.data() + first;
    write(first, std::vector<T>(part, part + std::min(record::kMaxListLength, items.size() - first)));
  }
}

}  // namespace

record::Id SampleEncoder::node(record::Id parent, record::Id location) {
  const auto [entry, added] = nodes_.try_emplace(uint64_t{parent} << 32 | location, next_node_);
  if (added) {
    new_nodes_.push_back({parent == 0 ? 0 : next_node_ - parent, location});
    ++next_node_;
  }
  return entry->second;
}

record::Id SampleEncoder::stack_of(record::Id thread, size_t frame_count, bool whole) {
  if (nodes_.size() > kMaxNodes) nodes_.clear();
  Path& path = paths_[thread % paths_.size()];
  if (!whole || std::exchange(path.generation, code_.generation()) != code_.generation()) path.steps.clear();
  size_t shared = 0;
  while (shared < std::min(path.steps.size(), frame_count) &&
         path.steps[shared].first == frames_[frame_count - 1 - shared])
    ++shared;
  path.steps.resize(shared);
  record::Id stack = whole ? 0 : node(0, definitions_.label("[truncated]"));
  if (shared != 0) stack = path.steps.back().second;
  for (size_t left = frame_count - shared; left-- > 0;) {
    stack = node(stack, code_.location(frames_[left]));
    if (whole) path.steps.emplace_back(frames_[left], stack);
  }
  return stack;
}

uint64_t SampleEncoder::microseconds(uint64_t nanoseconds) {
  nanoseconds += leftover_nanoseconds_;
  leftover_nanoseconds_ = nanoseconds % 1000;
  return nanoseconds / 1000;
}

void SampleEncoder::add(const sampling::RawSample& raw) {
  size_t count = raw.frame_count;
  std::copy_n(raw.frames(), count, frames_.begin());
  WalkEnd end = raw.end;
  if (end == WalkEnd::needs_rule) {
    const auto& suspended = raw.suspended();
    const sampling::StackRange stack{suspended.low, suspended.high,
                                     reinterpret_cast<const char*>(&suspended + 1)};
    sampling::Registers registers = suspended.registers;
    const auto find_rule = [&](const sampling::Registers& at) { return code_.rule(at, stack); };
    end = sampling::walk(registers, stack, find_rule, frames_.data(), count);
  }
  const record::Id stack = stack_of(raw.thread, count, end == WalkEnd::root);
  const record::Time time = (std::max(raw.time, origin_) - origin_) / 1000;
  samples_.push_back({time, raw.thread, stack, microseconds(raw.weight), raw.state});
}

void SampleEncoder::add_labelled(record::Id thread, const std::string& label, uint64_t nanoseconds) {
  samples_.push_back({0, thread, node(0, definitions_.label(label)), microseconds(nanoseconds)});
}

void SampleEncoder::write_batch(const Definitions::Write& write) {
  const auto first_id = static_cast<record::Id>(next_node_ - new_nodes_.size());
  in_parts(new_nodes_, [&](size_t first, std::vector<record::StackNode> part) {
    write(record::Stacks{static_cast<record::Id>(first_id + first), std::move(part)});
  });
  std::ranges::sort(samples_, {}, &record::Sample::time_delta);
  in_parts(samples_, [&](size_t, std::vector<record::Sample> part) {
    const record::Time start = part.front().time_delta;
    record::Time previous = start;
    for (auto& sample : part) {
      sample.time_delta -= previous;
      previous += sample.time_delta;
    }
    write(record::Samples{Event::cpu, start, std::move(part)});
  });
  new_nodes_.clear();
  samples_.clear();
}

}  // namespace sonde
