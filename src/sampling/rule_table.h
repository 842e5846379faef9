#pragma once

#include <atomic>
#include <span>

#include "sampling/unwind_rule.h"

namespace sonde::sampling {

// The unwind rules that handlers can see. One thread publishes; any number of handlers search, never waiting.
class RuleTable {
 public:
  using Snapshot = std::span<const FunctionRules>;  // sorted, and not overlapping

  Rule find(uintptr_t address, bool interrupted) {
    if (!interrupted) {
      const Entry& entry = cache_[cache_index(address)];
      const uint64_t rule = entry.rule.load(std::memory_order_relaxed);
      if ((entry.check.load(std::memory_order_relaxed) ^ rule) == address)
        return __builtin_bit_cast(Rule, rule);
    }
    return search(address, interrupted);
  }

  // The previous snapshot and its rows must stay alive until idle() has been true.
  void publish(const Snapshot* snapshot) { snapshot_.store(snapshot); }
  bool idle() const { return searches_.load() == 0; }
  // Call after publishing a snapshot from which code has gone.
  void clear_cache();

 private:
  // 128 KiB: a large service keeps a few thousand call sites hot.
  static constexpr int kCacheBits = 13;

  // `check` is the address xor the rule, so an entry torn between two writers matches no address.
  struct Entry {
    std::atomic<uint64_t> check;
    std::atomic<uint64_t> rule;
  };

  static size_t cache_index(uintptr_t address) { return (address * 0x9E3779B97F4A7C15) >> (64 - kCacheBits); }
  Rule search(uintptr_t address, bool interrupted);

  std::atomic<const Snapshot*> snapshot_{nullptr};
  std::atomic<uint32_t> searches_{0};
  alignas(64) Entry cache_[1 << kCacheBits]{};
};

}  // namespace sonde::sampling
