#include "profile/comparison.h"

#include "binary/error.h"
#include "profile/sites.h"

namespace sonde {
namespace {

// Thousands of methods are compared at once, so the usual two would give false alarms every time.
constexpr double kStandardErrors = 4;

// The weight of one independent observation. A weight w then has a variance of about w times this.
double quantum(const Profile& profile, const Group& all) {
  const auto per = [&](uint64_t observations) {
    return static_cast<double>(all.weight) / static_cast<double>(std::max<uint64_t>(observations, 1));
  };
  if (!profile.heap_types.empty()) return 0;
  if (profile.unit(all.event) == Unit::count) return 1;
  if (profile.unit(all.event) == Unit::bytes) return profile.imported ? 512 << 10 : 100 << 10;
  return all.event == Event::wall && !profile.imported ? 10'000 : per(std::max(all.count, all.sample_count));
}

std::map<std::string, uint64_t> weights_by_name(const Profile& profile, const Group& all) {
  std::map<std::string, uint64_t> weights;
  if (!profile.heap_types.empty()) {
    for (const StackWeight& stack : all.stacks)
      weights[profile.function_of(profile.stacks[stack.stack].frame).name] += stack.weight;
  } else if (all.event == Event::cpu || profile.imported) {
    StackReader reader(profile, Detail::folded);
    for (const StackWeight& stack : all.stacks)
      weights[profile.function_of(reader.frames(stack).back()).name] += stack.weight;
  } else {
    for (const SiteCost& cost : site_costs(profile, all)) {
      const std::string& leaf = profile.functions[cost.site.leaf].name;
      weights[(leaf.empty() ? "" : leaf + " in ") + profile.function_of(cost.site.frame).name] += cost.weight;
    }
  }
  return weights;
}

}  // namespace

Comparison::Comparison(const Profile& before, const Profile& after, Selection selection, bool normalize) {
  selection.event = chosen_event(before, selection);
  sides = {Side{&before, select(before, selection).front()}, Side{&after, select(after, selection).front()}};
  unit = after.unit(*selection.event);
  if (before.unit(*selection.event) != unit && !normalize)
    throw Error("one profile counts samples and the other does not; compare their shares with --normalize.");
  if (before.heap_types.empty() != after.heap_types.empty())
    throw Error("only one of these is a heap snapshot; give two snapshots, or two recordings.");
  const auto totals =
      std::array{static_cast<double>(sides[0].all.weight), static_cast<double>(sides[1].all.weight)};
  if (normalize && totals[0] != 0) scale = totals[1] / totals[0];
  const auto quanta = std::array{quantum(before, sides[0].all) * scale, quantum(after, sides[1].all)};
  // Times add up to what the clocks show, and exceptions are all counted. Only their shares are sampled.
  const bool exact_total = !before.imported && !after.imported && unit != Unit::bytes;
  const auto change = [&](const std::string& name, double from, double to) {
    const auto variance = [&](double weight, double whole, double each) {
      return weight * each * (exact_total && whole != 0 ? std::max(1 - weight / whole, 0.0) : 1);
    };
    return Change{name, from * scale, to,
                  kStandardErrors * std::sqrt(variance(from * scale, totals[0] * scale, quanta[0]) +
                                              variance(to, totals[1], quanta[1]))};
  };
  total = change("total", totals[0], totals[1]);

  std::map<std::string, std::array<double, 2>> by_name;
  for (const size_t side : {0, 1}) {
    for (const auto& [name, weight] : weights_by_name(*sides[side].profile, sides[side].all))
      by_name[name][side] = static_cast<double>(weight);
  }
  for (const auto& [name, weights] : by_name) changes.push_back(change(name, weights[0], weights[1]));
  std::erase_if(changes, [](const Change& one) { return std::abs(one.growth()) < 0.5; });
  std::ranges::stable_sort(changes, std::greater(),
                           [](const Change& one) { return std::pair(one.real(), std::abs(one.growth())); });
}

}  // namespace sonde
