#include "api/stream.h"

#include <atomic>

#include "profile/categories.h"
#include "profile/live_heap.h"
#include "recording/api_failure.h"
#include "recording/codec.h"

namespace sonde::api {
namespace {

constexpr size_t kSegmentWords = (256 << 10) / sizeof(uint64_t);
static_assert(sizeof(sonde_frame) == sizeof(uint64_t) && sizeof(sonde_sample) % sizeof(uint64_t) == 0);

template <class Table>
const auto& entry(const Table& table, size_t index, const char* what) {
  if (index == 0 || index >= table.size())
    throw Failure(SONDE_ERROR_NOT_FOUND,
                  std::string("no sample since the last start has that ") + what + ".");
  return table[index];
}

// All before the last dot that is outside brackets. A constructor's name has a dot of its own.
std::string_view containing_type(std::string_view name) {
  size_t end = 0;
  int depth = 0;
  for (size_t i = 1; i < name.size() && (name[i] != '(' || depth != 0); ++i) {
    depth += name[i] == '<' ? 1 : name[i] == '>' ? -1 : 0;
    if (depth == 0 && name[i] == '.' && name[i - 1] != '.') end = i;
  }
  return name.substr(0, end);
}

}  // namespace

Stream::Stream(size_t segment_count)
    : symbolizer_(symbols_, FileSystem("/"),
                  [this](const record::Record& record) { builder_.add(1, record); }),
      unmade_(segment_count) {
  builder_.begin_file(0);
}

sonde_frame Stream::frame_of(Profile::Index frame) {
  const Profile& profile = builder_.profile();
  const Profile::Frame& facts = profile.frames[frame];
  if (!is_managed(profile, frame))
    return {profile.function_of(frame).module != 0 ? SONDE_FRAME_NATIVE : SONDE_FRAME_OTHER, frame};
  return {facts.inlined                     ? SONDE_FRAME_INLINED
          : facts.tier == Tier::interpreted ? SONDE_FRAME_INTERPRETED
                                            : SONDE_FRAME_MANAGED,
          frame};
}

void Stream::write_sample(Event event, const Profile::Sample& sample) {
  constexpr size_t kHeadWords = sizeof(sonde_sample) / sizeof(uint64_t);
  const Profile& profile = builder_.profile();
  size_t frame_count = 0;
  for (Profile::Index at = sample.stack; at != 0 && kHeadWords + frame_count < kSegmentWords;
       at = profile.stacks[at].caller)
    ++frame_count;
  if (writing_ && writing_->words.size() + kHeadWords + frame_count > kSegmentWords) complete();
  if (!writing_ && free_.empty() && unmade_ != 0)
    --unmade_, free_.emplace_back().words.reserve(kSegmentWords);
  if (!writing_ && free_.empty()) return void(++dropped_);
  if (!writing_) writing_ = std::move(free_.back()), free_.pop_back();

  std::vector<uint64_t>& words = writing_->words;
  uint64_t* head = words.data() + words.size();
  words.resize(words.size() + kHeadWords + frame_count);
  auto* frames = reinterpret_cast<sonde_frame*>(head + kHeadWords);
  new (head) sonde_sample{static_cast<uint32_t>((kHeadWords + frame_count) * sizeof(uint64_t)),
                          bit(event),
                          sample.time,
                          sample.weight,
                          sample.thread,
                          sample.labels,
                          frame_count,
                          frames};
  Profile::Index at = sample.stack;
  for (size_t i = 0; i < frame_count; ++i, at = profile.stacks[at].caller)
    new (frames + i) sonde_frame(frame_of(profile.stacks[at].frame));
  ++writing_->sample_count;
}

void Stream::add(Bytes records) {
  const std::lock_guard lock(mutex_);
  builder_.extend_file(records.size());
  for (ByteReader in(records); !in.done();) symbolizer_.pass(record::decode(in).value());
  Profile& profile = builder_.profile();
  use_last_censuses(profile);
  for (size_t event = 0; event < kEventCount; ++event) {
    for (const Profile::Sample& sample : std::exchange(profile.samples_by_event[event], {}))
      write_sample(static_cast<Event>(event), sample);
  }
  profile.markers.clear();
  profile.censuses.clear();
  for (Profile::Counter& counter : profile.counters) counter.values.clear();
}

void Stream::complete() {
  if (writing_) completed_.push_back(*std::exchange(writing_, std::nullopt));
}

void Stream::complete_segment() {
  const std::lock_guard lock(mutex_);
  complete();
}

sonde_segment Stream::take_segment() {
  static std::atomic<uint64_t> last_id{0};
  const std::lock_guard lock(mutex_);
  sonde_segment taken{.lost_samples = dropped_};
  for (const auto& [cause, count] : builder_.profile().losses) taken.lost_samples += count;
  if (completed_.empty()) return taken;
  const Segment& segment = lent_[taken.id = ++last_id] = std::move(completed_.front());
  completed_.pop_front();
  taken.first = reinterpret_cast<const sonde_sample*>(segment.words.data());
  taken.sample_count = segment.sample_count;
  return taken;
}

bool Stream::hand_back(uint64_t id) {
  const std::lock_guard lock(mutex_);
  auto segment = lent_.extract(id);
  if (!segment) return false;
  segment.mapped().words.clear();
  free_.push_back({std::move(segment.mapped().words)});
  return true;
}

bool Stream::has_lent() const {
  const std::lock_guard lock(mutex_);
  return !lent_.empty();
}

void Stream::get_thread(uint32_t id, sonde_thread& thread, char* name, size_t* size) {
  const std::lock_guard lock(mutex_);
  const Profile::Thread& known = entry(builder_.profile().threads, id, "thread");
  const auto domain = static_cast<uint32_t>(std::ranges::find(domains_, known.domain) - domains_.begin());
  if (domain == domains_.size()) domains_.push_back(known.domain);
  thread = {known.runtime_id, known.os_id, domain};
  give_text(known.name, name, size);
}

void Stream::get_domain(uint32_t id, uint32_t& process_id, char* name, size_t* size) {
  const std::lock_guard lock(mutex_);
  const std::string& domain = entry(domains_, id, "AppDomain");
  process_id = builder_.profile().processes.back().facts.pid;
  give_text(domain, name, size);
}

void Stream::get_frame(sonde_frame frame, sonde_frame_part part, uint32_t* line, char* text, size_t* size) {
  const std::lock_guard lock(mutex_);
  const Profile& profile = builder_.profile();
  const Profile::Frame& known = entry(profile.frames, frame.code, "frame");
  if (frame_of(frame.code).kind != frame.kind)
    throw Failure(SONDE_ERROR_NOT_FOUND,
                  "that code is of another kind; pass the frame as the sample has it.");
  if (line != nullptr) *line = known.line;
  const std::string& name = profile.functions[known.function].name;
  switch (part) {
    case SONDE_PART_FUNCTION: return give_text(name, text, size);
    case SONDE_PART_TYPE:
      return give_text(is_managed(profile, frame.code) ? containing_type(name) : "", text, size);
    case SONDE_PART_ASSEMBLY: return give_text(profile.module_of(frame.code).name, text, size);
    case SONDE_PART_FILE: return give_text(profile.files[known.file], text, size);
    default: throw Failure(SONDE_ERROR_BAD_ARGUMENT, "the part is not one of sonde_frame_part.");
  }
}

void Stream::get_label(uint32_t labels, std::string_view key, char* value, size_t* size) {
  const std::lock_guard lock(mutex_);
  const auto& set = entry(builder_.profile().label_sets, labels, "label");
  const auto found = std::ranges::find(set, key, &record::Label::key);
  if (found == set.end()) throw Failure(SONDE_ERROR_NOT_FOUND, "the sample has no label with that key.");
  give_text(found->value, value, size);
}

}  // namespace sonde::api
