#pragma once

#include <csignal>

#include "sampling/unwinder.h"

namespace sonde::sampling {

// Asks the kernel, so that it cannot fault.
bool readable(uintptr_t address);

// Which part of a thread's stack is known to be mapped. Used only on that thread.
class StackBounds {
 public:
  void reset(uintptr_t top) {
    top_ = top;
    verified_ = top & ~(kPageSize - 1);
    floor_ = 0;
  }
  // Empty when `sp` is on some other stack, such as a coroutine's.
  StackRange above(uintptr_t sp);

 private:
  uintptr_t top_ = 0;
  uintptr_t verified_ = 0;
  uintptr_t floor_ = 0;  // the guard page, once it has been met
};

// CoreCLR handles SIGSEGV on a 16 KiB alternate stack. A profiling signal that arrives there overflows it and
// kills the process, so each thread's is replaced with a larger one before the thread is sampled.
class AlternateStack {
 public:
  // If `current` is too small, overwrites it with its replacement and returns true. Runs on the owning
  // thread.
  bool enlarge(stack_t& current, bool in_handler);
  // Frees the memory. Only once the thread has ended.
  void release();
  bool replaced() const { return replacement_ != 0; }

 private:
  uintptr_t replacement_ = 0;
  stack_t orphan_{};
  bool orphan_stamped_ = false;
};

}  // namespace sonde::sampling
