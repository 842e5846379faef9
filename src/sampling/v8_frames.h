#pragma once

// What the unwinder stores for V8's frames, beside plain addresses. All of it comes from the stack, because
// V8's heap may be moving, and its code may be closed to a signal handler by a protection key.

#include "sampling/stack_range.h"

namespace sonde::sampling::v8 {

// Set in an address inside bytecode, which stands for a frame of the interpreter.
constexpr uint64_t kBytecode = uint64_t{1} << 63;
// Set in an interrupted address. That code may have no frame at the moment, so a Leaf follows.
constexpr uint64_t kLeaf = uint64_t{1} << 62;
// A frame's bytecode address may be this far ahead of the first instruction.
constexpr uintptr_t kBytecodeLead = 48;

struct Leaf {
  uint64_t top;        // the return address, if the code has no frame
  uint64_t height;     // from there to the frame pointer
  uint64_t in_script;  // whether the frame pointer's frame is JavaScript's
  uint64_t bytecode;   // that frame's, if it has any
};
constexpr size_t kLeafWords = sizeof(Leaf) / sizeof(uint64_t);

// It has a context where other frames have a marker.
inline bool is_script_frame(uintptr_t fp, const StackRange& stack) {
  uint64_t context = 0;
  return stack.read(fp - 8, context) && (context & 1) != 0;
}

// The slots are those of InterpreterFrameConstants. A baseline frame has the array, and no offset, and some
// of the interpreter's handlers briefly leave a far larger number in its place.
inline uint64_t bytecode_of(uintptr_t fp, const StackRange& stack) {
  constexpr uint64_t kInHeader = 32;
  constexpr uint64_t kMaxOffset = 1 << 22;
  uint64_t array = 0;
  uint64_t offset = 0;
  if (!stack.read(fp - 32, array) || !stack.read(fp - 40, offset)) return kBytecode;
  const bool is_offset = static_cast<uint32_t>(offset) == 0 && offset != 0 && offset >> 32 < kMaxOffset;
  return kBytecode | (array + (is_offset ? offset >> 32 : kInHeader));
}

inline void store_leaf(const Registers& registers, const StackRange& stack, uint64_t* out) {
  const uintptr_t fp = registers.value[kFp];
  uintptr_t sp = registers.value[kSp];
  Leaf leaf{};
  if (stack.read(sp, leaf.top) && leaf.top == fp) stack.read(sp += 8, leaf.top);  // after `push rbp`
  leaf.height = fp - sp;
  leaf.in_script = is_script_frame(fp, stack) ? 1 : 0;
  leaf.bytecode = leaf.height >= 40 ? bytecode_of(fp, stack) : kBytecode;
  out[0] = registers.address() | kLeaf;
  std::memcpy(out + 1, &leaf, sizeof leaf);
}

}  // namespace sonde::sampling::v8
