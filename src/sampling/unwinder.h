#pragma once

// The one unwinder: a pure function of registers, stack memory and rules. It reads nothing else, so a wrong
// rule can give a wrong stack but never a fault. The handler runs it on the live stack, and the writer on
// a copy.

#include <iterator>

#include "sampling/unwind_rule.h"
#include "sampling/v8_frames.h"

namespace sonde::sampling {

constexpr size_t kMaxFrames = 2048 + 64;  // 2,048 of the program's, and the host's beneath them

enum class WalkEnd : uint8_t {
  root,
  truncated,
  needs_rule,   // the registers are those of the first frame that was not stored
  other_stack,  // likewise; a signal frame led off this stack
};

inline bool step_out_of_signal(Registers& registers, const StackRange& stack) {
  const uintptr_t saved = registers.value[kSp] + kContextInSignalFrame;
  for (int i = 0; i <= kPc; ++i) {
    if (!stack.read(saved + offset_in_context(i), registers.value[i])) return false;
  }
  registers.interrupted = true;
  return true;
}

// Mono presents a fault as a call, from beneath a copy of the registers
// (mono_arch_handle_altstack_exception). If `registers` are those of such a call, this makes them the
// faulting frame's.
inline bool step_out_of_mono_fault(Registers& registers, const StackRange& stack) {
  constexpr uint8_t kSavedOrder[] = {0, 2, 1, kExtra, kSp, kFp, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15, kPc};
  constexpr uintptr_t kMaxDistance = 1024;
  const uintptr_t saved = registers.value[kSp] + 32;
  uint64_t pc = 0;
  uint64_t sp = 0;
  if (!stack.read(saved + 8 * kPc, pc) || pc != registers.value[kPc] || !stack.read(saved + 32, sp) ||
      sp - (saved + 8 * kPc + kRedZone) > kMaxDistance)
    return false;
  for (size_t i = 0; i < std::size(kSavedOrder); ++i)
    stack.read(saved + 8 * i, registers.value[kSavedOrder[i]]);
  return registers.interrupted = true;
}

inline bool step_by_link_register(Rule rule, Registers& registers, const StackRange& stack) {
  uint64_t* value = registers.value;
  const uint64_t base = value[rule.base];
  const uint64_t cfa = base + rule.offset;
  const auto restore = [&](uint8_t slot, uint64_t& saved) {
    return slot == Rule::kUnchanged ||
           stack.read(
               rule.addend == Rule::kFromBase ? base + uint64_t{8} * (slot - 1) : cfa - uint64_t{8} * slot,
               saved);
  };
  // Only an interrupted function can have no frame, or its return address still in the register.
  if (!registers.interrupted &&
      (cfa == value[kSp] || rule.extra_slot == Rule::kUnchanged || (rule.base != kSp && rule.base != kFp)))
    return false;
  if (cfa < value[kSp] || !restore(rule.extra_slot, value[kExtra]) || !restore(rule.fp_slot, value[kFp]))
    return false;
  value[kPc] = value[kExtra] & kAddressMask;
  value[kSp] = cfa;
  registers.interrupted = false;
  return true;
}

// Moves `registers` to the caller.
inline bool step(Rule rule, Registers& registers, const StackRange& stack) {
  if constexpr (kHasLinkRegister) return step_by_link_register(rule, registers, stack);
  uint64_t* value = registers.value;
  if (!registers.interrupted && rule.base != kSp && rule.base != kFp && rule.base != kExtra) return false;
  uint64_t cfa = value[rule.base] + rule.offset;
  if (rule.kind == RuleKind::plt && (value[kPc] & 15) >= 11) cfa += 8;
  if (rule.kind == RuleKind::indirect) {
    if (!stack.read(cfa, cfa)) return false;
    cfa += uint64_t{8} * rule.addend;
  }
  // CoreCLR makes up a frame for a fault, whose return address lies beyond the faulting frame's red zone.
  const uint64_t return_address = cfa - 8 - (rule.kind == RuleKind::offset ? uint64_t{8} * rule.addend : 0);
  const auto restore = [&](uint8_t slot, uint64_t& saved) {
    if (slot == Rule::kUnchanged) return true;
    return stack.read(slot == Rule::kAtFramePointer ? value[kFp] : cfa - uint64_t{8} * slot, saved);
  };
  if (rule.kind == RuleKind::mono && rule.addend != 0 &&
      !stack.read(value[kSp] + uint64_t{8} * (rule.addend - 1), value[kFp]))
    return false;
  if (cfa <= value[kSp] || !stack.read(return_address, value[kPc]) ||
      !restore(rule.extra_slot, value[kExtra]) || !restore(rule.fp_slot, value[kFp])) {
    return false;
  }
  value[kSp] = cfa;
  registers.interrupted = false;
  return true;
}

// Appends code addresses to `frames`, leaf first, up to `limit`.
template <class FindRule>
WalkEnd walk(Registers& registers, const StackRange& stack, FindRule find_rule, uint64_t* frames,
             size_t& count, size_t limit = kMaxFrames) {
  while (count < limit) {
    const Rule rule = find_rule(registers);
    if (rule.kind == RuleKind::missing) return WalkEnd::needs_rule;
    if (rule.kind == RuleKind::mono && !registers.interrupted && step_out_of_mono_fault(registers, stack))
      continue;
    if (rule.kind < RuleKind::v8) {
      frames[count++] = registers.address();
    } else if (!registers.interrupted) {
      frames[count++] =
          rule.kind == RuleKind::v8_interpreter && v8::is_script_frame(registers.value[kFp], stack)
              ? v8::bytecode_of(registers.value[kFp], stack)
              : registers.address();
    } else {
      if (limit - count <= v8::kLeafWords) break;
      v8::store_leaf(registers, stack, frames + count);
      count += 1 + v8::kLeafWords;
    }
    if (rule.kind == RuleKind::root) return WalkEnd::root;
    if (rule.kind == RuleKind::signal_frame) {
      if (!step_out_of_signal(registers, stack)) break;
      if (!stack.contains(registers.value[kSp])) return WalkEnd::other_stack;
    } else if (rule.kind == RuleKind::unsupported || !step(rule, registers, stack)) {
      break;
    }
  }
  return WalkEnd::truncated;
}

}  // namespace sonde::sampling
