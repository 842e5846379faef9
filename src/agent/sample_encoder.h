#pragma once

#include <array>

#include "agent/runtime.h"
#include "agent/session_clock.h"
#include "binary/number_map.h"
#include "code/code_map.h"
#include "sampling/segments.h"

namespace sonde {

// Turns raw samples into records: finishes their walks, names their addresses and shares their stacks.
class SampleEncoder {
 public:
  SampleEncoder(CodeMap& code, Runtime& runtime, Definitions& definitions, SessionClock clock)
      : code_(code), runtime_(runtime), definitions_(definitions), clock_(clock) {}

  record::Id stack_of(const sampling::RawSample& raw);
  // Frames are leaf first. For the runtime's events, the frames in which it reported them are left off, and
  // the type that was allocated or thrown is the leaf.
  record::Id stack_of(const sampling::Occurrence& what, std::span<const uint64_t> frames, bool whole);
  record::Id node(record::Id parent, record::Id location);
  // A stack that only says what it is, such as "[start-up]".
  record::Id labelled(const std::string& label) { return node(0, definitions_.label(label)); }

  record::Id labels_of(const sampling::Labels& labels, uint64_t lock_owner = 0);
  void add(const sampling::Occurrence& what, record::Id stack);
  // Ahead of any other record that refers to them.
  void write_stacks();
  void write_batch();
  // Between batches of an endless stream. Tells the reader to forget all but the stacks that are still held.
  bool has_much() const;
  void start_afresh(std::vector<record::Id> held);
  // Call when types unload, since their ids will be used again.
  // An event from before `unload_began` may have a type that is gone, so the runtime is not asked about it.
  void forget_types(uint64_t unload_began) {
    type_locations_.clear();
    types_valid_from_ = std::max(types_valid_from_, unload_began);
  }

 private:
  // A thread's last whole stack, root first. Most of it is usually the next one's too.
  struct Path {
    uint64_t generation = 0;
    std::vector<std::pair<uint64_t, record::Id>> steps;
  };
  struct Batch {
    std::vector<record::Sample> samples;  // with whole times, until they are written
    uint64_t leftover_nanoseconds = 0;
  };

  record::Id path_of(record::Id thread, std::span<const uint64_t> frames, bool whole);

  record::Id type_location(uintptr_t type);

  CodeMap& code_;
  Runtime& runtime_;
  Definitions& definitions_;
  const SessionClock clock_;
  NumberMap<record::Id> nodes_;
  NumberMap<record::Id> type_locations_;
  uint64_t types_valid_from_ = 0;
  std::map<std::pair<sampling::Labels, uint64_t>, record::Id> label_sets_;
  std::array<Path, 16> paths_;
  record::Id next_node_ = 1;
  record::Id fresh_node_ = 1;
  record::Id fresh_label_set_ = 0;
  std::vector<record::StackNode> new_nodes_;
  std::array<Batch, kEventCount> batches_;
  std::vector<uint64_t> frames_ = std::vector<uint64_t>(sampling::kMaxFrames);
};

}  // namespace sonde
