#pragma once

#include <ucontext.h>

#include <cstddef>
#include <cstdint>

namespace sonde::sampling {

constexpr uintptr_t kPageSize = 4096;
constexpr uintptr_t kLargestPageSize = 4096;
// A leaf may keep data, saved registers too, this far below the stack pointer.
constexpr uintptr_t kRedZone = 128;

// DWARF register numbers.
constexpr uint8_t kExtra =
    3;  // the one other register that a walk keeps: rbx, which some frames are based on
constexpr uint8_t kFp = 6;
constexpr uint8_t kSp = 7;
constexpr uint8_t kPc = 16;
constexpr uint8_t kReturnColumn = kPc;
constexpr uint64_t kAddressMask = ~uint64_t{0};

// Where each DWARF register is in a ucontext.
constexpr int kContextIndex[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                 REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

constexpr size_t offset_in_context(int reg) {
  return offsetof(ucontext_t, uc_mcontext.gregs) + sizeof(greg_t) * kContextIndex[reg];
}
constexpr size_t kContextInSignalFrame = 0;

struct Registers {
  uint64_t value[kPc + 1];
  // True in an interrupted frame, where every register is live and pc has yet to run. In a caller only
  // pc, sp, fp and the extra one are known, and pc is a return address.
  bool interrupted;

  // Those of the caller, as if it had just made a call.
  [[gnu::always_inline]] static Registers here() {
    Registers registers;
    uint64_t* value = registers.value;
    asm volatile("mov %%rsp, %0; mov %%rbp, %1; mov %%rbx, %2; lea 0(%%rip), %%rax; mov %%rax, %3"
                 : "=m"(value[kSp]), "=m"(value[kFp]), "=m"(value[kExtra]), "=m"(value[kPc])
                 :
                 : "rax");
    registers.interrupted = false;
    return registers;
  }

  // An address inside the frame's current instruction.
  uintptr_t address() const { return value[kPc] - (interrupted ? 0 : 1); }
};

// Returns -errno on failure, and leaves the program's errno alone.
template <class A = long, class B = long, class C = long, class D = long, class E = long, class F = long>
long raw_syscall(long number, A a = 0, B b = 0, C c = 0, D d = 0, E e = 0, F f = 0) {
  register long r10 asm("r10") = (long)d;
  register long r8 asm("r8") = (long)e;
  register long r9 asm("r9") = (long)f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"((long)a), "S"((long)b), "d"((long)c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

// The thread's control block, which the C library puts just above the stack of each thread that it starts.
inline uintptr_t thread_pointer() {
  uintptr_t pointer = 0;
  asm("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}

}  // namespace sonde::sampling
