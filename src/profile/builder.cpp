#include "profile/builder.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <random>

#include "binary/byte_reader.h"
#include "binary/text.h"
#include "profile/live_heap.h"
#include "recording/script_name.h"

namespace sonde {
namespace {

// 2,048 frames with many inlined into each.
constexpr uint16_t kMaxDepth = 32768;
constexpr size_t kMaxLabelSets = 1 << 24;

template <class Map, class Key, class Table, class Entry>
Profile::Index intern(Map& indexes, const Key& key, Table& table, const Entry& entry) {
  const auto [found, added] = indexes.try_emplace(key, table.size());
  if (added) table.push_back(entry);
  return found->second;
}

template <class Map>
typename Map::mapped_type lookup(const Map& map, record::Id id) {
  const auto found = map.find(id);
  return found == map.end() ? typename Map::mapped_type{} : found->second;
}

// Unpredictable, so that a file cannot choose ids that all collide.
const uint64_t kHashSeed = std::random_device()();

}  // namespace

Profile::Index ProfileBuilder::DenseIds::find_sparse(record::Id id) const { return lookup(sparse_, id); }

void ProfileBuilder::DenseIds::set(record::Id id, Index index) {
  (id < dense_.size() ? dense_[id] : sparse_[id]) = index;
  for (auto next = sparse_.find(dense_.size()); next != sparse_.end(); next = sparse_.find(dense_.size())) {
    dense_.push_back(next->second);
    sparse_.erase(next);
  }
}

size_t ProfileBuilder::SeededHash::operator()(uint64_t key) const {
  return XXH3_64bits_withSeed(&key, sizeof key, kHashSeed);
}

void ProfileBuilder::begin_file(uint64_t size) {
  streams_.clear();
  stack_budget_ = profile_.stacks.size() + 1'000'000;
  extend_file(size);
}

void ProfileBuilder::extend_file(uint64_t size) {
  profile_.file_size += size;
  stack_budget_ += 8 * size;
}

void ProfileBuilder::add(uint32_t stream_number, const record::Record& record) {
  Stream& stream = streams_[stream_number];
  if (stream.process == 0) {
    stream.process = profile_.processes.size();
    if (const auto* process = std::get_if<record::Process>(&record);
        process != nullptr && process->stream_start != 0)
      stream.process = processes_by_start_.try_emplace({process->pid, process->stream_start}, stream.process)
                           .first->second;
    if (stream.process == profile_.processes.size())
      profile_.processes.emplace_back(), lasting_.emplace_back();
    stream.earlier = profile_.processes[stream.process].progress;
  }
  std::visit([&](const auto& message) { add(stream, message); }, record);
}

Profile::Index ProfileBuilder::thread(Stream& stream, record::Id id) {
  DenseIds& threads = lasting_[stream.process].threads;
  if (const Index known = threads.find(id)) return known;
  threads.set(id, profile_.threads.size());
  profile_.threads.push_back({.process = stream.process});
  return profile_.threads.size() - 1;
}

Profile::Index ProfileBuilder::function(const std::string& name, Index module) {
  const std::string text = printable(name);
  return intern(function_indexes_, text + " " + std::to_string(module), profile_.functions,
                Profile::Function{text, module});
}

Profile::Index ProfileBuilder::frame(const Profile::Frame& frame) {
  return intern(frame_indexes_, frame, profile_.frames, frame);
}

Profile::Index ProfileBuilder::stack(Index caller, Index frame) {
  if (depths_[caller] == kMaxDepth || profile_.stacks.size() > stack_budget_)
    throw Malformed("too many frames");
  const Index index =
      intern(stack_indexes_, uint64_t{caller} << 32 | frame, profile_.stacks, Profile::Stack{caller, frame});
  if (index == depths_.size()) depths_.push_back(depths_[caller] + 1);
  return index;
}

Profile::Index ProfileBuilder::label_set(std::vector<record::Label> labels) {
  if (labels.empty()) return 0;
  if (profile_.label_sets.size() == kMaxLabelSets) throw Malformed("too many labels");
  for (record::Label& label : labels) {
    if (label.key.empty()) throw Malformed("a label has no key");
    label = {printable(label.key), printable(label.value)};
  }
  profile_.label_sets.push_back(std::move(labels));
  return profile_.label_sets.size() - 1;
}

void ProfileBuilder::add(Stream& stream, const record::Process& process) {
  stream.start = process.start_time;
  record::Process& facts = profile_.processes[stream.process].facts;
  if (facts.stream_start != 0) return;
  facts = process;
  for (record::Label& label : facts.attributes) label = {printable(label.key), printable(label.value)};
  facts.name = printable(process.name);
  facts.runtime = printable(process.runtime);
}

void ProfileBuilder::add(Stream& stream, const record::Thread& thread) {
  const Index index = this->thread(stream, thread.id);
  Profile::Thread& entry = profile_.threads[index];
  entry.os_id = thread.os_id;
  entry.runtime_id = thread.runtime_id;
  entry.name = printable(thread.name);
  entry.domain = printable(thread.domain);
  if (thread.start != 0) entry.start = time(stream, thread.start);
  entry.end = thread.end == 0 ? 0 : time(stream, thread.end);
}

void ProfileBuilder::add(Stream& stream, const record::Module& module) {
  const Profile::Module entry{printable(module.name), module.kind};
  stream.modules[module.id] =
      intern(module_indexes_, std::pair(entry.name, entry.kind), profile_.modules, entry);
}

void ProfileBuilder::add(Stream& stream, const record::Function& function) {
  const Index file = lookup(stream.files, function.file);
  const Index index = this->function(function.name + script_suffix(profile_.files[file], function.line),
                                     lookup(stream.modules, function.module));
  if (file != 0) profile_.functions[index].file = file, profile_.functions[index].line = function.line;
  stream.functions[function.id] = {index, function.state_machine};
}

void ProfileBuilder::add(Stream& stream, const record::SourceFile& file) {
  const std::string path = printable(file.path);
  stream.files[file.id] = intern(file_indexes_, path, profile_.files, path);
}

void ProfileBuilder::add(Stream& stream, const record::Location& location) {
  if (location.frames.size() > record::kMaxFramesPerLocation) throw Malformed("too many inlined frames");
  std::vector<Index> frames;
  for (const record::Frame& source : location.frames) {
    const FunctionRef function = lookup(stream.functions, source.function);
    frames.push_back(frame({function.function, lookup(stream.files, source.file), source.line, location.tier,
                            !frames.empty(), function.state_machine}));
  }
  if (const Index module = lookup(stream.modules, location.module); frames.empty() && module != 0) {
    const std::string& name = profile_.modules[module].name;
    frames.push_back(frame({function(name.starts_with('[') ? name : "[" + name + "]", module)}));
  }
  stream.locations[location.id] = std::move(frames);
}

void ProfileBuilder::add(Stream& stream, const record::Stacks& stacks) {
  record::Id id = stacks.first_id;
  for (const record::StackNode& node : stacks.nodes) {
    Index at = node.parent_distance == 0 ? 0 : stream.stacks.find(id - node.parent_distance);
    if (node.parent_distance != 0 && at == 0) at = stack(0, Profile::kTruncated);
    const auto location = stream.locations.find(node.location);
    if (location == stream.locations.end() || location->second.empty()) {
      at = stack(at, Profile::kUnknown);
    } else {
      for (const Index frame : location->second) at = stack(at, frame);
    }
    stream.stacks.set(id++, at);
  }
}

Profile::Sample ProfileBuilder::sample(Stream& stream, Profile::Time time, const record::Sample& sample) {
  if (sample.stack == 0) throw Malformed("a sample has no stack");
  const Index known = stream.stacks.find(sample.stack);
  profile_.end = std::max(profile_.end, time);
  return {.time = time,
          .weight = sample.weight,
          .thread = thread(stream, sample.thread),
          .stack = known != 0 ? known : stack(0, Profile::kTruncated),
          .count = static_cast<uint32_t>(std::min<uint64_t>(sample.count, UINT32_MAX)),
          .labels = sample.labels != 0 ? lookup(stream.label_sets, sample.labels) : 0,
          .state = sample.state};
}

void ProfileBuilder::add(Stream& stream, const record::Samples& samples) {
  if (static_cast<size_t>(samples.event) >= kEventCount) throw Malformed("unknown event");
  auto& all = profile_.samples_by_event[static_cast<size_t>(samples.event)];
  Profile::Time at = time(stream, samples.time);
  for (const record::Sample& one : samples.samples) all.push_back(sample(stream, at += one.time_delta, one));
}

void ProfileBuilder::add(Stream& stream, const record::Census& census) {
  Profile::Census entry{stream.process, time(stream, census.time), census.full, {}};
  for (const record::LiveSite& site : census.sites) {
    const record::Sample one{.thread = site.thread,
                             .stack = site.stack,
                             .weight = site.bytes,
                             .labels = site.labels,
                             .count = site.objects};
    entry.sites.push_back({sample(stream, entry.time, one), site.error, site.age});
  }
  profile_.censuses.push_back(std::move(entry));
}

void ProfileBuilder::add(Stream& /*stream*/, const record::HeapType& type) {
  profile_.heap_types.push_back({printable(type.name), type.count, type.shallow, type.retained});
}

Profile ProfileBuilder::finish() {
  profile_.start = profile_.imported ? 0 : profile_.end;
  for (const auto& [facts, progress] : std::span(profile_.processes).subspan(1)) {
    if (facts.start_time != 0)
      profile_.start = std::min(profile_.start == 0 ? UINT64_MAX : profile_.start, facts.start_time);
    profile_.end = std::max(profile_.end, facts.start_time + progress.time);
  }
  profile_.origin = profile_.start;
  profile_.end = std::max(profile_.end, profile_.start);
  std::ranges::stable_sort(profile_.censuses, {}, &Profile::Census::time);
  use_last_censuses(profile_);
  return std::move(profile_);
}

void ProfileBuilder::add(Stream& stream, const record::LabelSet& set) {
  stream.label_sets[set.id] = label_set(set.labels);
}

void ProfileBuilder::add(Stream& stream, const record::Marker& marker) {
  if (marker.name.empty()) throw Malformed("a marker has no name");
  profile_.markers.push_back({printable(marker.name), thread(stream, marker.thread),
                              time(stream, marker.start), marker.duration, label_set(marker.details)});
}

void ProfileBuilder::add(Stream& stream, const record::Counter& counter) {
  record::Counter facts = counter;
  for (std::string* text : {&facts.name, &facts.unit, &facts.section, &facts.tags}) *text = printable(*text);
  intern(lasting_[stream.process].counters, counter.id, profile_.counters,
         Profile::Counter{stream.process, std::move(facts)});
}

void ProfileBuilder::add(Stream& stream, const record::CounterValue& value) {
  Profile::Counter& counter = profile_.counters[lookup(lasting_[stream.process].counters, value.counter)];
  const bool is_text = counter.facts.type == CounterType::string;
  if (is_text && (counter.texts.empty() || counter.texts.back() != value.text))
    counter.texts.push_back(printable(value.text));
  counter.values.emplace_back(time(stream, value.time),
                              is_text ? static_cast<double>(counter.texts.size() - 1) : value.value);
}

void ProfileBuilder::add(Stream& /*stream*/, const record::Loss& loss) {
  profile_.losses[loss.cause] += loss.count;
}

void ProfileBuilder::add(Stream& /*stream*/, const record::Notice& notice) {
  profile_.notices.insert(printable(notice.text));
}

void ProfileBuilder::add(Stream& stream, const record::Progress& progress) {
  Profile::Process& process = profile_.processes[stream.process];
  const record::Progress& earlier = stream.earlier;
  const Profile::Time start = process.facts.start_time;
  process.progress = {std::max(earlier.time, std::max(time(stream, progress.time), start) - start),
                      earlier.process_cpu + progress.process_cpu,
                      earlier.agent_cpu + progress.agent_cpu,
                      earlier.handler_calls + progress.handler_calls,
                      earlier.handler_nanoseconds + progress.handler_nanoseconds,
                      progress.finished};
}

}  // namespace sonde
