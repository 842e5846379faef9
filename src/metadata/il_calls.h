#pragma once

#include <vector>

#include "binary/byte_reader.h"

namespace sonde {

struct IlCall {
  uint32_t offset;
  uint32_t token;  // a MethodDef, a MemberRef or a MethodSpec
};

// The calls in a method's IL, in order. `body` starts at its header (ECMA-335 II.25.4). Throws Malformed.
std::vector<IlCall> find_calls(Bytes body);

}  // namespace sonde
