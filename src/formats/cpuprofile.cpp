// Profiler.Profile in the Chrome DevTools protocol, and Ark's form of it.

#include "binary/error.h"
#include "formats/ark.h"
#include "formats/formats.h"
#include "formats/json.h"
#include "profile/shown_tree.h"
#include "recording/script_name.h"

namespace sonde {
namespace {

using Index = Profile::Index;

// The format has no weights and one thread. So the threads' samples are laid end to end and cut into equal
// steps, each stack carrying what is left over to its next sample.
struct Steps {
  uint64_t length;
  std::vector<Index> nodes;
};

template <class NodeOf>
Steps equal_steps(const Profile& profile, const Selection& selection, NodeOf node_of) {
  constexpr uint64_t kMaxSteps = 2'000'000;
  std::vector<std::pair<const Profile::Sample*, Index>> samples;
  uint64_t total = 0;
  size_t node_count = 0;
  for_each_selected(profile, selection, [&](const Profile::Sample& sample, Category category) {
    samples.emplace_back(&sample, node_of(sample, category));
    node_count = std::max<size_t>(node_count, samples.back().second + 1);
    total += sample.weight;
  });
  std::ranges::stable_sort(samples, {},
                           [](const auto& one) { return std::pair(one.first->thread, one.first->time); });
  Steps steps{std::max<uint64_t>(total / std::clamp<uint64_t>(4 * samples.size(), 10'000, kMaxSteps), 1), {}};
  // Each stack starts with what the one before it will have left over, so that the total is right too.
  std::vector<uint64_t> owed(node_count);
  for (const auto& [sample, node] : samples) owed[node] += sample->weight;
  uint64_t carried = steps.length / 2;
  for (uint64_t& weight : owed) carried = (carried + std::exchange(weight, carried)) % steps.length;
  for (const auto& [sample, node] : samples) {
    for (owed[node] += sample->weight; owed[node] >= steps.length && steps.nodes.size() < 2 * kMaxSteps;
         owed[node] -= steps.length)
      steps.nodes.push_back(node);
  }
  return steps;
}

struct CallTree {
  struct Node {
    Index caller;
    Index frame;
    std::string name;
  };
  std::vector<Node> nodes{{0, 0, "(root)"}};
  Steps steps;
};

// A script's function has its place in fields of its own.
std::string bare_name(const Profile& profile, Index frame) {
  const Profile::Function& function = profile.function_of(frame);
  const std::string suffix = script_suffix(profile.files[function.file], function.line);
  return function.name.substr(0,
                              function.name.size() - (function.name.ends_with(suffix) ? suffix.size() : 0));
}

void require_time(const Profile& profile, const WriteOptions& options) {
  if (profile.unit(chosen_event(profile, options.selection)) != Unit::microseconds)
    throw Error("a cpuprofile holds only time; write these figures as pprof or speedscope.").with_status(2);
}

void write_nodes(const Profile& profile, const CallTree& tree, bool with_modules, Json& json) {
  std::vector<uint64_t> hits(tree.nodes.size());
  std::vector<std::vector<Index>> children(hits.size());
  for (const Index node : tree.steps.nodes) ++hits[node];
  for (Index node = 1; node < hits.size(); ++node) children[tree.nodes[node].caller].push_back(node + 1);
  Index id = 0;
  json.objects("nodes", tree.nodes, [&](const CallTree::Node& node) {
    const Profile::Function& function = profile.function_of(node.frame);
    const Index file = function.file != 0 ? function.file : profile.frames[node.frame].file;
    const int64_t line = function.file != 0 ? function.line : profile.frames[node.frame].line;
    json.field("id", id + 1).object("callFrame", [&] {
      json.field("functionName", node.name);
      if (with_modules) json.field("moduleName", profile.module_of(node.frame).name);
      json.field("scriptId", std::to_string(file)).field("url", profile.files[file]);
      json.field("lineNumber", line - 1).field("columnNumber", -1);
    });
    json.field("hitCount", hits[id]).values("children", children[id]);
    ++id;
  });
}

void write_steps(const Steps& steps, Json& json) {
  json.values("samples", steps.nodes, [](Index node) { return node + 1; });
  json.values("timeDeltas", steps.nodes,
              [&](const Index& node) { return &node == steps.nodes.data() ? 0 : steps.length; });
}

// A function has a node for each state that it ran in. A collection is a node beneath the code that it
// stopped.
CallTree ark_tree(const Profile& profile, const WriteOptions& options) {
  CallTree tree;
  tree.nodes.insert(tree.nodes.end(), {{0, 0, "(program)"}, {0, 0, "(idle)"}});
  std::map<std::pair<Index, const ark::State*>, Index> firsts;
  ShownTree shown(profile, options.detail_or_full(), [&](Index frame) {
    return firsts.try_emplace({profile.frames[frame].function, &ark::state_of(profile, frame)}, frame)
        .first->second;
  });
  std::vector<Index> nodes{0};  // by the shown tree's
  NumberMap<Index> collections;
  const auto add = [&](Index caller, Index frame) -> Index {
    const ark::State& state = ark::state_of(profile, frame);
    const std::string name = &state == &ark::kGc ? "" : bare_name(profile, frame);
    if (caller == 0 && name == "(program)") return 1;
    tree.nodes.push_back(
        {caller, frame, (name == "(anonymous)" ? "anonymous" : name) + std::string(state.suffix)});
    return tree.nodes.size() - 1;
  };
  tree.steps = equal_steps(profile, options.selection, [&](const Profile::Sample& sample, Category category) {
    const Index leaf = shown.node(sample.stack, category);
    while (nodes.size() < shown.nodes().size())
      nodes.push_back(add(nodes[shown.nodes()[nodes.size()].caller], shown.nodes()[nodes.size()].frame));
    if (category != Category::gc || tree.nodes[nodes[leaf]].name == ark::kGc.suffix) return nodes[leaf];
    return collections.contains(leaf) ? collections[leaf]
                                      : collections[leaf] = add(nodes[leaf], Profile::kGc);
  });
  return tree;
}

}  // namespace

std::string write_cpuprofile(const Profile& profile, const WriteOptions& options) {
  require_time(profile, options);
  ShownTree shown(profile, options.detail_or_full(), one_frame_per_function(profile));
  CallTree tree;
  tree.steps = equal_steps(profile, options.selection, [&](const Profile::Sample& sample, Category category) {
    return shown.node(sample.stack, category);
  });
  for (const auto& [caller, frame] : std::span(shown.nodes()).subspan(1))
    tree.nodes.push_back({caller, frame, bare_name(profile, frame)});
  Json json;
  write_nodes(profile, tree, false, json);
  json.field("startTime", profile.start)
      .field("endTime", profile.start + tree.steps.length * tree.steps.nodes.size());
  write_steps(tree.steps, json);
  return json.finish();
}

std::string write_ark(const Profile& profile, const WriteOptions& options) {
  require_time(profile, options);
  CallTree tree = ark_tree(profile, options);
  std::map<const ark::State*, uint64_t> times;
  for (const Index node : tree.steps.nodes)
    times[&ark::state_of(profile, tree.nodes[node].frame)] += tree.steps.length;
  const Profile::Samples& samples = profile.samples(chosen_event(profile, options.selection));
  Json json;
  json.field("tid", samples.empty() ? 0 : profile.threads[samples.front().thread].os_id);
  json.field("startTime", profile.start)
      .field("endTime", profile.start + tree.steps.length * tree.steps.nodes.size());
  for (const ark::State& state : ark::kStates) json.field(state.time_key, times[&state]);
  tree.steps.nodes.push_back(1);  // Ark's profile ends at its last sample, which so has no length
  write_nodes(profile, tree, true, json);
  write_steps(tree.steps, json);
  return json.finish();
}

}  // namespace sonde
