#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "runtimes/v8/code.h"

namespace sonde::v8 {

// Where the code of every isolate is, and where it was a moment ago. For any thread.
class CodeTable {
 public:
  struct Placement {
    Placement(uintptr_t start, size_t size, std::shared_ptr<const Code> code, uint64_t since)
        : start(start), size(size), code(std::move(code)), since(since) {}
    bool held_at(uint64_t time) const {
      return since <= time && time < until.load(std::memory_order_relaxed);
    }

    const uintptr_t start;
    const size_t size;
    const std::shared_ptr<const Code> code;
    const uint64_t since;
    std::atomic<uint64_t> until{UINT64_MAX};
    uint64_t moved_at = 0;
  };
  using Found = std::shared_ptr<const Placement>;

  void add(uintptr_t start, size_t size, std::shared_ptr<const Code> code, uint64_t now);
  // The old place keeps its name until other code takes it, since frames point there until the GC is done.
  void move(uintptr_t from, uintptr_t to, uint64_t now);
  // For a range that is given back, where a library may be loaded next.
  void remove(uintptr_t start, size_t size, uint64_t now);
  Found at(uintptr_t address, uint64_t time);

 private:
  void place(uintptr_t start, size_t size, std::shared_ptr<const Code> code, uint64_t now);
  void retire(uintptr_t start, size_t size, uint64_t now);
  void sweep(uint64_t now);

  std::mutex mutex_;
  std::map<uintptr_t, std::shared_ptr<Placement>> current_;
  std::deque<std::shared_ptr<Placement>> replaced_;  // oldest first
  size_t next_sweep_ = 50'000;
};

}  // namespace sonde::v8
