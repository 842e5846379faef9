#pragma once

#include <optional>

#include "binary/byte_reader.h"
#include "code/rows.h"

namespace sonde::clr {

// One method's body or one of its funclets. The offsets are from the image's or the code heap's base.
struct RuntimeFunction {
  uint32_t begin;
  uint32_t end;
  uint32_t unwind_info;
};

// The entry of a sorted table that covers `offset`.
std::optional<RuntimeFunction> find_runtime_function(Bytes table, uint64_t offset);

struct Prologue {
  bool saves_frame_pointer = false;
  int other_registers_saved = 0;
  bool continues_a_frame = false;  // on-stack replacement: the code starts inside a tier-0 frame
};

struct CompiledUnwindInfo {
  std::vector<Row> rows;
  Prologue prologue;
};

// CoreCLR describes its code in Windows' x64 unwind format on Linux too. That format covers prologues only;
// epilogues are recognised in `code`. Throws Malformed.
CompiledUnwindInfo compile_unwind_info(Bytes unwind_info, Bytes code);

}  // namespace sonde::clr
