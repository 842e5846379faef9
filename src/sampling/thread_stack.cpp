#include "sampling/thread_stack.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>

namespace sonde::sampling {
namespace {

constexpr size_t kAlternateStackSize = 64 << 10;

uintptr_t* stamp_of(const stack_t& stack) {
  return reinterpret_cast<uintptr_t*>(static_cast<char*>(stack.ss_sp) + kPageSize);
}

}  // namespace

bool readable(uintptr_t address) {
  // The kernel copies the signal set in before it rejects the invalid operation.
  return address >= kPageSize &&
         raw_syscall(SYS_rt_sigprocmask, -1, address & ~uintptr_t{7}, 0, 8) != -EFAULT;
}

StackRange StackBounds::above(uintptr_t sp) {
  // Probing makes the main thread's stack grow, which must not go on all the way to a coroutine's.
  constexpr uintptr_t kMaxProbe = 256 << 20;
  if (sp >= top_ || sp < floor_ || sp + kMaxProbe < verified_) return {};
  // A handler may interrupt this and probe too, so only what has been proved here is stored.
  uintptr_t low = verified_;
  while (sp - kRedZone < low && floor_ == 0) {
    if (readable(low - kPageSize)) {
      verified_ = low -= kPageSize;
    } else {
      floor_ = low;
    }
  }
  if (sp < low) return {};
  return StackRange::live(sp - kRedZone < low ? low : sp - kRedZone, top_);
}

bool AlternateStack::enlarge(stack_t& current, bool in_handler) {
  if ((current.ss_flags & SS_DISABLE) != 0 || current.ss_size == 0 ||
      current.ss_size >= kAlternateStackSize) {
    return false;
  }
  if (replacement_ == 0) {
    const long memory =
        raw_syscall(SYS_mmap, 0, kLargestPageSize + kAlternateStackSize, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory < 0) return false;
    raw_syscall(SYS_mprotect, memory, kLargestPageSize, PROT_NONE);
    replacement_ = memory;
  }
  // CoreCLR unmaps its stack at thread exit only if it is still installed (FreeSignalAlternateStack), so that
  // falls to us. Its stacks are told from others by the guard page inside the range.
  if (!readable(reinterpret_cast<uintptr_t>(current.ss_sp)) && current.ss_size > 2 * kPageSize) {
    orphan_ = current;
    // An outer handler's return would put the old stack back, and the runtime might then unmap it after all.
    orphan_stamped_ = in_handler;
    if (in_handler) *stamp_of(orphan_) = replacement_;
  }
  current.ss_sp = reinterpret_cast<void*>(replacement_ + kLargestPageSize);
  current.ss_size = kAlternateStackSize;
  current.ss_flags = 0;
  return true;
}

void AlternateStack::release() {
  if (orphan_stamped_) {
    // The kernel compares the word, so that memory which is no longer there cannot fault.
    const timespec no_wait{};
    if (raw_syscall(SYS_futex, stamp_of(orphan_), FUTEX_WAIT_PRIVATE, replacement_, &no_wait) != -ETIMEDOUT) {
      orphan_ = {};
    }
  }
  if (orphan_.ss_size != 0) raw_syscall(SYS_munmap, orphan_.ss_sp, orphan_.ss_size);
  if (replacement_ != 0) raw_syscall(SYS_munmap, replacement_, kLargestPageSize + kAlternateStackSize);
  *this = {};
}

}  // namespace sonde::sampling
