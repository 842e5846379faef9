#pragma once

// This process's threads, as the kernel sees them.

#include <sys/types.h>

#include <string>
#include <vector>

#include "recording/records.h"

namespace sonde::os_threads {

// Costs the same for any number of threads.
size_t count();
// May miss a thread while others are ending.
std::vector<pid_t> list();
bool alive(pid_t thread);
// At most 15 bytes; empty once the thread has ended.
std::string name(pid_t thread);
// Where a thread is. `sp` and `pc` are known only for a blocked one, and only where the kernel will tell.
struct Position {
  ThreadState state = ThreadState::running;  // or sleeping, waiting, lock_wait or io
  uintptr_t sp = 0;
  uintptr_t pc = 0;
};
Position position(pid_t thread);
// How many more timers may be made. Each holds a place in the user's signal queue, and half of that is left
// alone, because the runtime needs it to suspend threads.
long spare_timers();

}  // namespace sonde::os_threads
