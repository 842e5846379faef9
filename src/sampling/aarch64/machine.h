#pragma once

// x86_64/machine.h says what each of these is for.

#include <ucontext.h>

#include <csignal>
#include <cstddef>
#include <cstdint>

namespace sonde::sampling {

constexpr uintptr_t kPageSize = 4096;
constexpr uintptr_t kLargestPageSize = 65536;
constexpr uintptr_t kRedZone = 0;

constexpr uint8_t kFp = 29;
constexpr uint8_t kExtra = 30;  // the link register
constexpr uint8_t kSp = 31;
constexpr uint8_t kPc = 32;
constexpr uint8_t kReturnColumn = kExtra;
// Above these bits, a return address may have a signature.
constexpr uint64_t kAddressMask = (uint64_t{1} << 48) - 1;

constexpr size_t kContextInSignalFrame = sizeof(siginfo_t);
// x0 to x30, sp and pc follow one another.
constexpr size_t offset_in_context(int reg) {
  return offsetof(ucontext_t, uc_mcontext.regs) + sizeof(uint64_t) * reg;
}

struct Registers {
  uint64_t value[kPc + 1];
  bool interrupted;

  [[gnu::always_inline]] static Registers here() {
    Registers registers;
    uint64_t* value = registers.value;
    asm volatile("mov %0, sp; mov %1, x29; adr %2, 1f; 1:"
                 : "=r"(value[kSp]), "=r"(value[kFp]), "=r"(value[kPc])
                 :
                 : "x30");
    registers.interrupted = false;
    return registers;
  }

  uintptr_t address() const { return value[kPc] - (interrupted ? 0 : 1); }
};

template <class A = long, class B = long, class C = long, class D = long, class E = long, class F = long>
long raw_syscall(long number, A a = 0, B b = 0, C c = 0, D d = 0, E e = 0, F f = 0) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = (long)a;
  register long x1 asm("x1") = (long)b;
  register long x2 asm("x2") = (long)c;
  register long x3 asm("x3") = (long)d;
  register long x4 asm("x4") = (long)e;
  register long x5 asm("x5") = (long)f;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

inline uintptr_t thread_pointer() {
  uintptr_t pointer = 0;
  asm("mrs %0, tpidr_el0" : "=r"(pointer));
  return pointer;
}

}  // namespace sonde::sampling
