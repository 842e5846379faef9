#include "runtimes/v8/heap_sampler.h"

#include <cmath>
#include <utility>

#include "agent/session_clock.h"

namespace sonde::v8 {
namespace {

constexpr double kMeanGap = 256 * 1024;
constexpr int kMaxDepth = 256;
// Reading the sampler takes time in proportion to what it holds. Each kind of reading gets this share.
constexpr uint64_t kPatience = 100;

}  // namespace

Harvest::Path Harvest::path_to(uint32_t frame) const {
  Path path;
  for (; frame != kRoot; frame = frames[frame].caller) path.push_back(frames[frame].function);
  return path;
}

uint32_t Harvest::add(const Path& path) {
  uint32_t frame = kRoot;
  for (auto function = path.rbegin(); function != path.rend(); ++function)
    frames.push_back({std::exchange(frame, frames.size()), *function});
  return frame;
}

bool HeapSampler::start() {
  constexpr int kKeepCollected = 2 | 4;
  counted_ = 0;
  births_.clear(), newest_.clear(), short_lived_.clear();
  return api.start_heap_sampling(api.heap_profiler(isolate_), kMeanGap, kMaxDepth,
                                 keeps_the_dead() ? kKeepCollected : 0);
}

bool HeapSampler::sample(uint32_t events) {
  if (events == events_) return true;
  if (std::exchange(events_, events) != 0) api.stop_heap_sampling(api.heap_profiler(isolate_));
  functions_.clear();
  if (events == 0 || start()) return true;
  events_ = 0;
  return false;
}

std::shared_ptr<const CodeName> HeapSampler::function_of(const AllocationProfile::Node& node) {
  constexpr size_t kMaxFunctions = 20'000;
  if (functions_.size() > kMaxFunctions) functions_.clear();
  auto& known = functions_[{node.script_id, node.position}];
  if (known && node.script_id != 0) return known;
  CodeName name("");
  name.name = api.text(addon_, node.name);
  name.url = api.text(addon_, node.script_name);
  if (name.url.empty() && node.script_id != 0) name.url = "eval";
  if (name.url.empty() && name.name.empty()) name.name = "[native code]";
  name.line = std::max(node.line, 1);
  name.column = std::max(node.column, 1);
  return known = std::make_shared<CodeName>(std::move(name));
}

// Returns the frame of each node.
NumberMap<uint32_t> HeapSampler::read_frames(AllocationProfile& profile, Harvest& harvest) {
  using Node = AllocationProfile::Node;
  NumberMap<uint32_t> frame_of;
  std::vector<std::tuple<const Node*, uint32_t, int>> pending;
  for (const Node* child : profile.root()->children.items()) pending.emplace_back(child, Harvest::kRoot, 1);
  while (!pending.empty()) {
    const auto [node, caller, depth] = pending.back();
    pending.pop_back();
    const uint32_t frame = frame_of[node->id] = harvest.frames.size();
    harvest.frames.push_back({caller, function_of(*node)});
    for (const Node* child : node->children.items()) pending.emplace_back(child, frame, depth + 1);
    if (depth < kMaxDepth) continue;
    // V8 keeps a deep stack's innermost frames.
    Harvest::Path path = harvest.path_to(frame);
    path.emplace_back();
    frame_of[node->id] = harvest.add(path);
  }
  return frame_of;
}

// Samples are numbered in order, so it is known how many came and went unseen. Their bytes go to the stacks
// of the objects that were newest at one count, and gone by the next.
void HeapSampler::count_allocations(std::span<const Seen> samples, Harvest& harvest) {
  constexpr size_t kMaxRemembered = 256;
  const std::span fresh(std::ranges::upper_bound(samples, counted_, {}, &Seen::id), samples.end());
  if (fresh.empty()) return;
  for (const Seen& sample : fresh) harvest.allocated.push_back(sample.object);
  const uint64_t unseen = fresh.back().id - std::exchange(counted_, fresh.back().id) - fresh.size();
  if (keeps_the_dead()) return;
  std::erase_if(newest_,
                [&](const Seen& one) { return std::ranges::binary_search(samples, one.id, {}, &Seen::id); });
  if (!newest_.empty()) short_lived_ = std::exchange(newest_, {});
  for (auto one = fresh.rbegin();
       one != fresh.rend() && newest_.size() < kMaxRemembered && one->id + newest_.size() == counted_; ++one)
    newest_.push_back({*one, harvest.path_to(one->object.frame)});
  if (unseen == 0) return;
  const std::vector<Remembered>& models = short_lived_.empty() ? newest_ : short_lived_;
  for (const Remembered& model : models) {
    Harvest::Object& object = harvest.allocated.emplace_back(model.object);
    object.frame = harvest.add(model.path);
    object.bytes *= static_cast<double>(unseen) / static_cast<double>(models.size());
  }
}

void HeapSampler::read(AllocationProfile& profile, Harvest& harvest, bool allocations) {
  constexpr size_t kMaxBirths = 4096;
  if (profile.samples().items().empty()) return;
  const NumberMap<uint32_t> frame_of = read_frames(profile, harvest);
  const uint64_t last_id = std::ranges::max(profile.samples().items(), {}, &AllocationProfile::Sample::id).id;
  if (births_.size() > kMaxBirths) std::erase_if(births_, [odd = false](auto) mutable { return odd = !odd; });
  if (births_.empty() || births_.back().first < last_id) births_.emplace_back(last_id, harvest.time);
  std::vector<Seen> samples;
  for (const AllocationProfile::Sample& sample : profile.samples().items()) {
    const auto size = static_cast<double>(sample.size);
    const auto frame = frame_of.find(sample.node);
    samples.push_back(
        {sample.id,
         {frame != frame_of.end() ? frame->second : Harvest::kRoot, size / -std::expm1(-size / kMeanGap),
          size, std::ranges::lower_bound(births_, std::pair(sample.id, uint64_t{0}))->second}});
    if (harvest.alive) harvest.alive->push_back(samples.back().object);
  }
  std::ranges::sort(samples, {}, &Seen::id);
  if (allocations) count_allocations(samples, harvest);
}

std::optional<Harvest> HeapSampler::harvest(Moment moment) {
  if (events_ == 0 || harvesting_) return std::nullopt;
  Harvest harvest{.time = monotonic_now()};
  const bool counting = (events_ & bit(Event::alloc)) != 0;
  bool allocations = counting && moment == Moment::last;
  uint64_t* next = &next_allocations_;
  if (moment == Moment::after_full_collection || moment == Moment::after_young_collection) {
    harvest.full = moment == Moment::after_full_collection;
    full_census_owed_ |= harvest.full;
    next = harvest.full ? &next_full_census_ : &next_census_;
    if (keeps_the_dead()) return std::nullopt;
    if (harvest.time >= *next || (full_census_owed_ && harvest.time >= next_full_census_))
      harvest.alive.emplace();
  } else if (moment == (keeps_the_dead() ? Moment::any : Moment::before_collection)) {
    allocations = counting && (keeps_the_dead() || harvest.time >= *next);
  }
  if (!allocations && !harvest.alive) return std::nullopt;

  // Reading allocates, and so may start a collection.
  struct Busy {
    bool& flag;
    ~Busy() { flag = false; }
  } const busy{harvesting_ = true};
  const uint64_t cpu = sampling::read_clock(CLOCK_THREAD_CPUTIME_ID);
  {
    const HandleScope scope(addon_);
    const std::unique_ptr<AllocationProfile> profile(api.allocation_profile(api.heap_profiler(isolate_)));
    if (!profile) return events_ = 0, std::nullopt;  // the inspector has stopped it
    read(*profile, harvest, allocations);
  }
  if (keeps_the_dead() && counted_ != 0) api.stop_heap_sampling(api.heap_profiler(isolate_)), start();
  const uint64_t wait = kPatience * (sampling::read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu);
  if (harvest.alive) full_census_owed_ = false;
  *next = harvest.time + (next == &next_census_ ? std::max(wait, kSecond) : wait);
  return harvest;
}

}  // namespace sonde::v8
