// The object graph's encoding and its analysis, on seeded random graphs.

#include <gmock/gmock.h>

#include <random>

#include "heap/analysis.h"
#include "heap/dominators.h"
#include "recording/heap_graph.h"

namespace sonde {
namespace {

using Edges = std::vector<std::vector<uint32_t>>;

// Object 0's references are the roots. The rest lie in two runs of addresses, the later run lower.
ObjectGraph through_the_coder(const Edges& edges) {
  const auto address = [&](uint64_t object) {
    return (object < edges.size() / 2 ? 0x7f0000100000 : 0x7e0000000000) + 40 * object;
  };
  record::HeapGraphCoder coder;
  ObjectGraphBuilder builder;
  for (uint32_t object = 1; object < edges.size(); ++object) {
    record::HeapGraph part;
    coder.put({address(object), 33, object % 3, edges[object].size() + 1}, part.objects);
    for (const uint32_t target : edges[object]) coder.put_reference(address(target), part.references);
    coder.put_reference(0x1000, part.references);  // not in the heap
    builder.add(part);
  }
  record::HeapGraph last{.type_names = {"A", "B", "C"}, .complete = true};
  for (const uint32_t root : edges[0]) last.roots.push_back({address(root), "[stack]"});
  builder.add(last);
  return builder.finish();
}

Edges random_edges(std::mt19937& random) {
  Edges edges(2 + random() % 60);
  for (size_t count = random() % (3 * edges.size()) + 1; count > 0; --count) {
    edges[count == 1 ? 0 : random() % edges.size()].push_back(1 + random() % (edges.size() - 1));
  }
  return edges;
}

template <class Removed>
std::set<uint32_t> reachable(const Edges& edges, Removed removed) {
  std::set<uint32_t> seen{0};
  for (std::vector<uint32_t> pending{0}; !pending.empty();) {
    const uint32_t object = pending.back();
    pending.pop_back();
    for (const uint32_t target : edges[object]) {
      if (!removed(target) && seen.insert(target).second) pending.push_back(target);
    }
  }
  return seen;
}

TEST(HeapGraph, AnObjectDominatesWhatIsLostWithoutIt) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const Edges edges = random_edges(random);
    const ObjectGraph graph = through_the_coder(edges);
    for (uint32_t object = 0; object < edges.size(); ++object)
      ASSERT_TRUE(std::ranges::equal(graph.references_of(object), edges[object]));
    const Dominators tree = Dominators::of(graph);
    ASSERT_EQ(tree.objects.size(), reachable(edges, [](uint32_t) { return false; }).size());
    for (uint32_t above = 1; above < tree.objects.size(); ++above) {
      const std::set<uint32_t> left =
          reachable(edges, [&](uint32_t object) { return object == tree.objects[above]; });
      for (uint32_t node = 1; node < tree.objects.size(); ++node) {
        uint32_t at = node;
        while (at > above) at = tree.dominators[at];
        ASSERT_EQ(at == above, !left.contains(tree.objects[node])) << round;
      }
    }
  }
}

TEST(HeapGraph, PathsAndTypesEachAccountForEveryReachableByte) {
  std::mt19937 random(2);
  for (int round = 0; round < 100; ++round) {
    const Edges edges = random_edges(random);
    const uint64_t bytes = 33 * (reachable(edges, [](uint32_t) { return false; }).size() - 1);
    uint64_t in_paths = 0;
    uint64_t in_types = 0;
    analyse_heap(through_the_coder(edges), [&](const record::Record& record) {
      if (const auto* samples = std::get_if<record::Samples>(&record)) {
        for (const record::Sample& sample : samples->samples) in_paths += sample.weight;
      } else if (const auto* type = std::get_if<record::HeapType>(&record)) {
        in_types += type->shallow;
        EXPECT_THAT(type->retained, testing::AllOf(testing::Ge(type->shallow), testing::Le(bytes)));
      }
    });
    EXPECT_EQ(std::pair(in_paths, in_types), std::pair(bytes, bytes));
  }
}

// Every object is also in one array, so the climb to each dominator would be as long as the list.
TEST(HeapGraph, AMillionLongListIsNeitherDeepNorQuadratic) {
  constexpr uint32_t kLength = 1'000'000;
  Edges edges(2 * kLength + 2);
  edges[0] = {1, 2 * kLength + 1};
  for (uint32_t object = 1; object < kLength; ++object) edges[object] = {object + 1};
  for (uint32_t object = kLength + 1; object <= 2 * kLength; ++object)
    edges[kLength].push_back(object), edges.back().push_back(object);
  const Dominators tree = Dominators::of(through_the_coder(edges));
  EXPECT_EQ(std::ranges::count(tree.dominators, 0), kLength + 3);
}

}  // namespace
}  // namespace sonde
