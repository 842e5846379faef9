#include "runtimes/coreclr/unwind_info.h"

#include <algorithm>

#include "code/machine_code.h"

namespace sonde::clr {
namespace {

using sampling::kFp;
using sampling::kSp;

enum Operation : uint8_t {
  kPush = 0,
  kAllocateLarge = 1,
  kAllocateSmall = 2,
  kSetFramePointer = 3,
  kSave = 4,
  kSaveFar = 5,
  kSaveVector = 8,
  kSaveVectorFar = 9,
  kSetFramePointerLarge = 11,  // CoreCLR's own, for offsets above 240
};

struct Step {
  uint8_t code_offset;  // of the end of the instruction
  uint8_t operation;
  uint8_t reg;
  int64_t amount;
};

// In the order in which they run.
std::vector<Step> read_steps(ByteReader codes, int64_t frame_offset) {
  std::vector<Step> steps;
  while (!codes.done()) {
    const uint8_t code_offset = codes.u8();
    const uint8_t packed = codes.u8();
    Step step{code_offset, static_cast<uint8_t>(packed & 15), static_cast<uint8_t>(packed >> 4), 0};
    switch (step.operation) {
      case kPush: step.amount = 8; break;
      case kAllocateLarge: step.amount = step.reg == 0 ? codes.u16() * int64_t{8} : codes.u32(); break;
      case kAllocateSmall: step.amount = step.reg * int64_t{8} + 8; break;
      case kSetFramePointer: step.amount = frame_offset; break;
      case kSetFramePointerLarge: step.amount = codes.u32() * int64_t{16}; break;
      case kSave:
      case kSaveVector: step.amount = codes.u16() * int64_t{8}; break;
      case kSaveFar:
      case kSaveVectorFar: step.amount = codes.u32(); break;
      default: throw Malformed("unknown unwind code");
    }
    steps.push_back(step);
  }
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace

std::optional<RuntimeFunction> find_runtime_function(Bytes table, uint64_t offset) {
  for (size_t low = 0, high = table.size() / sizeof(RuntimeFunction); low < high;) {
    const size_t middle = (low + high) / 2;
    const auto function = read_at<RuntimeFunction>(table, middle * sizeof(RuntimeFunction));
    if (offset < function.begin) {
      high = middle;
    } else if (offset >= function.end) {
      low = middle + 1;
    } else {
      return function;
    }
  }
  return std::nullopt;
}

CompiledUnwindInfo compile_unwind_info(Bytes unwind_info, Bytes code) {
  constexpr uint8_t kChained = 0x20;
  ByteReader in(unwind_info);
  const uint8_t version_and_flags = in.u8();
  if ((version_and_flags & 7) != 1 || (version_and_flags & kChained) != 0)
    throw Malformed("unknown unwind info");
  CompiledUnwindInfo compiled;
  Prologue& prologue = compiled.prologue;
  in.skip(1);
  const size_t slots = in.u8();
  const int64_t frame_offset = (in.u8() >> 4) * int64_t{16};

  int64_t size = 8;
  int64_t fp_depth = 0;
  std::optional<int64_t> cfa_from_fp;  // only in a frame whose size varies
  append_row(compiled.rows, 0, make_rule(RuleKind::offset, kSp, size, 0));
  for (const Step& step : read_steps(ByteReader(in.take(slots * 2)), frame_offset)) {
    if (step.code_offset < compiled.rows.back().offset) throw Malformed("unwind codes are out of order");
    if (step.operation <= kAllocateSmall) size += step.amount;
    if (step.operation == kSetFramePointer || step.operation == kSetFramePointerLarge)
      cfa_from_fp = size - step.amount;
    if (step.operation == kPush || step.operation == kSave || step.operation == kSaveFar) {
      if (step.reg == kRbp) fp_depth = step.operation == kPush ? size : size - step.amount;
      prologue.saves_frame_pointer |= step.reg == kRbp;
      prologue.other_registers_saved += step.reg == kRbp ? 0 : 1;
    }
    prologue.continues_a_frame |= step.code_offset == 0;
    append_row(compiled.rows, step.code_offset,
               make_rule(RuleKind::offset, cfa_from_fp ? kFp : kSp, cfa_from_fp.value_or(size), fp_depth));
  }
  add_epilogues(code, compiled.rows);
  return compiled;
}

}  // namespace sonde::clr
