// The kernel gives only the stack pointer and the program counter. The frame pointer is known from the first
// frame that saved it; if one needs it sooner, that frame's size is read from its prologue.

#include "agent/waits/blocked_walker.h"

#include "code/machine_code.h"
#include "sampling/clocks.h"

namespace sonde {

using sampling::kFp;
using sampling::kPc;
using sampling::kSp;

bool BlockedWalker::run(sampling::Registers& registers, const sampling::StackRange& stack) {
  const auto find_rule = [&](const sampling::Registers& at) { return code_.rule(at, stack); };
  return sampling::walk(registers, stack, find_rule, frames_.data(), count_) == sampling::WalkEnd::root;
}

bool BlockedWalker::resume(Stopped stopped, uint32_t frame_size, const sampling::StackRange& stack) {
  stopped.registers.value[kFp] = stopped.registers.value[kSp] + frame_size - stopped.rule.offset;
  count_ = stopped.count;
  return run(stopped.registers, stack);
}

uint32_t BlockedWalker::frame_size_at(uintptr_t address) {
  constexpr size_t kMaxRemembered = 4096;
  constexpr size_t kPrologueSize = 96;
  if (const auto found = frame_sizes_.find(address); found != frame_sizes_.end()) return found->second;
  if (frame_sizes_.size() == kMaxRemembered) frame_sizes_.clear();
  const Region* function = code_.function_at(address);
  return frame_sizes_[address] = least_frame_size(
             function != nullptr ? code_memory_.copy(function->start, kPrologueSize) : Bytes());
}

bool BlockedWalker::walk_copy(const os_threads::Position& position, const sampling::StackRange& stack,
                              bool search) {
  constexpr uint32_t kMaxSearch = 16 << 10;
  sampling::Registers registers{.interrupted = true};
  registers.value[kSp] = position.sp;
  registers.value[kPc] = position.pc;
  count_ = 0;
  if (run(registers, stack)) return true;
  Stopped stopped{registers, count_ - 1, code_.rule(registers, stack)};
  // Code with no unwind data may keep a frame pointer all the same.
  if (stopped.rule.kind == RuleKind::unsupported) stopped.rule = make_rule(RuleKind::offset, kFp, 16, 16);
  if (registers.value[kFp] != 0 || stopped.rule.base != kFp) return false;

  const uint32_t least = frame_size_at(registers.address());
  if (resume(stopped, least, stack)) return true;
  // The prologue was not understood, or the frame has grown since. A size stands only if it leads to the
  // root.
  for (uint32_t size = least + 8; search && size < least + kMaxSearch; size += 8) {
    uint64_t caller_fp = 0;
    uint64_t return_address = 0;
    const uintptr_t cfa = registers.value[kSp] + size;
    if (!stack.read(cfa - 8, return_address) || !stack.read(cfa - 16, caller_fp)) break;
    if (!stack.contains(return_address) && code_.function_at(return_address - 1) != nullptr &&
        resume(stopped, size, stack))
      return true;
  }
  return resume(stopped, least, stack);
}

std::optional<BlockedWalker::Stack> BlockedWalker::walk(pid_t thread, uint64_t cpu,
                                                        const os_threads::Position& position) {
  if (position.sp == 0) return Stack{{}, false};
  // Where the stack ends is not known. Most are short, so more is copied only if the walk needs it.
  const uintptr_t low = position.sp - sampling::kRedZone;
  for (size_t size = 8 << 10;; size *= 4) {
    const Bytes copy = stack_memory_.copy(low, size);
    if (sampling::read_clock(sampling::cpu_clock(thread)) != cpu) return std::nullopt;
    const bool last = copy.size() < size || size >= SafeMemory::kMaxSize;
    const bool whole = walk_copy(position, {low, low + copy.size(), copy.data()}, last);
    if (whole || last) return Stack{{frames_.data(), count_}, whole};
  }
}

}  // namespace sonde
