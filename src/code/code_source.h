#pragma once

#include <optional>

#include "code/definitions.h"
#include "code/rows.h"

namespace sonde {

// One function's machine code, or one of its funclets.
struct Region {
  uintptr_t start = 0;
  uint32_t size = 0;
  Tier tier = Tier::none;
  std::vector<Row> rows;     // empty when the code has no unwind data
  uintptr_t owner = 0;       // the source's own handle for the library or method
  bool may_be_root = false;  // for code with no unwind data: threads begin in it
  uintptr_t entry = 0;       // where the method's code begins
};

// Something that loads code: the dynamic linker, or a runtime. Called only on the writer thread.
class CodeSource {
 public:
  virtual ~CodeSource() = default;
  // `address` may be garbage.
  virtual std::optional<Region> find(uintptr_t address) = 0;
  virtual record::Location describe(const Region& region, uintptr_t address) = 0;
  // The ids of all definitions so far may no longer be used.
  virtual void forget_names() {}
};

}  // namespace sonde
