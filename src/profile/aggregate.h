#pragma once

#include "binary/number_map.h"
#include "profile/stack_reader.h"

namespace sonde {

// The weight of a function, or of one of its lines. `total` counts a recursive stack once.
struct Cost {
  Profile::Index frame = 0;  // one of those that it stands for
  uint64_t self = 0;
  uint64_t total = 0;
  bool always_inlined = true;
};

enum class CostOf : bool { functions, lines };

// By self weight, heaviest first. Lines leave out the frames that have none.
std::vector<Cost> costs(const Profile& profile, const Group& group, Detail detail, CostOf what);

// Functions by the path that leads to them. Node 0 is the root, which is no function.
class CallTree {
 public:
  struct Node {
    Cost cost;
    std::vector<uint32_t> children;  // heaviest first
  };

  static CallTree top_down(const Profile& profile, const Group& group, Detail detail);
  // From the function's innermost call, out through its callers.
  static CallTree callers_of(Profile::Index function, const Profile& profile, const Group& group,
                             Detail detail);

  // Each node before its children, with its depth from 1. With a limit, that many of the heaviest.
  struct Listing {
    std::vector<std::pair<Cost, size_t>> rows;
    size_t hidden_branches = 0;
  };
  Listing list(size_t limit) const;

 private:
  template <class Iterator>
  uint32_t add(const Profile& profile, Iterator first, Iterator last, uint64_t weight);
  void sort(const Profile& profile);

  std::vector<Node> nodes_{1};
  NumberMap<uint32_t> by_parent_and_function_;
};

// The functions that a user means by `text`, of those in `costs`: the whole name if it is one, else the name
// without its parameters or its first parts, else any part. Case does not matter. Throws Error for none.
std::vector<Cost> find_functions(const Profile& profile, std::vector<Cost> costs, const std::string& text);

}  // namespace sonde
