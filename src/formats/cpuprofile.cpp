// Profiler.Profile in the Chrome DevTools protocol.

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include "binary/error.h"
#include "binary/files.h"
#include "formats/formats.h"
#include "formats/json.h"
#include "profile/shown_tree.h"

namespace sonde {
namespace {

using Index = Profile::Index;
using rapidjson::Value;

// The format has no weights and one thread. So the threads' samples are laid end to end and cut into equal
// steps, each stack carrying what is left over to its next sample.
struct Steps {
  uint64_t length;
  std::vector<Index> nodes;
};

Steps equal_steps(const Profile& profile, const Selection& selection, ShownTree& tree) {
  constexpr uint64_t kMaxSteps = 2'000'000;
  std::vector<std::pair<const Profile::Sample*, Index>> samples;
  uint64_t total = 0;
  for_each_selected(profile, selection, [&](const Profile::Sample& sample, Category category) {
    samples.emplace_back(&sample, tree.node(sample.stack, category));
    total += sample.weight;
  });
  std::ranges::stable_sort(samples, {},
                           [](const auto& one) { return std::pair(one.first->thread, one.first->time); });
  Steps steps{std::max<uint64_t>(total / std::clamp<uint64_t>(4 * samples.size(), 10'000, kMaxSteps), 1), {}};
  // Each stack starts with what the one before it will have left over, so that the total is right too.
  std::vector<uint64_t> owed(tree.nodes().size());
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

// A member of the right type, or else an error that says where.
class Cursor {
 public:
  Cursor(const Value& value, std::string path) : value_(&value), path_(std::move(path)) {}

  bool has(const char* name) const { return value_->IsObject() && value_->HasMember(name); }
  Cursor operator[](const char* name) const {
    require(has(name), std::string("has no \"") + name + "\"");
    return {(*value_)[name], path_.empty() ? name : path_ + "." + name};
  }
  template <class Visit>
  void each(Visit visit) const {
    require(value_->IsArray(), "is not a list");
    for (rapidjson::SizeType i = 0; i < value_->Size(); ++i)
      visit(Cursor((*value_)[i], path_ + "[" + std::to_string(i) + "]"));
  }
  int64_t integer() const {
    require(value_->IsNumber() && std::abs(value_->GetDouble()) < 9e15, "is not a number");
    return static_cast<int64_t>(value_->GetDouble());
  }
  std::string text() const {
    require(value_->IsString(), "is not text");
    return {value_->GetString(), value_->GetStringLength()};
  }
  void require(bool condition, const std::string& failure) const {
    if (!condition) throw Malformed((path_.empty() ? "the profile" : path_) + " " + failure);
  }

 private:
  const Value* value_;
  std::string path_;
};

class CpuProfileReader {
 public:
  explicit CpuProfileReader(Importer& importer) : importer_(importer) {}

  void read(const Cursor& profile) {
    profile["nodes"].each([&](const Cursor& node) { add_node(node); });
    const int64_t start = profile["startTime"].integer();
    const int64_t length = profile["endTime"].integer() - start;
    if (profile.has("samples")) return add_samples(profile), write_samples(length);
    // Old profiles have only hit counts.
    double hits = 0;
    for (const auto& [id, node] : nodes_) hits += static_cast<double>(node.hits);
    for (const auto& [id, node] : nodes_) {
      if (node.hits > 0)
        add(id, 0,
            static_cast<uint64_t>(static_cast<double>(node.hits) / hits *
                                  static_cast<double>(std::max<int64_t>(length, 0))));
    }
  }

 private:
  struct Node {
    bool defined = false;
    std::optional<int64_t> parent;
    record::Id location = 0;  // none for the root
    std::optional<record::Id> stack;
    int64_t hits = 0;
    bool idle = false;
  };

  void add_node(const Cursor& entry) {
    const int64_t id = entry["id"].integer();
    const Cursor frame = entry["callFrame"];
    std::string name = frame["functionName"].text();
    std::string file = frame.has("url") ? frame["url"].text() : "";
    if (file.starts_with("file://")) file.erase(0, 7);
    const int64_t line = frame.has("lineNumber") ? frame["lineNumber"].integer() + 1 : 0;
    Node& node = nodes_[id];
    entry.require(!std::exchange(node.defined, true), "has the id of an earlier node");
    node.idle = name == "(idle)";
    node.hits = entry.has("hitCount") ? std::max<int64_t>(entry["hitCount"].integer(), 0) : 0;
    if (name.empty()) name = "(anonymous)";
    if (!file.empty() && line > 0) name += fmt::format(" ({}:{})", base_name(file), line);
    if (name != "(root)")
      node.location =
          importer_.location({{name, "", file, static_cast<uint32_t>(std::max<int64_t>(line, 0))}});
    if (entry.has("parent")) node.parent = entry["parent"].integer();
    if (entry.has("children"))
      entry["children"].each([&](const Cursor& child) { nodes_[child.integer()].parent = id; });
  }

  void add_samples(const Cursor& part) {
    const size_t first = samples_.size();
    part["samples"].each([&](const Cursor& sample) {
      sample.require(nodes_.contains(sample.integer()), "is no node's id");
      samples_.emplace_back(0, sample.integer());
    });
    size_t index = first;
    part["timeDeltas"].each([&](const Cursor& delta) {
      delta.require(index < samples_.size(), "has no sample");
      samples_[index++].first = now_ =
          std::clamp<int64_t>(now_ + delta.integer(), -(int64_t{1} << 60), int64_t{1} << 60);
    });
    part["timeDeltas"].require(index == samples_.size(), "is shorter than the samples");
  }

  // A sample lasts until the next, and the last until the end. V8's may be slightly out of order.
  void write_samples(int64_t length) {
    std::ranges::stable_sort(samples_, {}, &std::pair<int64_t, int64_t>::first);
    for (size_t i = 0; i < samples_.size(); ++i) {
      const auto [time, id] = samples_[i];
      add(id, std::max<int64_t>(time, 0),
          (i + 1 < samples_.size() ? samples_[i + 1].first : std::max(length, time)) - time);
    }
  }

  void add(int64_t id, uint64_t time, uint64_t weight) {
    if (!nodes_[id].idle)
      importer_.add_sample(Event::cpu, {.time_delta = time, .stack = stack_of(id), .weight = weight});
  }

  record::Id stack_of(int64_t id) {
    std::vector<Node*> path;
    record::Id stack = 0;
    for (std::optional<int64_t> at = id; at; at = path.back()->parent) {
      Node& node = nodes_[*at];
      if (!node.defined) throw Malformed(fmt::format("node {} is not defined", *at));
      if (path.size() > nodes_.size()) throw Malformed(fmt::format("node {} is its own ancestor", *at));
      if (node.stack) {
        stack = *node.stack;
        break;
      }
      path.push_back(&node);
    }
    for (auto node = path.rbegin(); node != path.rend(); ++node)
      (*node)->stack = stack = (*node)->location == 0 ? stack : importer_.stack(stack, (*node)->location);
    return stack;
  }

  Importer& importer_;
  std::map<int64_t, Node> nodes_;
  std::vector<std::pair<int64_t, int64_t>> samples_;  // time and node
  int64_t now_ = 0;
};

}  // namespace

std::string write_cpuprofile(const Profile& profile, const WriteOptions& options) {
  const Event event = chosen_event(profile, options.selection);
  if (profile.unit(event) != Unit::microseconds)
    throw Error("a cpuprofile holds only time; write these figures as pprof or speedscope.").with_status(2);
  ShownTree tree(profile, options.detail_or_full(), one_frame_per_function(profile));
  const Steps steps = equal_steps(profile, options.selection, tree);
  std::vector<uint64_t> hits(tree.nodes().size());
  std::vector<std::vector<Index>> children(hits.size());
  for (const Index node : steps.nodes) ++hits[node];
  for (Index node = 1; node < hits.size(); ++node) children[tree.nodes()[node].caller].push_back(node + 1);

  Json json;
  Index id = 0;
  json.objects("nodes", tree.nodes(), [&](const Profile::Stack& node) {
    json.field("hitCount", hits[id]).values("children", children[id]).field("id", id + 1);
    json.object("callFrame", [&] {
      const Profile::Frame& frame = profile.frames[node.frame];
      json.field("functionName", id == 0 ? "(root)" : profile.functions[frame.function].name)
          .field("scriptId", std::to_string(frame.file));
      json.field("url", profile.files[frame.file])
          .field("lineNumber", int64_t{frame.line} - 1)
          .field("columnNumber", -1);
    });
    ++id;
  });
  json.field("startTime", profile.start).field("endTime", profile.start + steps.length * steps.nodes.size());
  json.values("samples", steps.nodes, [](Index node) { return node + 1; });
  json.values("timeDeltas", steps.nodes,
              [&](const Index& node) { return &node == steps.nodes.data() ? 0 : steps.length; });
  return json.finish();
}

void read_cpuprofile(Bytes text, Importer& importer) {
  rapidjson::Document document;
  if (document.Parse<rapidjson::kParseIterativeFlag>(text.data(), text.size()).HasParseError()) {
    const Bytes before = text.substr(0, document.GetErrorOffset());
    std::string cause = rapidjson::GetParseError_En(document.GetParseError());
    cause.pop_back();
    throw Malformed(fmt::format("at line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                                before.size() - before.rfind('\n'), cause));
  }
  CpuProfileReader(importer).read(Cursor(document, ""));
}

}  // namespace sonde
