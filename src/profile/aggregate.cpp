#include "profile/aggregate.h"

#include <algorithm>
#include <queue>

#include "binary/error.h"
#include "binary/text.h"

namespace sonde {
namespace {

using Index = Profile::Index;

// The same order on every run, whatever order the samples came in.
auto rank(const Profile& profile, const Cost& cost, uint64_t weight) {
  return std::tuple(~weight, ~cost.total, std::string_view(profile.function_of(cost.frame).name),
                    profile.frames[cost.frame].line);
}

// For each frame, the row that it counts towards; 0 for none.
std::vector<Index> rows_of_frames(const Profile& profile, CostOf what) {
  std::vector<Index> rows;
  std::map<std::tuple<Index, Index, uint32_t>, Index> line_rows;
  for (const Profile::Frame& frame : profile.frames) {
    if (what == CostOf::functions) {
      rows.push_back(frame.function);
    } else {
      const std::tuple line(frame.function, frame.file, frame.line);
      rows.push_back(frame.line == 0 ? 0 : line_rows.try_emplace(line, line_rows.size() + 1).first->second);
    }
  }
  return rows;
}

}  // namespace

std::vector<Cost> costs(const Profile& profile, const Group& group, Detail detail, CostOf what) {
  const std::vector<Index> rows = rows_of_frames(profile, what);
  std::vector<Cost> costs(std::ranges::max(rows) + 1);
  std::vector<const StackWeight*> counted_in(costs.size());
  StackReader reader(profile, detail);
  for (const StackWeight& stack : group.stacks) {
    const auto frames = reader.frames(stack);
    for (const Index frame : frames) {
      Cost& cost = costs[rows[frame]];
      cost.frame = frame;
      cost.always_inlined &= profile.frames[frame].inlined;
      if (std::exchange(counted_in[rows[frame]], &stack) != &stack) cost.total += stack.weight;
    }
    // A type or a wait has no line of its own, and goes to the line that caused it.
    const auto leaf = std::find_if(frames.rbegin(), frames.rend() - 1, [&](Index frame) {
      return group.event == Event::cpu || rows[frame] != 0;
    });
    costs[rows[*leaf]].self += stack.weight;
  }
  costs.front() = {};
  std::erase_if(costs, [](const Cost& cost) { return cost.total == 0; });
  std::ranges::sort(costs, {}, [&](const Cost& cost) { return rank(profile, cost, cost.self); });
  return costs;
}

template <class Iterator>
uint32_t CallTree::add(const Profile& profile, Iterator first, Iterator last, uint64_t weight) {
  uint32_t node = 0;
  nodes_[0].cost.total += weight;
  for (; first != last; ++first) {
    const Profile::Frame& frame = profile.frames[*first];
    const auto [child, added] =
        by_parent_and_function_.try_emplace(uint64_t{node} << 32 | frame.function, nodes_.size());
    if (added) {
      nodes_[node].children.push_back(child->second);
      nodes_.push_back({{.frame = *first}, {}});
    }
    node = child->second;
    nodes_[node].cost.total += weight;
    nodes_[node].cost.always_inlined &= frame.inlined;
  }
  return node;
}

void CallTree::sort(const Profile& profile) {
  for (Node& node : nodes_) {
    std::ranges::sort(node.children, {},
                      [&](uint32_t child) { return rank(profile, nodes_[child].cost, 0); });
  }
}

CallTree::Listing CallTree::list(size_t limit) const {
  std::vector<bool> shown(nodes_.size());
  std::priority_queue<std::pair<uint64_t, uint32_t>> frontier;
  frontier.emplace(0, 0);
  for (size_t count = 0; !frontier.empty() && (limit == 0 || count <= limit); ++count) {
    const uint32_t node = frontier.top().second;
    frontier.pop();
    shown[node] = true;
    for (const uint32_t child : nodes_[node].children) frontier.emplace(nodes_[child].cost.total, child);
  }
  Listing listing;
  for (std::vector<std::pair<uint32_t, size_t>> pending{{0, 0}}; !pending.empty();) {
    const auto [index, depth] = pending.back();
    pending.pop_back();
    const Node& node = nodes_[index];
    if (index != 0) listing.rows.emplace_back(node.cost, depth);
    for (auto child = node.children.rbegin(); child != node.children.rend(); ++child)
      shown[*child] ? void(pending.emplace_back(*child, depth + 1)) : void(++listing.hidden_branches);
  }
  return listing;
}

CallTree CallTree::top_down(const Profile& profile, const Group& group, Detail detail) {
  CallTree tree;
  StackReader reader(profile, detail);
  for (const StackWeight& stack : group.stacks) {
    const auto frames = reader.frames(stack);
    const uint32_t leaf = tree.add(profile, frames.begin(), frames.end(), stack.weight);
    tree.nodes_[leaf].cost.self += stack.weight;
  }
  tree.sort(profile);
  return tree;
}

CallTree CallTree::callers_of(Index function, const Profile& profile, const Group& group, Detail detail) {
  CallTree tree;
  StackReader reader(profile, detail);
  for (const StackWeight& stack : group.stacks) {
    const auto frames = reader.frames(stack);
    const auto call = std::find_if(frames.rbegin(), frames.rend(),
                                   [&](Index frame) { return profile.frames[frame].function == function; });
    if (call == frames.rend()) continue;
    tree.add(profile, call, frames.rend(), stack.weight);
    if (call == frames.rbegin()) tree.nodes_[1].cost.self += stack.weight;
  }
  tree.sort(profile);
  return tree;
}

std::vector<Cost> find_functions(const Profile& profile, std::vector<Cost> costs, const std::string& text) {
  const auto without_spaces = [](std::string name) { return std::erase(name, ' '), name; };
  const std::string wanted = without_spaces(folded(text));
  const auto closeness = [&](const Cost& cost) {
    const std::string name = "." + without_spaces(folded(profile.function_of(cost.frame).name));
    if (name.ends_with("." + wanted)) return 3;
    if (name.substr(0, name.find('(')).ends_with("." + wanted)) return 2;
    return name.find(wanted) != std::string::npos ? 1 : 0;
  };
  int best = 0;
  for (const Cost& cost : costs) best = std::max(best, closeness(cost));
  if (best == 0)
    throw Error("no sampled method matches \"{}\"; `sonde report --limit 0` lists them all.", text);
  std::erase_if(costs, [&](const Cost& cost) { return closeness(cost) != best; });
  std::ranges::stable_sort(costs, std::greater(), &Cost::total);
  return costs;
}

}  // namespace sonde
