#pragma once

#include <tsl/robin_map.h>

#include "binary/mix_bits.h"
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
  record::Id node(record::Id parent, record::Id location);
  uint64_t microseconds(uint64_t nanoseconds);

  CodeMap& code_;
  Definitions& definitions_;
  const uint64_t origin_;
  tsl::robin_map<uint64_t, record::Id, MixBits> nodes_;
  record::Id next_node_ = 1;
  uint64_t leftover_nanoseconds_ = 0;
  std::vector<record::StackNode> new_nodes_;
  std::vector<record::Sample> samples_;  // with whole times, until they are written
  std::vector<uint64_t> frames_ = std::vector<uint64_t>(sampling::kMaxFrames);
};

}  // namespace sonde
