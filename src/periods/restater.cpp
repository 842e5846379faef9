#include "periods/restater.h"

#include <utility>

#include "recording/codec.h"

namespace sonde {

bool Restater::add(const record::Record& record) {
  constexpr size_t kMaxSlice = 200'000;
  slice_.push_back(record);
  return std::holds_alternative<record::Progress>(record) || slice_.size() == kMaxSlice;
}

void Restater::write_slice() {
  for (record::Record& record : std::exchange(slice_, {})) {
    if (!stated_.begun && !std::holds_alternative<record::Process>(record)) begin_file();
    std::visit([this](auto& message) { take(std::move(message)); }, record);
  }
}

void Restater::begin_file() {
  stated_.begun = true;
  record::Process process = process_;
  process.stream_start = process_.start_time;
  process.start_time += before_file_.time;
  process.needs_symbols = needs_symbols_;
  process.attributes = attributes_;
  write_(process);
  for (const auto& [id, thread] : std::exchange(threads_, {})) take(thread);
  for (const std::string& text : notices_) write_(record::Notice{text});
}

void Restater::end_file() {
  if (stated_.begun) write_progress(true);
  before_file_ = progress_;
  stated_ = {};
}

// Time 0 marks what came before the sampling began.
record::Time Restater::in_file(record::Time time) const {
  return before_file_.time == 0 ? time : std::max(time, before_file_.time + 1) - before_file_.time;
}

void Restater::take(record::Thread thread) {
  thread.end == 0 ? void(threads_[thread.id] = thread) : void(threads_.erase(thread.id));
  thread.start = thread.start > before_file_.time ? in_file(thread.start) : 0;
  if (thread.end != 0) thread.end = in_file(thread.end);
  write_(thread);
}

void Restater::take(const record::Stacks& stacks) {
  Id id = stacks.first_id;
  for (const record::StackNode& node : stacks.nodes) {
    nodes_[id] = {node.parent_distance == 0 || node.parent_distance >= id ? 0 : id - node.parent_distance,
                  node.location};
    ++id;
  }
}

void Restater::take(const record::Retain& retain) {
  retained_.insert(retained_.end(), retain.stacks.begin(), retain.stacks.end());
  if (retain.more) return;
  NumberMap<Node> nodes;
  NumberMap<record::Location> locations;
  for (Id id : std::exchange(retained_, {})) {
    for (auto node = nodes_.find(id); node != nodes_.end() && nodes.insert(*node).second;
         node = nodes_.find(node->second.caller)) {
      if (const auto location = locations_.find(node->second.location);
          retain.locations && location != locations_.end())
        locations.insert(*location);
    }
  }
  nodes_ = std::move(nodes);
  if (retain.locations) locations_ = std::move(locations), forget_unused_definitions();
  label_sets_.clear();
  stated_.stacks.clear();
  stated_.label_sets.clear();
}

void Restater::forget_unused_definitions() {
  auto old = std::exchange(definitions_, {});
  const auto keep = [&](Key key) { return definitions_.insert(old.extract(key)).position; };
  for (const auto& [id, location] : locations_) {
    keep(key_of<record::Module>(location.module));
    for (const record::Frame& frame : location.frames) {
      keep(key_of<record::SourceFile>(frame.file));
      const auto kept = keep(key_of<record::Function>(frame.function));
      if (kept == definitions_.end()) continue;
      const auto& function = std::get<record::Function>(kept->second);
      keep(key_of<record::Module>(function.module)), keep(key_of<record::SourceFile>(function.file));
    }
  }
  std::erase_if(old,
                [](const auto& entry) { return !std::holds_alternative<record::Counter>(entry.second); });
  definitions_.merge(old);
}

template <class Definition>
void Restater::state(Id id) {
  const Key key = key_of<Definition>(id);
  if (id == 0 || !stated_.definitions.insert(key).second) return;
  const auto found = definitions_.find(key);
  if (found == definitions_.end()) return;
  if (const auto* function = std::get_if<record::Function>(&found->second))
    state<record::Module>(function->module), state<record::SourceFile>(function->file);
  write_(found->second);
}

record::Id Restater::state_location(Id id) {
  if (const auto known = stated_.locations.find(id); known != stated_.locations.end()) return known->second;
  const auto found = locations_.find(id);
  if (found == locations_.end()) return 0;
  record::Location location = found->second;
  location.id = 0;
  // Once they have their names and lines, most addresses read the same as others.
  if (!needs_symbols_) location.address = 0;
  for (record::Frame& frame : location.frames) {
    if (!needs_symbols_) frame.il_offset_plus_one = 0;
    state<record::Function>(frame.function), state<record::SourceFile>(frame.file);
  }
  state<record::Module>(location.module);
  std::string contents;
  record::encode(location, contents);
  const auto [distinct, added] =
      stated_.distinct_locations.try_emplace(std::move(contents), stated_.distinct_locations.size() + 1);
  location.id = distinct->second;
  if (added) write_(location);
  return stated_.locations[id] = location.id;
}

record::Id Restater::state_stack(Id id) {
  std::vector<std::pair<Id, Id>> path;  // stacks and their locations
  Id stack = 0;
  for (Id at = id; at != 0;) {
    if (const auto known = stated_.stacks.find(at); known != stated_.stacks.end()) {
      stack = known->second;
      break;
    }
    const auto found = nodes_.find(at);
    const Node node = found != nodes_.end() ? found->second : Node();
    path.emplace_back(std::exchange(at, node.caller), node.location);
  }
  for (; !path.empty(); path.pop_back()) {
    const Id location = state_location(path.back().second);
    const auto [node, added] =
        stated_.nodes.try_emplace(uint64_t{stack} << 32 | location, stated_.nodes.size() + 1);
    if (added) stated_.new_stacks.nodes.push_back({stack == 0 ? 0 : node->second - stack, location});
    stack = stated_.stacks[path.back().first] = node->second;
    if (stated_.new_stacks.nodes.size() == record::kMaxListLength) write_stacks();
  }
  return stack;
}

void Restater::write_stacks() {
  if (!stated_.new_stacks.nodes.empty())
    write_(std::exchange(stated_.new_stacks, {.first_id = static_cast<Id>(stated_.nodes.size() + 1)}));
}

record::Id Restater::state_labels(Id id) {
  const auto found = id != 0 ? label_sets_.find(id) : label_sets_.end();
  if (found == label_sets_.end()) return 0;
  Id& stated = stated_.label_sets[id];
  if (stated == 0) write_(record::LabelSet{stated = ++stated_.label_set_count, found->second.labels});
  return stated;
}

template <class List, class Item>
void Restater::take_list(List& list, std::vector<Item>& items) {
  list.time = in_file(list.time);
  for (Item& item : items) item.stack = state_stack(item.stack), item.labels = state_labels(item.labels);
  write_stacks();
  write_(std::move(list));
}

void Restater::take(record::Samples samples) { take_list(samples, samples.samples); }
void Restater::take(record::Census census) { take_list(census, census.sites); }

void Restater::take(record::Marker marker) {
  marker.start = in_file(marker.start);
  write_(std::move(marker));
}

void Restater::take(record::CounterValue value) {
  state<record::Counter>(value.counter);
  value.time = in_file(value.time);
  write_(std::move(value));
}

void Restater::take(const record::Notice& notice) {
  constexpr size_t kMaxNotices = 100;
  if (notices_.size() < kMaxNotices) notices_.insert(notice.text);
  write_(notice);
}

void Restater::take(const record::Progress& progress) {
  progress_ = progress;
  write_progress(progress.finished);
}

void Restater::write_progress(bool finished) {
  const auto since = [&](uint64_t record::Progress::*total) {
    return progress_.*total - std::min(progress_.*total, before_file_.*total);
  };
  using Totals = record::Progress;
  write_(Totals{since(&Totals::time), since(&Totals::process_cpu), since(&Totals::agent_cpu),
                since(&Totals::handler_calls), since(&Totals::handler_nanoseconds), finished});
}

}  // namespace sonde
