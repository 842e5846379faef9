#pragma once

#include <tsl/robin_map.h>

#include <cstdint>

namespace sonde {

// A hash for keys that are aligned pointers or pairs of small numbers.
struct MixBits {
  size_t operator()(uint64_t key) const {
    key *= 0x9E3779B97F4A7C15;
    return key ^ key >> 32;
  }
};

inline uint64_t mix(uint64_t first, uint64_t second) { return MixBits()(first) + second; }

// Filled further than by default, which halves its memory at the sizes that the agent allows.
template <class Value>
struct NumberMap : tsl::robin_map<uint64_t, Value, MixBits> {
  NumberMap() { this->max_load_factor(0.8F); }
};

}  // namespace sonde
