#pragma once

#if defined(__aarch64__)
#include "sampling/aarch64/machine.h"
#else
#include "sampling/x86_64/machine.h"
#endif

namespace sonde::sampling {

// Otherwise a call pushes the return address.
constexpr bool kHasLinkRegister = kReturnColumn != kPc;

inline uint64_t register_in(const ucontext_t& context, int reg) {
  return *reinterpret_cast<const uint64_t*>(reinterpret_cast<const char*>(&context) + offset_in_context(reg));
}

inline Registers registers_in(const ucontext_t& context) {
  Registers registers;
  for (int reg = 0; reg <= kPc; ++reg) registers.value[reg] = register_in(context, reg);
  registers.interrupted = true;
  return registers;
}

}  // namespace sonde::sampling
