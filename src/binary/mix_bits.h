#pragma once

#include <cstddef>
#include <cstdint>

namespace sonde {

// A hash for open-addressed maps whose keys are aligned pointers or pairs of small numbers.
struct MixBits {
  size_t operator()(uint64_t key) const {
    key *= 0x9E3779B97F4A7C15;
    return key ^ key >> 32;
  }
};

}  // namespace sonde
