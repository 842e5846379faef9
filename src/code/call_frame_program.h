#pragma once

#include "binary/byte_reader.h"
#include "code/rows.h"

namespace sonde {

struct CallFrameFactors {
  uint64_t code = 1;
  int64_t data = 1;
};

// Runs a function's DWARF call frame instructions, its CIE's first, and keeps what the unwinder needs of each
// row. There is always a row at offset 0. Throws Malformed.
std::vector<Row> run_call_frame_program(CallFrameFactors factors, Bytes initial, Bytes instructions,
                                        uint32_t function_size);

}  // namespace sonde
