#include "code/machine_code.h"

namespace sonde {
namespace {

using sampling::kSp;

// A return, or a jump that leaves the function.
bool leaves_function(Bytes code, size_t at, bool after_pop) {
  const Bytes rest = code.substr(at);
  const auto byte = [&](size_t index) { return index < rest.size() ? static_cast<uint8_t>(rest[index]) : 0; };
  if (byte(0) == 0xC3) return true;
  if (byte(0) == 0xE9 && rest.size() >= 5) return at + 5 + read_at<int32_t>(rest, 1) >= code.size();
  // An indirect tail call is told from a switch by its REX.W prefix, or by going through a global.
  if (byte(0) == 0xFF) return byte(1) == 0x25 || (after_pop && (byte(1) & 0x38) == 0x20);
  return (byte(0) & 0xF8) == 0x48 && byte(1) == 0xFF && (byte(2) & 0x38) == 0x20;
}

// If the instructions from `at` only pop registers and leave, the rule there.
std::optional<Rule> epilogue_rule(Bytes code, size_t at) {
  constexpr int64_t kMaxPops = 16;
  int64_t pops = 0;
  int64_t frame_pointer_index = -1;
  for (; at < code.size() && pops <= kMaxPops; ++pops) {
    const bool extended = code[at] == 0x41 && at + 1 < code.size();
    const auto opcode = static_cast<uint8_t>(code[at + (extended ? 1 : 0)]);
    if ((opcode & 0xF8) != 0x58) break;
    if (!extended && (opcode & 7) == kRbp) frame_pointer_index = pops;
    at += extended ? 2 : 1;
  }
  if (!leaves_function(code, at, pops > 0)) return std::nullopt;
  const int64_t size = pops * 8 + 8;
  return make_rule(RuleKind::epilogue, kSp, size,
                   frame_pointer_index < 0 ? 0 : size - frame_pointer_index * 8);
}

// A quick test that most bytes fail.
bool may_be_in_epilogue(Bytes code, size_t at) {
  const auto byte = static_cast<uint8_t>(code[at]);
  const auto next = static_cast<uint8_t>(at + 1 < code.size() ? code[at + 1] : 0);
  return (byte & 0xF8) == 0x58 || (next & 0xF8) == 0x58 || byte == 0xC3 || byte == 0xE9 ||
         (byte == 0xFF && (next & 0x38) == 0x20) || (next == 0xFF && (byte & 0xF8) == 0x48);
}

// The length of an instruction that a compiler may put among a prologue's pushes, or 0.
size_t harmless_length(Bytes code) {
  if (code.starts_with("\xF3\x0F\x1E\xFA")) return 4;  // endbr64
  if (code.starts_with("\xC5\xF8\x77")) return 3;      // vzeroupper
  const size_t prefix = (code[0] & 0xF0) == 0x40 ? 1 : 0;
  const auto opcode = static_cast<uint8_t>(code[prefix]);
  const bool between_registers = (code[prefix + 1] & 0xC0) == 0xC0;
  return between_registers && (opcode == 0x89 || opcode == 0x8B || opcode == 0x31) ? prefix + 2
                                                                                   : 0;  // mov, xor
}

}  // namespace

// Tries every byte. One that is not the start of an instruction gets a row that no interrupt can land on.
void add_epilogues(Bytes code, std::vector<Row>& rows) {
  const Rule body = rows.back().rule;
  if (body == make_rule(RuleKind::offset, kSp, 8, 0)) return;
  bool in_epilogue = false;
  for (size_t at = rows.back().offset; at < code.size(); ++at) {
    const auto rule = may_be_in_epilogue(code, at) ? epilogue_rule(code, at) : std::nullopt;
    if (rule && rows.back().offset == at)
      continue;  // keeps the body's row, which callers' frames fall back on
    if (rule || in_epilogue) append_row(rows, at, rule.value_or(body));
    in_epilogue = rule.has_value();
  }
}

uint32_t least_frame_size(Bytes code) {
  constexpr size_t kLongestInstruction = 7;
  uint32_t size = 8;
  while (code.size() >= kLongestInstruction) {
    const size_t prefix = code[0] == 0x41 ? 1 : 0;
    if (code.starts_with("\x48\x83\xEC")) return size + read_at<uint8_t>(code, 3);  // sub rsp
    if (code.starts_with("\x48\x81\xEC")) return size + read_at<uint32_t>(code, 3);
    const bool pushes = (code[prefix] & 0xF8) == 0x50;
    const size_t length = pushes ? prefix + 1 : harmless_length(code);
    if (length == 0) break;
    size += pushes ? 8 : 0;
    code.remove_prefix(length);
  }
  return size;
}

}  // namespace sonde
