#include "code/call_frame_program.h"

#include <dwarf.h>

#include <array>

namespace sonde {
namespace {

using sampling::kExtra;
using sampling::kFp;
using sampling::kPc;
using sampling::kSp;

struct Saved {
  enum class Where : uint8_t { unchanged, on_stack, at_frame_pointer, undefined, elsewhere };
  Where where = Where::unchanged;
  int64_t depth = 0;  // below the CFA
};

struct State {
  RuleKind kind = RuleKind::unsupported;
  uint64_t base = kSp;
  int64_t offset = 0;
  uint64_t addend = 0;
  std::array<Saved, kPc + 1> saved;

  void save(uint64_t reg, Saved where) {
    if (reg < saved.size()) saved[reg] = where;
  }

  // GCC saves both at the bottom of a frame, which in a large one is too far from the CFA.
  Rule link_register_rule() const {
    const auto on_stack = [&](int reg) { return saved[reg].where == Saved::Where::on_stack; };
    const auto usable = [&](int reg) { return on_stack(reg) || saved[reg].where == Saved::Where::unchanged; };
    if (kind != RuleKind::offset || !usable(kFp) || !usable(kExtra)) return {.kind = RuleKind::unsupported};
    const bool from_base = std::max(saved[kFp].depth, saved[kExtra].depth) > offset / 2;
    const auto place = [&](int reg) {
      return from_base && on_stack(reg) ? offset - saved[reg].depth + 8 : saved[reg].depth;
    };
    Rule rule = make_rule(kind, base, offset, place(kFp), place(kExtra));
    rule.addend = from_base ? Rule::kFromBase : 0;
    return on_stack(kExtra) && rule.extra_slot == Rule::kUnchanged ? Rule{.kind = RuleKind::unsupported}
                                                                   : rule;
  }

  Rule rule() const {
    if (saved[sampling::kReturnColumn].where == Saved::Where::undefined) return {.kind = RuleKind::root};
    if constexpr (sampling::kHasLinkRegister) return link_register_rule();
    const bool fp_lost = saved[kFp].where == Saved::Where::elsewhere;
    const uint64_t extra = kind == RuleKind::offset ? static_cast<uint64_t>(saved[kPc].depth) - 8 : addend;
    if (kind == RuleKind::unsupported || (kind != RuleKind::offset && saved[kPc].depth != 8) || fp_lost ||
        extra % 8 != 0 || extra / 8 > 255) {
      return {.kind = RuleKind::unsupported};
    }
    Rule rule = make_rule(kind, base, offset, saved[kFp].depth, saved[kExtra].depth);
    rule.addend = extra / 8;
    if (saved[kFp].where == Saved::Where::at_frame_pointer) rule.fp_slot = Rule::kAtFramePointer;
    return rule;
  }

  // Knows the shapes that compilers, linkers and OpenSSL write: `reg + n`, `*(reg + n) + m`, and the PLT's.
  void define_by_expression(Bytes expression) {
    constexpr Bytes kPltTail("\x80\x00\x3F\x1A\x3B\x2A\x33\x24\x22", 9);
    ByteReader in(expression);
    kind = RuleKind::unsupported;
    addend = 0;
    base = in.u8() - uint64_t{DW_OP_breg0};
    if (base > kPc) return;
    offset = in.sleb();
    if (in.done()) {
      kind = RuleKind::offset;
    } else if (in.rest() == kPltTail) {
      kind = RuleKind::plt;
    } else if (in.u8() == DW_OP_deref) {
      if (!in.done()) {
        if (in.u8() != DW_OP_plus_uconst) return;
        addend = in.uleb();
      }
      if (in.done()) kind = RuleKind::indirect;
    }
  }
};

class Machine {
 public:
  Machine(CallFrameFactors factors, uint32_t size) : factors_(factors), size_(size) {}

  void run(Bytes instructions) {
    for (ByteReader in(instructions); !in.done() && offset_ < size_;) execute(in);
  }
  void keep_as_initial() { initial_ = state_; }
  std::vector<Row> finish() {
    advance(0);
    return std::move(rows_);
  }

 private:
  void advance(uint64_t delta) {
    if (offset_ < size_ || rows_.empty()) append_row(rows_, offset_, state_.rule());
    offset_ += std::min<uint64_t>(delta * factors_.code, size_);
  }
  int64_t scaled(uint64_t value) const { return static_cast<int64_t>(value * factors_.data); }
  void save_at(uint64_t reg, uint64_t factored) {
    state_.save(reg, {Saved::Where::on_stack, scaled(-factored)});
  }
  void restore(uint64_t reg) { state_.save(reg, initial_.saved[std::min<uint64_t>(reg, kPc)]); }
  void define_base(uint64_t reg) { state_.kind = RuleKind::offset, state_.base = reg, state_.addend = 0; }

  void execute(ByteReader& in) {
    constexpr Bytes kAtFramePointer("\x76\x00", 2);
    constexpr size_t kMaxRemembered = 64;
    const uint8_t opcode = in.u8();
    switch (opcode & 0xC0) {
      case DW_CFA_advance_loc: return advance(opcode & 0x3F);
      case DW_CFA_offset: return save_at(opcode & 0x3F, in.uleb());
      case DW_CFA_restore: return restore(opcode & 0x3F);
      default: break;
    }
    switch (opcode) {
      case DW_CFA_nop:
      case DW_CFA_AARCH64_negate_ra_state: return;  // a signature is always taken off
      case DW_CFA_advance_loc1: return advance(in.u8());
      case DW_CFA_advance_loc2: return advance(in.u16());
      case DW_CFA_advance_loc4: return advance(in.u32());
      case DW_CFA_def_cfa_offset: state_.offset = static_cast<int64_t>(in.uleb()); return;
      case DW_CFA_def_cfa_offset_sf: state_.offset = scaled(in.sleb()); return;
      case DW_CFA_def_cfa_expression: return state_.define_by_expression(in.take(in.uleb()));
      case DW_CFA_GNU_args_size: in.uleb(); return;
      case DW_CFA_remember_state:
        if (remembered_.size() == kMaxRemembered) throw Malformed("too many remembered states");
        return remembered_.push_back(state_);
      case DW_CFA_restore_state:
        if (remembered_.empty()) throw Malformed("no remembered state");
        state_ = remembered_.back();
        return remembered_.pop_back();
      default: break;
    }
    const uint64_t reg = in.uleb();
    switch (opcode) {
      case DW_CFA_offset_extended: return save_at(reg, in.uleb());
      case DW_CFA_offset_extended_sf: return save_at(reg, in.sleb());
      case DW_CFA_restore_extended: return restore(reg);
      case DW_CFA_undefined: return state_.save(reg, {Saved::Where::undefined});
      case DW_CFA_same_value: return state_.save(reg, {});
      case DW_CFA_def_cfa_register: return define_base(reg);
      case DW_CFA_def_cfa: state_.offset = static_cast<int64_t>(in.uleb()); return define_base(reg);
      case DW_CFA_def_cfa_sf: state_.offset = scaled(in.sleb()); return define_base(reg);
      case DW_CFA_register:
      case DW_CFA_val_offset:
      case DW_CFA_val_offset_sf: in.uleb(); return state_.save(reg, {Saved::Where::elsewhere});
      case DW_CFA_expression:
      case DW_CFA_val_expression: {
        const bool at_fp = in.take(in.uleb()) == kAtFramePointer && opcode == DW_CFA_expression;
        return state_.save(reg, {at_fp ? Saved::Where::at_frame_pointer : Saved::Where::elsewhere});
      }
      default: throw Malformed("unknown call frame instruction");
    }
  }

  CallFrameFactors factors_;
  uint32_t size_;
  uint64_t offset_ = 0;
  State state_;
  State initial_;
  std::vector<State> remembered_;
  std::vector<Row> rows_;
};

}  // namespace

std::vector<Row> run_call_frame_program(CallFrameFactors factors, Bytes initial, Bytes instructions,
                                        uint32_t function_size) {
  Machine machine(factors, function_size);
  machine.run(initial);
  machine.keep_as_initial();
  machine.run(instructions);
  return machine.finish();
}

}  // namespace sonde
