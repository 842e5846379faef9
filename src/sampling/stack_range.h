#pragma once

#include <cstddef>
#include <cstring>

#include "sampling/machine.h"

namespace sonde::sampling {

// Stack memory that is safe to read: addresses [low, high), whose bytes are at `data`.
struct StackRange {
  uintptr_t low = 0;
  uintptr_t high = 0;
  const char* data = nullptr;

  static StackRange live(uintptr_t low, uintptr_t high) {
    return {low, high, reinterpret_cast<const char*>(low)};
  }
  bool contains(uintptr_t address) const { return address >= low && address < high; }
  bool read(uintptr_t address, uint64_t& value) const {
    if (!contains(address) || high - address < sizeof value) return false;
    std::memcpy(&value, data + (address - low), sizeof value);
    return true;
  }
};

}  // namespace sonde::sampling
