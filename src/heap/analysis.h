#pragma once

#include "code/definitions.h"
#include "heap/object_graph.h"

namespace sonde {

// Writes what a recording keeps of a snapshot: each type's totals, and heap samples whose stacks are the
// shortest paths from the roots, type by type.
void analyse_heap(const ObjectGraph& graph, const Definitions::Write& write);

}  // namespace sonde
