// V8's and Ark's cpuprofile, as one object or as trace events.

#include <fmt/core.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include <charconv>

#include "formats/ark.h"
#include "formats/formats.h"
#include "recording/script_name.h"

namespace sonde {
namespace {

using rapidjson::Value;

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
    // Early Ark quotes its line numbers.
    if (int64_t number = 0; value_->IsString() && path_.ends_with("lineNumber"))
      return std::from_chars(value_->GetString(),
                             value_->GetString() + std::min(value_->GetStringLength(), 15U), number),
             number;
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
  CpuProfileReader(Importer& importer, bool ark, const Cursor& owner)
      : importer_(importer),
        ark_(ark),
        thread_(owner.has("tid") ? importer.thread("", static_cast<uint32_t>(owner["tid"].integer())) : 0) {}

  void add_chunk(const Cursor& data) {
    if (!data.has("cpuProfile")) return;
    const Cursor part = data["cpuProfile"];
    if (part.has("nodes")) part["nodes"].each([&](const Cursor& node) { add_node(node); });
    if (part.has("samples")) add_samples(part["samples"], data["timeDeltas"]);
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

  void read(const Cursor& profile) {
    profile["nodes"].each([&](const Cursor& node) { add_node(node); });
    const int64_t start = profile["startTime"].integer();
    const int64_t length = profile["endTime"].integer() - start;
    if (profile.has("samples"))
      return add_samples(profile["samples"], profile["timeDeltas"]), write_samples(length);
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
    bool collects = false;
  };

  void describe(Node& node, const Cursor& frame) {
    std::string name = frame["functionName"].text();
    node.idle = name == "(idle)";
    const ark::State& state = ark_ ? ark::take_state(name) : ark::kOther;
    const bool only_collects = ark_ && (name == "garbage collector" || (name.empty() && &state == &ark::kGc));
    node.collects = only_collects || &state == &ark::kGc;
    if (name == "(root)" || only_collects) return;
    Importer::Frame described{
        .name = name.empty() ? "(anonymous)" : name, .tier = state.tier, .kind = state.kind};
    // Ark gives a native function its caller's place.
    if (state.module != nullptr) {
      described.module = state.module;
    } else if (frame.has("url")) {
      described.file = script_path(frame["url"].text());
      described.line =
          frame.has("lineNumber") ? std::clamp<int64_t>(frame["lineNumber"].integer() + 1, 0, UINT32_MAX) : 0;
      described.begins_there = true;
      described.module = frame.has("moduleName") ? frame["moduleName"].text() : "";
      if (described.module.empty() && (ark_ || described.line != 0))
        described.module = package_of(described.file);
    }
    node.location = importer_.location({described});
  }

  void add_node(const Cursor& entry) {
    const int64_t id = entry["id"].integer();
    const Cursor frame = entry["callFrame"];
    Node& node = nodes_[id];
    entry.require(!std::exchange(node.defined, true), "has the id of an earlier node");
    node.hits = entry.has("hitCount") ? std::max<int64_t>(entry["hitCount"].integer(), 0) : 0;
    describe(node, frame);
    if (entry.has("parent")) node.parent = entry["parent"].integer();
    if (entry.has("children"))
      entry["children"].each([&](const Cursor& child) { nodes_[child.integer()].parent = id; });
  }

  void add_samples(const Cursor& samples, const Cursor& deltas) {
    const size_t first = samples_.size();
    samples.each([&](const Cursor& sample) {
      sample.require(nodes_.contains(sample.integer()), "is no node's id");
      samples_.emplace_back(0, sample.integer());
    });
    size_t index = first;
    deltas.each([&](const Cursor& delta) {
      delta.require(index < samples_.size(), "has no sample");
      samples_[index++].first = now_ =
          std::clamp<int64_t>(now_ + delta.integer(), -(int64_t{1} << 60), int64_t{1} << 60);
    });
    deltas.require(index == samples_.size(), "is shorter than the samples");
  }

  void add(int64_t id, uint64_t time, uint64_t weight) {
    if (nodes_[id].idle || weight == 0) return;
    record::Sample sample{.time_delta = time, .thread = thread_, .stack = stack_of(id), .weight = weight};
    if (nodes_[id].collects)
      sample.stack = importer_.stack(sample.stack, importer_.location({{"[GC]"}})),
      sample.state = ThreadState::gc;
    importer_.add_sample(Event::cpu, sample);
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
  const bool ark_;
  const record::Id thread_;
  std::map<int64_t, Node> nodes_;
  std::vector<std::pair<int64_t, int64_t>> samples_;  // time and node
  int64_t now_ = 0;
};

// A Profile event begins each, and its ProfileChunk events bring the nodes and the samples.
void read_trace_events(const Cursor& events, Importer& importer) {
  std::map<std::string, CpuProfileReader> profiles;
  events.each([&](const Cursor& event) {
    if (!event.has("name") || event["name"].text() != "ProfileChunk" || !event.has("args")) return;
    const bool ark = event["cat"].text().find("ark.") != std::string::npos;
    const std::string key = fmt::format("{} {}", event["pid"].integer(), event["id"].text());
    profiles.try_emplace(key, importer, ark, event).first->second.add_chunk(event["args"]["data"]);
  });
  events.require(!profiles.empty(), "has no ProfileChunk event");
  for (auto& [key, profile] : profiles) profile.write_samples(0);
}

}  // namespace

void read_cpuprofile(Bytes text, Importer& importer) {
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag | rapidjson::kParseTrailingCommasFlag;
  rapidjson::Document document;
  if (const rapidjson::ParseResult result = document.Parse<kFlags>(text.data(), text.size());
      result.IsError()) {
    const bool from_ark =
        text.find("\"gcTime\"") != Bytes::npos || text.find("ark.cpu_profiler") != Bytes::npos;
    if (const std::string mended = from_ark ? ark::with_names_escaped(text) : "";
        document.Parse<kFlags>(mended.data(), mended.size()).HasParseError()) {
      const Bytes before = text.substr(0, result.Offset());
      std::string cause = rapidjson::GetParseError_En(result.Code());
      cause.pop_back();
      throw Malformed(fmt::format("at line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                                  before.size() - before.rfind('\n'), cause));
    }
  }
  const Cursor top(document, "");
  if (document.IsArray()) return read_trace_events(top, importer);
  CpuProfileReader(importer, top.has("gcTime"), top).read(top);
}

}  // namespace sonde
