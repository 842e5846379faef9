#pragma once

#include <functional>
#include <unordered_map>

#include "binary/number_map.h"
#include "profile/stack_reader.h"

namespace sonde {

// The stacks as they are shown, folded or not, in a tree of just those that have been asked for.
class ShownTree {
 public:
  using Index = Profile::Index;

  // `key` gives what a node holds for a frame. Frames with one key share their nodes.
  ShownTree(const Profile& profile, Detail detail, std::function<Index(Index frame)> key)
      : reader_(profile, detail), key_(std::move(key)) {}

  Index node(Index stack, Category category) {
    const auto [known, added] = by_stack_.try_emplace(uint64_t{stack} << 8 | static_cast<uint8_t>(category));
    if (!added) return known->second;
    Index node = 0;
    for (const Index frame : reader_.frames({stack, category, 0})) {
      const Profile::Stack next{node, key_(frame)};
      node = children_.try_emplace(uint64_t{node} << 32 | next.frame, nodes_.size()).first->second;
      if (node == nodes_.size()) nodes_.push_back(next);
    }
    return known.value() = node;
  }

  // Node 0 is the root, which has no frame. A caller comes before its callees.
  const std::vector<Profile::Stack>& nodes() const { return nodes_; }

 private:
  StackReader reader_;
  std::function<Index(Index)> key_;
  NumberMap<Index> by_stack_;
  NumberMap<Index> children_;
  std::vector<Profile::Stack> nodes_{1};
};

// Numbers things from 0 in the order in which they first come.
template <class Key>
class Numbering {
 public:
  uint32_t operator()(const Key& key) {
    const auto [entry, added] = numbers_.try_emplace(key, keys_.size());
    if (added) keys_.push_back(key);
    return entry->second;
  }
  const std::vector<Key>& keys() const { return keys_; }

 private:
  using ByContents = std::conditional_t<std::is_default_constructible_v<std::hash<Key>>,
                                        std::unordered_map<Key, uint32_t>, std::map<Key, uint32_t>>;
  std::conditional_t<std::is_integral_v<Key>, NumberMap<uint32_t>, ByContents> numbers_;
  std::vector<Key> keys_;
};

// A key that merges a function's frames into the first that it meets.
inline auto one_frame_per_function(const Profile& profile) {
  return [&profile,
          firsts = std::vector<Profile::Index>(profile.functions.size())](Profile::Index frame) mutable {
    Profile::Index& first = firsts[profile.frames[frame].function];
    return first != 0 ? first : first = frame;
  };
}

}  // namespace sonde
