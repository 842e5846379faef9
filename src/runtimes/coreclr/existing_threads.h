#pragma once

#include <set>

#include "agent/thread_table.h"
#include "runtimes/coreclr/info.h"

namespace sonde::clr {

// The managed threads that were there before an attach, which the runtime does not announce.
class ExistingThreads {
 public:
  // Gives the table their runtime ids and full names.
  void introduce(Info info, ThreadTable& table);
  // From ThreadDestroyed, after which the thread's id must not be used.
  void destroyed(ThreadId thread);

 private:
  std::mutex mutex_;
  bool introduced_ = false;
  std::set<ThreadId> destroyed_;
};

}  // namespace sonde::clr
