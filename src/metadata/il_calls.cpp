#include "metadata/il_calls.h"

namespace sonde {
namespace {

constexpr uint16_t kCall = 0x28;
constexpr uint16_t kSwitch = 0x45;
constexpr uint16_t kCallVirtual = 0x6F;
constexpr uint16_t kNewObject = 0x73;
constexpr uint16_t kPrefix = 0xFE;

// ECMA-335 partition III. The opcodes that are not listed have no operand.
struct Operands {
  uint16_t first;
  uint16_t last;
  uint8_t size;
};
constexpr Operands kOperands[] = {
    {0x0E, 0x13, 1},     {0x1F, 0x1F, 1},     {0x20, 0x20, 4},     {0x21, 0x21, 8},     {0x22, 0x22, 4},
    {0x23, 0x23, 8},     {0x27, 0x29, 4},     {0x2B, 0x37, 1},     {0x38, 0x45, 4},     {0x6F, 0x75, 4},
    {0x79, 0x79, 4},     {0x7B, 0x81, 4},     {0x8C, 0x8D, 4},     {0x8F, 0x8F, 4},     {0xA3, 0xA5, 4},
    {0xC2, 0xC2, 4},     {0xC6, 0xC6, 4},     {0xD0, 0xD0, 4},     {0xDD, 0xDD, 4},     {0xDE, 0xDE, 1},
    {0xFE06, 0xFE07, 4}, {0xFE09, 0xFE0E, 2}, {0xFE12, 0xFE12, 1}, {0xFE15, 0xFE16, 4}, {0xFE19, 0xFE19, 1},
    {0xFE1C, 0xFE1C, 4},
};

size_t operand_size(uint16_t opcode) {
  for (const Operands& range : kOperands) {
    if (opcode >= range.first && opcode <= range.last) return range.size;
  }
  return 0;
}

Bytes code_of(Bytes body) {
  constexpr uint8_t kTiny = 2;
  const auto first = read_at<uint8_t>(body, 0);
  if ((first & 3) == kTiny) return slice(body, 1, first >> 2);
  return slice(body, (read_at<uint8_t>(body, 1) >> 4) * 4, read_at<uint32_t>(body, 4));
}

}  // namespace

std::vector<IlCall> find_calls(Bytes body) {
  std::vector<IlCall> calls;
  for (ByteReader in(code_of(body)); !in.done();) {
    const auto offset = static_cast<uint32_t>(in.offset());
    uint16_t opcode = in.u8();
    if (opcode == kPrefix) opcode = opcode << 8 | in.u8();
    const Bytes operand = in.take(operand_size(opcode));
    if (opcode == kSwitch) in.skip(uint64_t{4} * read_at<uint32_t>(operand, 0));
    if (opcode == kCall || opcode == kCallVirtual || opcode == kNewObject)
      calls.push_back({offset, read_at<uint32_t>(operand, 0)});
  }
  return calls;
}

}  // namespace sonde
