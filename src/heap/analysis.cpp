#include "heap/analysis.h"

#include <future>

#include "binary/number_map.h"
#include "heap/dominators.h"

namespace sonde {
namespace {

using Index = ObjectGraph::Index;

// A type retains what would be freed with all of its objects: an object inside another of the type counts
// once.
std::vector<record::HeapType> type_totals(const ObjectGraph& graph) {
  const auto [objects, dominators] = Dominators::of(graph);
  std::vector<record::HeapType> types;
  types.reserve(graph.type_names.size());
  for (const std::string& name : graph.type_names) types.push_back({name});
  std::vector<uint64_t> retained(objects.size());
  std::vector<uint32_t> first_child(objects.size());
  std::vector<uint32_t> sibling(objects.size());
  for (uint32_t node = objects.size() - 1; node > 0; --node) {
    retained[dominators[node]] += retained[node] += graph.sizes[objects[node]];
    sibling[node] = std::exchange(first_child[dominators[node]], node);
  }
  std::vector<uint32_t> open(types.size());
  for (uint32_t node = first_child[0]; node != 0;) {
    record::HeapType& type = types[graph.types[objects[node]]];
    ++type.count;
    type.shallow += graph.sizes[objects[node]];
    if (open[graph.types[objects[node]]]++ == 0) type.retained += retained[node];
    if (first_child[node] != 0) {
      node = first_child[node];
      continue;
    }
    for (; node != 0 && (--open[graph.types[objects[node]]], sibling[node] == 0);) node = dominators[node];
    node = sibling[node];
  }
  std::erase_if(types, [](const record::HeapType& type) { return type.count == 0; });
  std::ranges::stable_sort(types, std::greater(), &record::HeapType::retained);
  return types;
}

// The shortest path to each object, as a tree of types. A type that is on the path already leads back to that
// place, so that a list or a tree is one step however deep it is.
class Paths {
 public:
  struct Path {
    uint32_t parent = 0;
    uint32_t name = 0;  // a type, or past the types a root
    uint32_t depth = 0;
    uint64_t bytes = 0;
    uint64_t objects = 0;
  };

  explicit Paths(const ObjectGraph& graph)
      : graph_(graph), names_(graph.type_names), paths_of_(graph.size()) {
    std::map<std::string, uint32_t> roots;
    const auto held = graph.references_of(0);
    queue_.reserve(graph.size());
    for (size_t i = 0; i < held.size(); ++i) {
      const std::string& name = graph.root_names[i];
      // All that static fields reach is theirs, even where a stack slot is nearer.
      if (name.starts_with('[') && !name.starts_with("[static]") && !std::exchange(statics_done_, true))
        spread();
      const auto [root, added] = roots.try_emplace(name, paths_.size());
      if (added) paths_.push_back({0, static_cast<uint32_t>(names_.size()), 1}), names_.push_back(name);
      reach(held[i], root->second);
    }
    spread();
  }

  void write(const Definitions::Write& write) const {
    Definitions definitions(write);
    std::vector<record::StackNode> nodes;
    std::vector<record::Sample> samples;
    for (uint32_t id = 1; id < paths_.size(); ++id) {
      const Path& path = paths_[id];
      nodes.push_back({path.parent == 0 ? 0 : id - path.parent, definitions.label(names_[path.name])});
      if (path.objects != 0) samples.push_back({.stack = id, .weight = path.bytes, .count = path.objects});
    }
    record::in_parts(nodes, [&](size_t first, auto part) {
      write(record::Stacks{static_cast<record::Id>(first + 1), std::move(part)});
    });
    record::in_parts(samples, [&](size_t, auto part) {
      write(record::Samples{Event::heap, 0, std::move(part)});
    });
  }

 private:
  uint32_t step(uint32_t from, uint32_t type) {
    // Past these, a path goes on from "...", so that a tangled heap cannot make as many paths as objects.
    constexpr uint32_t kMaxDepth = 48;
    constexpr size_t kMaxPaths = 200'000;
    const uint64_t key = uint64_t{from} << 32 | type;
    if (const auto known = steps_.find(key); known != steps_.end()) return known->second;
    uint32_t to = from;
    while (to != 0 && paths_[to].name != type) to = paths_[to].parent;
    if (to != 0) return steps_[key] = to;
    const bool elided = paths_[from].depth == 2 && paths_[from].name == elided_name_;
    if (!elided && type != elided_name_ && (paths_[from].depth >= kMaxDepth || paths_.size() >= kMaxPaths)) {
      while (paths_[from].depth > 1) from = paths_[from].parent;
      return step(step(from, elided_name_), type);
    }
    paths_.push_back({from, type, paths_[from].depth + 1});
    return steps_[key] = paths_.size() - 1;
  }

  void reach(Index object, uint32_t from) {
    if (paths_of_[object] != 0) return;
    Path& path = paths_[paths_of_[object] = step(from, graph_.types[object])];
    path.bytes += graph_.sizes[object];
    ++path.objects;
    queue_.push_back(object);
  }

  void spread() {
    for (; spread_ < queue_.size(); ++spread_) {
      for (const Index target : graph_.references_of(queue_[spread_]))
        reach(target, paths_of_[queue_[spread_]]);
    }
  }

  const ObjectGraph& graph_;
  std::vector<std::string> names_;
  const uint32_t elided_name_ = (names_.emplace_back("..."), names_.size() - 1);
  std::vector<Path> paths_{1};
  NumberMap<uint32_t> steps_;
  std::vector<uint32_t> paths_of_;
  std::vector<Index> queue_;
  size_t spread_ = 0;
  bool statics_done_ = false;
};

}  // namespace

void analyse_heap(const ObjectGraph& graph, const Definitions::Write& write) {
  auto types = std::async(std::launch::async | std::launch::deferred, type_totals, std::cref(graph));
  Paths(graph).write(write);
  for (const record::HeapType& type : types.get()) write(type);
}

}  // namespace sonde
