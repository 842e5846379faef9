#pragma once

#include <vector>

#include "sampling/machine.h"
#include "sampling/unwind_rule.h"

namespace sonde {

using sampling::Row;
using sampling::Rule;
using sampling::RuleKind;

// Offsets must not fall. A later rule for the same offset wins, and a repeated rule adds no row.
inline void append_row(std::vector<Row>& rows, uint64_t offset, Rule rule) {
  if (!rows.empty() && rows.back().offset == offset) rows.pop_back();
  if (rows.empty() || rows.back().rule != rule) rows.push_back({static_cast<uint32_t>(offset), rule});
}

// A rule whose numbers do not fit is `unsupported`. Saved registers are `..._depth` bytes below the CFA, or
// unchanged if that is 0.
inline Rule make_rule(RuleKind kind, uint64_t base, int64_t offset, int64_t fp_depth,
                      int64_t extra_depth = 0) {
  const auto fits = [](int64_t depth) {
    return depth >= 0 && depth % 8 == 0 && depth / 8 < Rule::kAtFramePointer;
  };
  if (base > sampling::kPc || offset > Rule::kMaxOffset || offset < -Rule::kMaxOffset || !fits(fp_depth)) {
    return {.kind = RuleKind::unsupported};
  }
  return {.kind = kind,
          .base = static_cast<uint8_t>(base),
          .fp_slot = static_cast<uint8_t>(fp_depth / 8),
          .extra_slot = static_cast<uint8_t>(fits(extra_depth) ? extra_depth / 8 : 0),
          .offset = static_cast<int32_t>(offset)};
}

}  // namespace sonde
