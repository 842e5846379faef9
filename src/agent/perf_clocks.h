#pragma once

#include <string>

#include "sampling/sampler.h"

namespace sonde {

// Rates above the kernel's tick: gives a perf clock to each thread whose handler asks for one, and takes it
// away again. Used only by the writer thread.
class PerfClocks {
 public:
  explicit PerfClocks(sampling::Sampler& sampler) : sampler_(sampler) {}

  // Returns the reason, once, if it finds that this process can have no perf clocks.
  std::string update(std::span<sampling::SampledThread> threads);
  void take_away(sampling::SampledThread& thread);

 private:
  std::string give(sampling::SampledThread& thread);

  sampling::Sampler& sampler_;
  bool checked_ = false;
  bool refused_ = false;
};

}  // namespace sonde
