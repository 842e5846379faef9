#pragma once

#include "binary/byte_reader.h"
#include "code/rows.h"

namespace sonde::mono {

// Mono does not export its unwind data. But its x86-64 prologues have two forms (mini/mini-amd64.c), and a
// frame without a frame pointer never changes size, so the rules follow from the code. Empty for other code.
std::vector<Row> rows_of(Bytes code);

}  // namespace sonde::mono
