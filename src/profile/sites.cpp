#include "profile/sites.h"

#include <fmt/core.h>

namespace sonde {

using Index = Profile::Index;

Site SiteFinder::of(const StackWeight& stack) {
  std::span<const Index> frames = reader_.frames(stack);
  Site site;
  if (frames.size() > 1 && (is_wait(stack.category) || !weighs_time(event_))) {
    site.leaf = profile_.frames[frames.back()].function;
    frames = frames.first(frames.size() - 1);
  }
  auto own = std::find_if(frames.rbegin(), frames.rend(),
                          [&](Index frame) { return own_category(profile_, frame) == Category::user; });
  if (own == frames.rend()) own = frames.rbegin();
  const Profile::Frame& frame = profile_.frames[*own];
  site.frame = frames_.try_emplace({frame.function, frame.line}, *own).first->second;
  // Running code calls too many things for each to be a site.
  if (own != frames.rbegin() && site.leaf != 0) site.callee = profile_.frames[own[-1]].function;
  return site;
}

std::vector<SiteCost> site_costs(const Profile& profile, const Group& group) {
  SiteFinder finder(profile, group.event);
  std::map<Site, SiteCost> by_site;
  for (const StackWeight& stack : group.stacks) {
    const Site site = finder.of(stack);
    SiteCost& cost = by_site.try_emplace(site, SiteCost{.site = site, .heaviest = stack}).first->second;
    cost.weight += stack.weight;
    cost.count += stack.count;
    if (stack.weight > cost.heaviest.weight) cost.heaviest = stack;
  }
  std::vector<SiteCost> costs;
  costs.reserve(by_site.size());
  for (const auto& [site, cost] : by_site) costs.push_back(cost);
  std::ranges::stable_sort(costs, std::greater(), &SiteCost::weight);
  return costs;
}

std::string site_title(const Profile& profile, const Site& site) {
  const Profile::Frame& frame = profile.frames[site.frame];
  const std::string& path = profile.files[frame.file];
  std::string title = profile.functions[frame.function].name;
  if (frame.line != 0)
    title += fmt::format(" at {}:{}", path.substr(path.find_last_of("/\\") + 1), frame.line);
  if (site.callee == 0) return title;
  // The class and the method are enough to know a framework call by.
  std::string_view callee = profile.functions[site.callee].name;
  callee = callee.substr(0, callee.find('('));
  const size_t method =
      callee.rfind('.', callee.find('<') == std::string_view::npos ? callee.size() : callee.find('<'));
  const bool generic_class = callee.find(">.") != std::string_view::npos;
  const size_t type = generic_class || method == std::string_view::npos || method == 0
                          ? method
                          : callee.rfind('.', callee.find_last_not_of('.', method));
  return title + ", in " + std::string(callee.starts_with('[') ? callee : callee.substr(type + 1));
}

}  // namespace sonde
