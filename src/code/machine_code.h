#pragma once

// What x86-64 instructions show that unwind data leaves out.

#include <optional>

#include "binary/byte_reader.h"
#include "code/rows.h"

namespace sonde {

constexpr uint8_t kRbp = 5;  // as instructions and unwind codes number it

// For a function whose rows end with its prologue.
void add_epilogues(Bytes code, std::vector<Row>& rows);

// From the stack pointer to the CFA, once the prologue at the start of `code` has run as far as it is
// understood.
uint32_t least_frame_size(Bytes code);

}  // namespace sonde
