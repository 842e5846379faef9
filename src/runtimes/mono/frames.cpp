#include "runtimes/mono/frames.h"

#include <optional>

#include "code/machine_code.h"

namespace sonde::mono {
namespace {

using namespace std::string_view_literals;
using sampling::kFp;
using sampling::kSp;

struct Instruction {
  size_t length;
  uint32_t operand;
  uint8_t source = 0;
};

// sub rsp, N
std::optional<Instruction> growth(Bytes code) {
  if (code.size() >= 4 && code.starts_with("\x48\x83\xEC")) return {{4, read_at<uint8_t>(code, 3)}};
  if (code.size() >= 7 && code.starts_with("\x48\x81\xEC")) return {{7, read_at<uint32_t>(code, 3)}};
  return std::nullopt;
}

// mov [rsp + N], register
std::optional<Instruction> store(Bytes code) {
  if (code.size() < 8 || (code[0] != 0x48 && code[0] != 0x4C) || code[1] != '\x89' || (code[2] & 7) != 4 ||
      code[3] != 0x24)
    return std::nullopt;
  const auto source = static_cast<uint8_t>((code[2] >> 3 & 7) | (code[0] & 4) << 1);
  switch (code[2] >> 6 & 3) {
    case 0: return {{4, 0, source}};
    case 1: return {{5, read_at<uint8_t>(code, 4), source}};
    case 2: return {{8, read_at<uint32_t>(code, 4), source}};
    default: return std::nullopt;
  }
}

// A return or a tail call may follow each `closing`, which has taken the frame down.
void add_exits(Bytes code, Bytes closing, std::vector<Row>& rows) {
  const Rule body = rows.back().rule;
  for (size_t at = rows.back().offset; (at = code.find(closing, at)) != Bytes::npos;) {
    const Bytes next = code.substr(at += closing.size());
    if (!next.starts_with('\xC3') && !next.starts_with('\xE9') && !next.starts_with("\x48\xFF") &&
        !next.starts_with("\x49\xBB"))
      continue;
    append_row(rows, at, make_rule(RuleKind::epilogue, kSp, 8, 0));
    // The long jump loads its target first.
    append_row(rows, at += next.starts_with("\x49\xBB") ? 11 : 1, body);
  }
}

}  // namespace

std::vector<Row> rows_of(Bytes code) {
  std::vector<Row> rows{{0, make_rule(RuleKind::offset, kSp, 8, 0)}};
  if (code.starts_with("\x55\x48\x8B\xEC")) {  // push rbp; mov rbp, rsp
    append_row(rows, 1, make_rule(RuleKind::offset, kSp, 16, 16));
    append_row(rows, 4, make_rule(RuleKind::mono, kFp, 16, 16));
    const bool leaves = code.find("\x48\x8D\x65\0\x5D"sv) == Bytes::npos;
    add_exits(code, leaves ? "\xC9" : "\x48\x8D\x65\0\x5D"sv, rows);  // leave, or lea rsp, [rbp]; pop rbp
    return rows;
  }
  size_t at = 0;
  uint32_t size = 0;
  while (const auto sub = growth(code.substr(at))) {
    append_row(rows, at += sub->length, make_rule(RuleKind::mono, kSp, int64_t{size += sub->operand} + 8, 0));
    if (code.substr(at).starts_with("\x48\x85\x24\x24")) at += 4;  // a large frame touches each page
  }
  if (at == 0) return {};
  // The callee-saved registers are stored first, in order.
  for (auto saved = store(code.substr(at)); saved; saved = store(code.substr(at))) {
    at += saved->length;
    if (saved->source != kRbp) continue;
    Rule rule = rows.back().rule;
    rule.addend = saved->operand / 8 + 1;
    append_row(rows, at, saved->operand / 8 < UINT8_MAX ? rule : Rule{.kind = RuleKind::unsupported});
    break;
  }
  std::string closing(size < 128 ? "\x48\x83\xC4" : "\x48\x81\xC4");  // add rsp, N
  size < 128 ? append_raw(closing, static_cast<uint8_t>(size)) : append_raw(closing, size);
  add_exits(code, closing, rows);
  return rows;
}

}  // namespace sonde::mono
