#pragma once

#include "heap/object_graph.h"

namespace sonde {

// The objects that can be reached from object 0, in depth-first order, each with its immediate dominator: the
// nearest object that every path to it goes through.
struct Dominators {
  std::vector<ObjectGraph::Index> objects;
  std::vector<uint32_t> dominators;  // as positions in `objects`, and always earlier ones

  static Dominators of(const ObjectGraph& graph);
};

}  // namespace sonde
