#pragma once

#include <span>

#include "profile/selection.h"

namespace sonde {

// The usual names of each event's count and weight, in pprof and OTLP.
constexpr std::pair<std::string_view, std::string_view> kTypeNames[kEventCount] = {
    {"samples", "cpu"},
    {"samples", "wall"},
    {"alloc_objects", "alloc_space"},
    {"inuse_objects", "inuse_space"},
    {"survived_objects", "survived_space"},
    {"contentions", "delay"},
    {"samples", "exceptions"}};

// Both formats count time in nanoseconds.
struct WeightType {
  WeightType(const Profile& profile, Event event, uint32_t rate)
      : name(kTypeNames[static_cast<size_t>(event)].second),
        scale(profile.unit(event) == Unit::microseconds ? 1000 : 1),
        unit(scale != 1 ? "nanoseconds" : kUnitNames[static_cast<size_t>(profile.unit(event))]),
        period(event == Event::cpu && rate != 0 ? 1'000'000'000 / rate : 1) {}

  std::string_view name;
  uint64_t scale;
  std::string_view unit;
  int64_t period;
};

struct KeyedSample {
  std::pair<uint64_t, uint64_t> key;
  const Profile::Sample* sample;
};

// Calls `visit` with each run of the selection's samples that share a key, in the keys' order.
template <class Key, class Visit>
void for_each_series(const Profile& profile, const Selection& selection, Key key_of, Visit visit) {
  std::vector<KeyedSample> all;
  all.reserve(profile.samples(chosen_event(profile, selection)).size());
  for_each_selected(profile, selection, [&](const Profile::Sample& sample, Category category) {
    all.push_back({key_of(sample, category), &sample});
  });
  std::ranges::stable_sort(all, {}, &KeyedSample::key);
  for (auto first = all.begin(), end = first; first != all.end(); first = end) {
    while (end != all.end() && end->key == first->key) ++end;
    visit(std::span<const KeyedSample>(first, end));
  }
}

// A frame with those that are inlined into it. As a string it has a hash, and is seldom allocated.
using LocationFrames = std::u32string;

// Calls `visit` with each location, root first.
template <class Visit>
void for_each_location(const Profile& profile, std::span<const Profile::Index> frames, Visit visit) {
  for (size_t first = 0, end = 1; first < frames.size(); first = end++) {
    while (end < frames.size() && profile.frames[frames[end]].inlined) ++end;
    visit(LocationFrames(frames.begin() + first, frames.begin() + end));
  }
}

// As Pyroscope and Prometheus need a label's name.
inline std::string plain_label_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name.empty() || name[0] <= '9' || name.starts_with("__") ? "x" + name : name;
}

// The attribute that `sonde record --service` sets, or else the program's name.
inline const std::string& service_of(const record::Process& process) {
  const auto named = std::ranges::find(process.attributes, record::kServiceAttribute, &record::Label::key);
  return named != process.attributes.end() ? named->value : process.name;
}

}  // namespace sonde
