#pragma once

#include <atomic>
#include <mutex>

#include "binary/byte_reader.h"
#include "code/code_source.h"

namespace sonde::v8 {

// V8's built-in code, which an isolate may run from a copy of its own, and the ranges that its compilers
// write to. All of it keeps a frame pointer, so new code needs no new rule. For any thread.
class Builtins {
 public:
  enum class Role : uint8_t { plain, interpreter, bytecode_handler };
  struct Builtin {
    uintptr_t offset;
    uint32_t size;
    Role role;
    std::string name;
  };
  struct Range {
    uintptr_t start = 0;
    size_t size = 0;
    bool holds(uintptr_t address) const { return address - start < size; }
  };

  // Nothing unless `text` is V8's name for a builtin. Its offset is its address, until `add_isolate`.
  static std::optional<Builtin> from_event(std::string_view text, uintptr_t start, size_t size);
  void add_isolate(uintptr_t owner, std::vector<Builtin> reported, Range own_copy, Range compiled);
  void remove_isolate(uintptr_t owner);

  // Counts the isolates that have come and gone.
  uint64_t changes() const { return changes_; }
  const Builtin* at(uintptr_t address);
  // In any copy. V8 may unmap it at any moment, as the process exits.
  uintptr_t address_of(const Builtin& builtin);
  std::optional<Region> region_at(uintptr_t address);

 private:
  struct Owned {
    uintptr_t owner;
    Range range;
    bool is_copy;
  };

  std::mutex mutex_;
  std::vector<Builtin> all_;  // by offset, and set only once
  std::vector<Owned> ranges_;
  std::atomic<uint64_t> changes_{0};
};

// That of all V8's code.
Rule frame_rule(bool interpreter = false);

}  // namespace sonde::v8
