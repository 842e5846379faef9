#pragma once

// The main thread and each worker that has loaded the agent, and what V8 reports on them.

#include <condition_variable>

#include "agent/thread_table.h"
#include "runtimes/v8/builtins.h"
#include "runtimes/v8/code_table.h"
#include "runtimes/v8/heap_reader.h"
#include "runtimes/v8/heap_sampler.h"

namespace sonde::v8 {

// What the agent keeps from its loading to the end of the process.
struct Resident {
  struct Thread {
    Environment* environment;
    std::string name;
    bool asked = false;
    bool in_call = false;  // of the API, which is waiting for the writer
  };

  std::string version;
  const Layout* layout = nullptr;
  CodeTable code;
  Builtins builtins;
  std::atomic<uint32_t> memory_events{0};  // that are wanted now
  std::atomic<bool> ending{false};
  std::atomic<bool> sampler_taken{false};

  std::mutex mutex;
  std::condition_variable answered;
  std::map<pid_t, Thread> threads;
  std::vector<Harvest> harvests;

  // Has every thread call follow_session().
  void ask_threads();
  void introduce(ThreadTable& table);
};

inline Resident* resident = nullptr;

// These are for a thread of V8's.

// From now on its code is known. Only its first call does anything.
void join(Addon* addon);
// Hands over its allocations so far, and starts or stops sampling them.
void follow_session(bool last = false);

}  // namespace sonde::v8
