#include "api/profile.h"

#include <bit>

#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "formats/formats.h"
#include "profile/load.h"
#include "profile/shown_tree.h"
#include "recording/api_failure.h"
#include "recording/codec.h"
#include "recording/file.h"
#include "symbols/symbolizer.h"

using namespace sonde;

namespace {

sonde_state state_of(const Profile& profile, const Profile::Sample& sample, Category category) {
  switch (category) {
    case Category::gc: return SONDE_STATE_GC;
    case Category::jit: return SONDE_STATE_JIT;
    case Category::native: return SONDE_STATE_NATIVE;
    case Category::user:
    case Category::framework:
      return is_interpreted(profile.frames[profile.stacks[sample.stack].frame].tier) ? SONDE_STATE_INTERPRETED
                                                                                     : SONDE_STATE_COMPILED;
    default: return SONDE_STATE_OTHER;
  }
}

}  // namespace

const std::string& sonde_profile::recording() {
  constexpr size_t kChunkSize = 1 << 20;
  if (!recording_.empty()) return recording_;
  std::string file = record::file_header();
  std::string chunk;
  SymbolCache symbols;
  Symbolizer symbolizer(symbols, FileSystem("/"), [&](const record::Record& record) {
    record::encode(record, chunk);
    if (chunk.size() > kChunkSize) record::append_stored_chunk(1, std::exchange(chunk, {}), file);
  });
  for (ByteReader in(records_); !in.done();) symbolizer.pass(record::decode(in).value());
  record::append_stored_chunk(1, chunk, file);
  records_ = std::string();
  return recording_ = std::move(file);
}

const Profile& sonde_profile::model() {
  return model_ ? *model_ : model_.emplace(load_profile_from_bytes(recording(), "the profile"));
}

Event sonde_profile::chosen(uint32_t event) {
  if (event == 0) return chosen_event(model(), {});
  if (!std::has_single_bit(event) || event > kAllEvents)
    throw api::Failure(SONDE_ERROR_BAD_ARGUMENT, "give one event, or 0 for the first.");
  const auto one = static_cast<Event>(std::countr_zero(event));
  if (!model().recorded(one))
    throw api::Failure(SONDE_ERROR_NOT_FOUND,
                       fmt::format("the profile has no {} events; ask for them at the start.",
                                   kEventNames[std::countr_zero(event)]));
  return one;
}

const sonde_tree& sonde_profile::tree(uint32_t event) {
  const std::lock_guard lock(mutex_);
  const Event one = chosen(event);
  if (const auto known = trees_.find(one); known != trees_.end()) return known->second.shown;
  const Profile& profile = model();
  ShownTree shown(profile, Detail::full, one_frame_per_function(profile));
  Tree tree;
  std::vector<std::pair<const Profile::Sample*, uint32_t>> samples;
  for_each_selected(profile, {.event = one}, [&](const Profile::Sample& sample, Category category) {
    samples.emplace_back(&sample, shown.node(sample.stack, category));
    tree.shown.state_weights[state_of(profile, sample, category)] += sample.weight;
  });
  std::ranges::stable_sort(samples, {}, [](const auto& entry) { return entry.first->time; });
  for (const auto& [caller, frame] : shown.nodes()) {
    tree.nodes.push_back(
        {caller, profile.frames[frame].line, frame == 0 ? "(root)" : profile.function_of(frame).name.c_str(),
         profile.module_of(frame).name.c_str(), profile.files[profile.frames[frame].file].c_str()});
  }
  uint64_t time = start_time_;
  for (const auto& [sample, node] : samples) {
    const uint64_t delta = std::clamp(sample->time, time, std::max(time, stop_time_)) - time;
    time += delta;
    tree.samples.push_back(node);
    tree.time_deltas.push_back(delta);
    tree.thread_ids.push_back(profile.threads[sample->thread].os_id);
    tree.weights.push_back(sample->weight);
    ++tree.nodes[node].hit_count;
    tree.nodes[node].total_weight = tree.nodes[node].self_weight += sample->weight;
  }
  for (size_t node = tree.nodes.size() - 1; node > 0; --node)
    tree.nodes[tree.nodes[node].parent].total_weight += tree.nodes[node].total_weight;
  for (const auto& [cause, count] : profile.losses) tree.shown.lost_samples += count;
  tree.shown.start_time = start_time_;
  tree.shown.stop_time = stop_time_;
  tree.shown.node_count = tree.nodes.size();
  tree.shown.nodes = tree.nodes.data();
  tree.shown.sample_count = samples.size();
  tree.shown.samples = tree.samples.data();
  tree.shown.time_deltas = tree.time_deltas.data();
  tree.shown.thread_ids = tree.thread_ids.data();
  tree.shown.weights = tree.weights.data();
  return (trees_[one] = std::move(tree)).shown;
}

std::string sonde_profile::written(const std::string& format, const std::string& path, uint32_t event) try {
  if (format.empty() ? folded(path).ends_with(".sonde") : folded(format) == "sonde") return recording();
  return find_format(format, path).write(model(), {.selection = {.event = chosen(event)}});
} catch (const Error& error) {
  throw api::Failure(SONDE_ERROR_BAD_ARGUMENT, error.what());
}

std::string_view sonde_profile::exported(const std::string& format, uint32_t event) {
  const std::lock_guard lock(mutex_);
  return exported_ = written(format, "", event);
}

void sonde_profile::save(const std::string& path, const std::string& format, uint32_t event) {
  const std::lock_guard lock(mutex_);
  if (!write_file(path, written(format, path, event)))
    throw api::Failure(SONDE_ERROR_FILE,
                       fmt::format("cannot write {}: {}; choose another place.", path, system_cause()));
}
