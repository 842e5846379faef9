#pragma once

#include "agent/os_threads.h"
#include "agent/safe_memory.h"
#include "code/code_map.h"

namespace sonde {

// Walks the stack of a thread that is blocked in the kernel, from outside, without a signal or a suspension.
// On the writer thread.
class BlockedWalker {
 public:
  struct Stack {
    std::span<const uint64_t> frames;  // leaf first; valid until the next walk
    bool whole;
  };

  explicit BlockedWalker(CodeMap& code) : code_(code) {}

  // `cpu` is the thread's clock from before its position was read. Nothing if it has run since.
  std::optional<Stack> walk(pid_t thread, uint64_t cpu, const os_threads::Position& position);

 private:
  // A walk that has stopped at the first frame that needs a frame pointer.
  struct Stopped {
    sampling::Registers registers;
    size_t count;
    Rule rule;
  };

  bool walk_copy(const os_threads::Position& position, const sampling::StackRange& stack, bool search);
  bool resume(Stopped stopped, uint32_t frame_size, const sampling::StackRange& stack);
  bool run(sampling::Registers& registers, const sampling::StackRange& stack);
  uint32_t frame_size_at(uintptr_t address);

  CodeMap& code_;
  SafeMemory stack_memory_;
  SafeMemory code_memory_;
  NumberMap<uint32_t> frame_sizes_;  // by return address
  std::vector<uint64_t> frames_ = std::vector<uint64_t>(sampling::kMaxFrames);
  size_t count_ = 0;
};

}  // namespace sonde
