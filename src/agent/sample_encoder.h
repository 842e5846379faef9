#pragma once

#include <array>

#include "binary/number_map.h"
#include "code/code_map.h"
#include "sampling/segments.h"

namespace sonde {

// Turns raw samples into records: finishes their walks, names their addresses and shares their stacks.
class SampleEncoder {
 public:
  SampleEncoder(CodeMap& code, Definitions& definitions, uint64_t origin)
      : code_(code), definitions_(definitions), origin_(origin) {}

  void add(const sampling::RawSample& raw);
  // Time that a thread used where no stack could be taken.
  void add_labelled(record::Id thread, const std::string& label, uint64_t nanoseconds);
  void write_batch(const Definitions::Write& write);

 private:
  // A thread's last whole stack, root first. Most of it is usually the next one's too.
  struct Path {
    uint64_t generation = 0;
    std::vector<std::pair<uint64_t, record::Id>> steps;
  };

  record::Id stack_of(record::Id thread, size_t frame_count, bool whole);
  record::Id node(record::Id parent, record::Id location);
  uint64_t microseconds(uint64_t nanoseconds);

  CodeMap& code_;
  Definitions& definitions_;
  const uint64_t origin_;
  NumberMap<record::Id> nodes_;
  std::array<Path, 16> paths_;
  record::Id next_node_ = 1;
  uint64_t leftover_nanoseconds_ = 0;
  std::vector<record::StackNode> new_nodes_;
  std::vector<record::Sample> samples_;  // with whole times, until they are written
  std::vector<uint64_t> frames_ = std::vector<uint64_t>(sampling::kMaxFrames);
};

}  // namespace sonde
