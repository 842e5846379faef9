#include "sampling/rule_table.h"

#include <algorithm>
#include <bit>

namespace sonde::sampling {

Rule RuleTable::search(uintptr_t address, bool interrupted) {
  Rule rule;
  searches_.fetch_add(1);
  if (const Snapshot* snapshot = snapshot_.load()) {
    const auto after = std::ranges::upper_bound(*snapshot, address, {}, &FunctionRules::start);
    if (after != snapshot->begin() && address - after[-1].start < after[-1].size) {
      rule = after[-1].at(address, interrupted);
    }
  }
  // Return addresses recur in every sample; an interrupted address seldom does.
  if (!interrupted && rule.kind != RuleKind::missing) {
    Entry& entry = cache_[cache_index(address)];
    entry.rule.store(std::bit_cast<uint64_t>(rule), std::memory_order_relaxed);
    entry.check.store(std::bit_cast<uint64_t>(rule) ^ address, std::memory_order_relaxed);
  }
  searches_.fetch_sub(1);
  return rule;
}

void RuleTable::clear_cache() {
  for (Entry& entry : cache_) entry.check.store(0, std::memory_order_relaxed);
}

}  // namespace sonde::sampling
