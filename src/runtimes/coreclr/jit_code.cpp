#include "runtimes/coreclr/jit_code.h"

#include <algorithm>

#include "recording/records.h"
#include "sampling/thread_stack.h"

namespace sonde::clr {
namespace {

// RealCodeHeader, to which the word before the code points.
struct CodeHeader {
  uintptr_t debug_info;
  uintptr_t exception_clauses;
  uintptr_t gc_info;
  FunctionId function;
  uint32_t function_count;
};
constexpr size_t kCodeHeaderSize = offsetof(CodeHeader, function_count) + sizeof(uint32_t);

// inc/nibblestream.h: numbers are three bits to a nibble, most significant first.
class NibbleReader {
 public:
  explicit NibbleReader(Bytes bytes) : bytes_(bytes) {}

  size_t bytes_read() const { return (position_ + 1) / 2; }
  uint32_t number() {
    uint32_t value = 0;
    for (uint32_t next = 8; next >= 8; value = value << 3 | (next & 7)) next = nibble();
    return value;
  }
  uint32_t add_signed(uint32_t& total) {
    const uint32_t coded = number();
    return total += (coded & 1) != 0 ? -(coded >> 1) : coded >> 1;
  }
  uint64_t pointer() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 4) value |= uint64_t{nibble()} << shift;
    return value;
  }

 private:
  uint32_t nibble() {
    const size_t position = position_++;
    return read_at<uint8_t>(bytes_, position / 2) >> (position % 2 * 4) & 15;
  }

  Bytes bytes_;
  size_t position_ = 0;
};

uint32_t plausible(uint32_t il_offset) { return il_offset < (1U << 24) ? il_offset : JitCode::kNoOffset; }

struct InlineNode {
  FunctionId function = 0;
  uint32_t call_offset = 0;
  uint32_t child = 0;
  uint32_t sibling = 0;
  uint32_t parent = 0;
};

std::vector<InlineNode> read_inline_tree(NibbleReader& in, uint32_t count) {
  std::vector<InlineNode> nodes;
  InlineNode node{.call_offset = JitCode::kInPrologue};
  while (count-- > 0) {
    node.function = in.pointer();
    in.add_signed(node.call_offset);
    in.add_signed(node.child);
    in.add_signed(node.sibling);
    nodes.push_back(node);
  }
  size_t links = 0;
  for (uint32_t parent = 0; parent < nodes.size(); ++parent) {
    for (uint32_t child = nodes[parent].child; child != 0; child = nodes[child].sibling) {
      if (child >= nodes.size() || ++links >= nodes.size()) throw Malformed("not an inline tree");
      nodes[child].parent = parent;
    }
  }
  return nodes;
}

}  // namespace

Bytes checked_bytes(uintptr_t address, size_t size) {
  using sampling::kPageSize;
  if (address + size < address) throw Malformed("memory is not mapped");
  for (uintptr_t page = address & -kPageSize; page < address + size; page += kPageSize) {
    if (!sampling::readable(page)) throw Malformed("memory is not mapped");
  }
  return bytes_at(address, size);
}

std::optional<JitCode> JitCode::at(uintptr_t start, FunctionId function) {
  // Probed without exceptions, which are slow and which every ReadyToRun method would raise.
  if (!sampling::readable(start - sizeof(uintptr_t))) return std::nullopt;
  const auto address = read_at<uintptr_t>(bytes_at(start - sizeof(uintptr_t), sizeof(uintptr_t)), 0);
  if (!sampling::readable(address) || !sampling::readable(address + sizeof(CodeHeader) - 1))
    return std::nullopt;
  const auto header = read_at<CodeHeader>(bytes_at(address, sizeof(CodeHeader)), 0);
  if (header.function != function) return std::nullopt;
  JitCode code;
  code.start_ = start;
  code.function_ = function;
  code.debug_info_ = header.debug_info;
  code.functions_ = checked_bytes(address + kCodeHeaderSize, header.function_count * sizeof(RuntimeFunction));
  return code;
}

Bytes JitCode::unwind_info(const RuntimeFunction& function) const {
  const uintptr_t address = base() + function.unwind_info;
  return checked_bytes(address, 4 + size_t{2} * read_at<uint8_t>(checked_bytes(address, 4), 2));
}

JitCode::DebugInfo JitCode::debug_info() const {
  constexpr uint8_t kHasPatchpoints = 1;
  constexpr uint8_t kHasRichInfo = 2;
  if (debug_info_ == 0) return {};
  const auto flags = read_at<uint8_t>(checked_bytes(debug_info_, 1), 0);
  if (flags > (kHasPatchpoints | kHasRichInfo)) throw Malformed("unknown debug information");
  if ((flags & kHasPatchpoints) != 0) return {.has_patchpoints = true};
  if ((flags & kHasRichInfo) == 0) return {.standard = debug_info_ + 1};
  const auto size = read_at<uint32_t>(checked_bytes(debug_info_ + 1, 4), 0);
  return {.rich = checked_bytes(debug_info_ + 5, size), .standard = debug_info_ + 5 + size};
}

std::vector<JitCode::InlineFrame> JitCode::inline_frames(uintptr_t address) const {
  const Bytes rich = debug_info().rich;
  if (rich.empty()) return {};
  NibbleReader in(rich);
  const uint32_t node_count = in.number();
  uint32_t mapping_count = in.number();
  const std::vector<InlineNode> nodes = read_inline_tree(in, node_count);

  uint32_t found_node = 0;
  uint32_t found_offset = 0;
  for (uint32_t native = 0, node = 0, il_offset = JitCode::kInPrologue; mapping_count > 0; --mapping_count) {
    native += in.number();
    in.add_signed(node);
    in.add_signed(il_offset);
    in.number();
    if (native <= address - start_) found_node = node, found_offset = il_offset;
  }
  // The pointers are about to be handed to the runtime, so all of the data must have been understood.
  if (in.bytes_read() != rich.size() || found_node >= nodes.size() || nodes[0].function != function_) {
    throw Malformed("unknown debug information");
  }
  std::vector<InlineFrame> frames{{nodes[found_node].function, plausible(found_offset)}};
  for (uint32_t node = found_node; node != 0; node = nodes[node].parent) {
    if (frames.size() == record::kMaxFramesPerLocation) throw Malformed("not an inline tree");
    const uint32_t parent = nodes[node].parent;
    InlineFrame& frame =
        frames.emplace_back(InlineFrame{nodes[parent].function, plausible(nodes[node].call_offset)});
    for (uint32_t other = 1; other < nodes.size(); ++other) {
      if (other == node) frame.next_inlinee = frame.inlinees.size();
      if (nodes[other].parent == parent) frame.inlinees.push_back(nodes[other].function);
    }
  }
  std::ranges::reverse(frames);
  return frames;
}

// Tier 0 always has a frame pointer, inlines nothing, and keeps every variable on the stack past its
// prologue.
std::optional<bool> JitCode::optimized(const Prologue& prologue) const {
  enum Place : uint32_t { kLastRegister = 2, kStack = 3, kStackByReference = 4 };
  constexpr uint32_t kHasInstrumentedBounds = UINT32_MAX;
  const DebugInfo debug = debug_info();
  if (debug.has_patchpoints) return false;
  if (!prologue.saves_frame_pointer || (!debug.rich.empty() && NibbleReader(debug.rich).number() > 1))
    return true;
  if (debug.standard == 0) return std::nullopt;

  NibbleReader header(checked_bytes(debug.standard, 24));
  uint64_t bounds_size = header.number();
  if (bounds_size == kHasInstrumentedBounds) {
    bounds_size = header.number();
    bounds_size += header.number();
  }
  const uint32_t size = header.number();
  NibbleReader in(checked_bytes(debug.standard + header.bytes_read() + bounds_size, size));
  uint32_t in_registers_until = 0;
  std::optional<uint32_t> on_stack_from;
  for (uint32_t count = size == 0 ? 0 : in.number(); count > 0; --count) {
    const uint32_t start = in.number();
    const uint32_t end = start + in.number();
    in.number();  // which variable
    const uint32_t place = in.number();
    if (place > kStackByReference) return std::nullopt;
    in.number();  // the register
    if (place >= kStack) in.number();
    if (place <= kLastRegister) in_registers_until = std::max(in_registers_until, end);
    if (place >= kStack && start != 0) on_stack_from = std::min(on_stack_from.value_or(start), start);
  }
  if (on_stack_from || in_registers_until != 0) return in_registers_until > on_stack_from.value_or(0);
  // Tier 0 saves registers only for a P/Invoke, and then all five.
  if (prologue.other_registers_saved > 1 && prologue.other_registers_saved < 5) return true;
  return std::nullopt;
}

}  // namespace sonde::clr
