#include <fmt/core.h>

#include "cli/verbs.h"
#include "profile/load.h"
#include "terminal/report_writer.h"
#include "terminal/summary.h"
#include "terminal/units.h"

namespace sonde::cli {
namespace {

constexpr size_t kMaxMatches = 5;

// `wanted` holds the functions that --callers or --source named.
std::string body(const ReportWriter& writer, const Group& group, const ReportOptions& options,
                 const std::vector<Cost>& wanted) {
  const Profile& profile = writer.profile;
  const Detail detail = options.full ? Detail::full : Detail::folded;
  if (options.tree) return writer.tree(CallTree::top_down(profile, group, detail));
  if (options.lines) return writer.lines(costs(profile, group, detail, CostOf::lines));
  if (wanted.empty()) return writer.methods(costs(profile, group, detail, CostOf::functions));
  std::string text;
  for (const Cost& function : std::span(wanted).first(std::min(wanted.size(), kMaxMatches))) {
    if (!text.empty()) text += "\n";
    text += options.callers.empty()
                ? writer.source(function, costs(profile, group, detail, CostOf::lines), options.source_root)
                : writer.tree(
                      CallTree::callers_of(profile.frames[function.frame].function, profile, group, detail));
  }
  if (wanted.size() > kMaxMatches)
    text += fmt::format("\n{} more match; give more of the name.\n", wanted.size() - kMaxMatches);
  return text;
}

}  // namespace

std::string report_text(const Profile& profile, const ReportOptions& options) {
  const std::vector<Group> groups = select(profile, options.selection);
  Group all;
  for (const Group& group : groups) {
    all.weight += group.weight;
    all.stacks.insert(all.stacks.end(), group.stacks.begin(), group.stacks.end());
  }
  std::vector<Cost> wanted;
  if (const std::string name = options.callers + options.source; !name.empty()) {
    wanted = find_functions(
        profile, costs(profile, all, options.full ? Detail::full : Detail::folded, CostOf::functions), name);
  }
  const ReportWriter writer{profile, all.weight, options.limit};
  std::string text = summary(profile, groups) + caveats(profile);
  const size_t shown =
      options.limit == 0 ? groups.size() : std::min(groups.size(), std::max<size_t>(options.limit, 30));
  for (const Group& group : std::span(groups).first(shown)) {
    text += "\n";
    if (!group.name.empty()) {
      text += fmt::format("{}: {}, {}\n", group.name, format_share(group.weight, all.weight),
                          format_time(group.weight));
    }
    text += body(writer, group, options, wanted);
  }
  if (shown < groups.size())
    text += fmt::format("\nand {} lighter groups; --limit 0 shows all\n", groups.size() - shown);
  return text;
}

int report(const ReportOptions& options) {
  print(report_text(load_profile(options.recording), options));
  return 0;
}

}  // namespace sonde::cli
