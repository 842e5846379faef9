#pragma once

#include <span>

#include "recording/records.h"

namespace sonde {

// A heap's objects, by index. Object 0 is made up, and refers to every root.
struct ObjectGraph {
  using Index = uint32_t;
  // The analysis takes about 70 bytes an object.
  static constexpr size_t kMaxObjects = 1'000'000'000;

  std::vector<std::string> type_names;
  std::vector<Index> types{0};
  std::vector<uint64_t> sizes{0};
  std::vector<uint32_t> first_reference;  // for each object, and one past the last
  std::vector<Index> references;
  std::vector<std::string> root_names;  // for each of object 0's references; static fields come first

  size_t size() const { return types.size(); }
  std::span<const Index> references_of(Index object) const {
    return {references.data() + first_reference[object], references.data() + first_reference[object + 1]};
  }
};

// Collects the parts as an agent sends them. It only copies until the end, since the program waits meanwhile.
class ObjectGraphBuilder {
 public:
  void add(record::HeapGraph part);
  bool complete() const { return complete_; }
  // Throws Malformed.
  ObjectGraph finish();

 private:
  std::vector<std::string> objects_;
  std::vector<std::string> references_;
  std::vector<record::HeapRoot> roots_;
  std::vector<std::string> type_names_;
  bool complete_ = false;
};

}  // namespace sonde
