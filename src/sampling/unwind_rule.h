#pragma once

#include <cstdint>

namespace sonde::sampling {

enum class RuleKind : uint8_t {
  missing,      // nobody has looked at this address yet
  unsupported,  // there is no way past this frame
  root,         // the thread began here
  offset,       // cfa = base + offset, with the return address `addend` words lower than usual
  epilogue,     // as `offset`, but only for an interrupted frame: the byte may be the tail of a call
  indirect,     // cfa = *(base + offset) + 8 * addend, as in realigned frames and OpenSSL
  plt,          // cfa = sp + 8, or sp + 16 from byte 11 of each 16-byte entry
  mono,  // as `offset`, with fp at sp + 8 * (addend - 1) if that is set, in a frame that may have faulted
  signal_frame,  // sp points at the interrupted ucontext
  v8,            // as `offset`; sampling/v8_frames.h says what is stored for these two
  v8_interpreter,
};

// How to get from a frame to its caller. The CFA is the caller's sp; the return address is just below it.
struct Rule {
  // A saved register is at cfa - 8 * slot, except for these two values.
  static constexpr uint8_t kUnchanged = 0;
  static constexpr uint8_t kAtFramePointer = 255;
  // With a link register, which is the extra one, this addend says that both are at base + 8 * (slot - 1).
  static constexpr uint8_t kFromBase = 1;
  static constexpr int64_t kMaxOffset = (1 << 23) - 1;

  RuleKind kind = RuleKind::missing;
  uint8_t base = 0;
  uint8_t fp_slot = kUnchanged;
  uint8_t extra_slot = kUnchanged;
  int32_t offset : 24 = 0;
  uint32_t addend : 8 = 0;

  bool operator==(const Rule&) const = default;
};
static_assert(sizeof(Rule) == 8);

// A rule holds from `offset` in its function until the next row.
struct Row {
  uint32_t offset;
  Rule rule;
};

// The rows of one function, in rising order from offset 0.
struct FunctionRules {
  uintptr_t start;
  uint32_t size;
  uint32_t row_count;
  const Row* rows;

  Rule at(uintptr_t address, bool interrupted) const {
    uint32_t low = 0;
    for (uint32_t high = row_count; high - low > 1;) {
      const uint32_t middle = (low + high) / 2;
      (rows[middle].offset <= address - start ? low : high) = middle;
    }
    while (!interrupted && low > 0 && rows[low].rule.kind == RuleKind::epilogue) --low;
    return rows[low].rule;
  }
};

}  // namespace sonde::sampling
