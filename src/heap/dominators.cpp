// Semidominators as in Lengauer and Tarjan, and then nearest common ancestors, as in Georgiadis's Semi-NCA.
// Nothing recurses, since a linked list may be millions long.

#include "heap/dominators.h"

#include <numeric>

namespace sonde {
namespace {

using Numbers = std::vector<uint32_t>;
constexpr uint32_t kUnseen = UINT32_MAX;

// The edges that are not those of the depth-first tree, by their targets' positions.
struct Predecessors {
  Numbers first;
  Numbers sources;

  Predecessors(const std::vector<std::pair<uint32_t, uint32_t>>& edges, size_t count)
      : first(count + 1), sources(edges.size()) {
    for (const auto& [source, target] : edges) ++first[target];
    std::partial_sum(first.begin(), first.end(), first.begin());
    for (const auto& [source, target] : edges) sources[--first[target]] = source;
  }
};

Predecessors search(const ObjectGraph& graph, std::vector<ObjectGraph::Index>& objects, Numbers& parents) {
  Numbers positions(graph.size(), kUnseen);
  Numbers next(graph.first_reference);
  std::vector<std::pair<uint32_t, uint32_t>> other_edges;
  objects.reserve(graph.size());
  parents.reserve(graph.size());
  objects.push_back(positions[0] = 0);
  parents.push_back(0);
  for (uint32_t at = 0;;) {
    const ObjectGraph::Index object = objects[at];
    if (next[object] == graph.first_reference[object + 1]) {
      if (at == 0) return {other_edges, objects.size()};
      at = parents[at];
    } else if (const ObjectGraph::Index target = graph.references[next[object]++];
               positions[target] != kUnseen) {
      other_edges.emplace_back(at, positions[target]);
    } else {
      parents.push_back(at);
      at = positions[target] = objects.size();
      objects.push_back(target);
    }
  }
}

Numbers semidominators(const Numbers& parents, const Predecessors& predecessors) {
  Numbers semi(parents);
  Numbers least(parents);  // the least semidominator on the way up to `ancestors`
  Numbers ancestors(parents);
  Numbers path;
  for (uint32_t node = parents.size() - 1; node > 0; --node) {
    for (uint32_t edge = predecessors.first[node]; edge < predecessors.first[node + 1]; ++edge) {
      const uint32_t source = predecessors.sources[edge];
      if (source > node) {
        for (uint32_t at = source; ancestors[at] > node; at = ancestors[at]) path.push_back(at);
        for (; !path.empty(); path.pop_back()) {
          const uint32_t at = path.back();
          least[at] = std::min(least[at], least[ancestors[at]]);
          ancestors[at] = ancestors[ancestors[at]];
        }
      }
      semi[node] = std::min(semi[node], source > node ? least[source] : source);
    }
    least[node] = semi[node];
  }
  return semi;
}

}  // namespace

Dominators Dominators::of(const ObjectGraph& graph) {
  Dominators result;
  Numbers& dominators = result.dominators;
  const Predecessors predecessors = search(graph, result.objects, dominators);
  const Numbers semi = semidominators(dominators, predecessors);
  // A second pointer of doubling length keeps the climb logarithmic, where long lists would make it
  // quadratic.
  Numbers jumps(dominators.size());
  Numbers depths(dominators.size());
  for (uint32_t node = 1; node < dominators.size(); ++node) {
    uint32_t& at = dominators[node];
    while (at > semi[node]) at = jumps[at] > semi[node] ? jumps[at] : dominators[at];
    depths[node] = depths[at] + 1;
    jumps[node] = depths[at] - depths[jumps[at]] == depths[jumps[at]] - depths[jumps[jumps[at]]]
                      ? jumps[jumps[at]]
                      : at;
  }
  return result;
}

}  // namespace sonde
