#include "heap/object_graph.h"

#include <map>
#include <utility>

#include "binary/number_map.h"
#include "recording/heap_graph.h"

namespace sonde {
namespace {

using Index = ObjectGraph::Index;

// Finds objects by address. They come in runs of rising addresses, so each page's are consecutive.
class Addresses {
 public:
  void add(uint64_t address) {
    if (address / kPage != addresses_.back() / kPage) pages_.try_emplace(address / kPage, addresses_.size());
    addresses_.push_back(address);
  }

  // 0 for an address that is not in the heap, such as a frozen string's.
  Index find(uint64_t address) {
    if (address / kPage != last_page_) {
      const auto page = pages_.find(address / kPage);
      if (page == pages_.end()) return 0;
      last_page_ = page->first;
      last_first_ = page->second;
    }
    const auto first = addresses_.begin() + last_first_;
    const auto last = first + std::min<ptrdiff_t>(kPage / kLeastSize + 1, addresses_.end() - first);
    const auto found = std::partition_point(
        first, last, [&](uint64_t other) { return other / kPage == last_page_ && other < address; });
    return found != last && *found == address ? found - addresses_.begin() : 0;
  }

 private:
  static constexpr uint64_t kPage = 1024;
  static constexpr uint64_t kLeastSize = 16;
  std::vector<uint64_t> addresses_{0};
  NumberMap<Index> pages_;
  uint64_t last_page_ = UINT64_MAX;
  Index last_first_ = 0;
};

// Numbers that lie in several parts, none of them across two.
class PartReader {
 public:
  explicit PartReader(const std::vector<std::string>& parts) : parts_(parts) {}
  ByteReader& next() {
    while (in_.done() && index_ < parts_.size()) in_ = ByteReader(parts_[index_++]);
    return in_;
  }

 private:
  const std::vector<std::string>& parts_;
  size_t index_ = 0;
  ByteReader in_{{}};
};

}  // namespace

void ObjectGraphBuilder::add(record::HeapGraph part) {
  objects_.push_back(std::move(part.objects));
  references_.push_back(std::move(part.references));
  std::ranges::move(part.roots, std::back_inserter(roots_));
  std::ranges::move(part.type_names, std::back_inserter(type_names_));
  complete_ = part.complete;
}

ObjectGraph ObjectGraphBuilder::finish() {
  ObjectGraph graph;
  // Types that differ only in their assembly or their load context are one to the reader.
  std::map<std::string, Index> by_name;
  std::vector<Index> types;
  for (const std::string& name : type_names_) {
    types.push_back(by_name.try_emplace(name, by_name.size()).first->second);
    if (types.back() == graph.type_names.size()) graph.type_names.push_back(name);
  }
  record::HeapGraphCoder coder;
  Addresses addresses;
  std::vector<uint32_t> counts{0};
  for (PartReader objects(objects_); !objects.next().done();) {
    const record::HeapObject object = coder.get_object(objects.next());
    if (object.type >= types.size() || object.reference_count > UINT32_MAX)
      throw Malformed("an object is malformed");
    if (graph.size() == ObjectGraph::kMaxObjects) throw Malformed("the heap has more than a billion objects");
    addresses.add(object.address);
    graph.types.push_back(types[object.type]);
    graph.sizes.push_back(object.size);
    counts.push_back(object.reference_count);
  }

  // A static field says more than the stack slot or the handle that happens to hold the same object.
  std::ranges::stable_sort(roots_, {}, [](const record::HeapRoot& root) {
    return std::pair(root.name.starts_with('[') && !root.name.starts_with("[static]"),
                     root.name.starts_with('['));
  });
  std::multimap<Index, Index> dependents;
  for (record::HeapRoot& root : roots_) {
    const Index object = addresses.find(root.object);
    if (object != 0 && root.holder != 0) dependents.emplace(addresses.find(root.holder), object);
    if (object == 0 || root.holder != 0) continue;
    graph.references.push_back(object);
    graph.root_names.push_back(std::move(root.name));
  }
  dependents.erase(0);
  graph.first_reference.reserve(graph.size() + 1);
  graph.first_reference.push_back(0);
  PartReader references(references_);
  auto dependent = dependents.begin();
  for (Index object = 1; object < graph.size(); ++object) {
    graph.first_reference.push_back(graph.references.size());
    for (uint32_t left = counts[object]; left > 0; --left) {
      if (const Index target = addresses.find(coder.get_reference(references.next())))
        graph.references.push_back(target);
    }
    for (; dependent != dependents.end() && dependent->first == object; ++dependent)
      graph.references.push_back(dependent->second);
    if (graph.references.size() > UINT32_MAX) throw Malformed("the heap has more than 4 billion references");
  }
  graph.first_reference.push_back(graph.references.size());
  *this = {};
  return graph;
}

}  // namespace sonde
