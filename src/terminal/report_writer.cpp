#include "terminal/report_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "binary/text.h"
#include "profile/sources.h"
#include "terminal/units.h"

namespace sonde {
namespace {

std::string title(const Profile& profile, const Cost& cost) {
  return profile.function_of(cost.frame).name + (cost.always_inlined ? "  [inlined]" : "");
}

template <class Label>
std::string cost_rows(const ReportWriter& writer, const std::vector<Cost>& costs, std::string_view heading,
                      Label label) {
  std::string text =
      fmt::format("{:>7} {:>9} {:>7}  {}\n", "self", weight_name(writer.unit), "total", heading);
  const size_t shown = writer.limit == 0 ? costs.size() : std::min(writer.limit, costs.size());
  for (const Cost& cost : std::span(costs).first(shown)) {
    text += fmt::format("{:>7} {:>9} {:>7}  {}\n", format_share(cost.self, writer.whole),
                        format_weight(writer.unit, cost.self), format_share(cost.total, writer.whole),
                        label(cost));
  }
  if (shown < costs.size()) text += fmt::format("{:>25}  and {} more\n", "", costs.size() - shown);
  return text;
}

}  // namespace

std::string ReportWriter::methods(const std::vector<Cost>& costs) const {
  return cost_rows(*this, costs, "method", [&](const Cost& cost) { return title(profile, cost); });
}

std::string ReportWriter::lines(const std::vector<Cost>& costs) const {
  if (costs.empty())
    return "No frame has a source line. Record with the program's .pdb files beside its assemblies.\n";
  return cost_rows(*this, costs, "line", [&](const Cost& cost) {
    const Profile::Frame& frame = profile.frames[cost.frame];
    const std::string& path = profile.files[frame.file];
    return fmt::format("{}:{}  {}", path.substr(path.find_last_of("/\\") + 1), frame.line,
                       title(profile, cost));
  });
}

std::string ReportWriter::tree(const CallTree& tree) const {
  constexpr size_t kMaxIndent = 60;
  const auto [rows, hidden] = tree.list(limit);
  std::string text = fmt::format("{:>7} {:>9} {:>7}  method\n", "total", weight_name(unit), "self");
  for (const auto& [cost, depth] : rows) {
    text += fmt::format("{:>7} {:>9} {:>7}  {:{}}{}{}\n", format_share(cost.total, whole),
                        format_weight(unit, cost.total), cost.self == 0 ? "" : format_share(cost.self, whole),
                        "", std::min(depth - 1, kMaxIndent),
                        depth > kMaxIndent ? fmt::format("{}: ", depth) : "", title(profile, cost));
  }
  if (hidden != 0) text += fmt::format("{:>25}  and {} lighter branches; --limit 0 shows all\n", "", hidden);
  return text;
}

std::string ReportWriter::source(const Cost& function, const std::vector<Cost>& lines,
                                 const std::string& source_root) const {
  constexpr uint32_t kContext = 3;
  std::map<Profile::Index, std::map<uint32_t, Cost>> by_file;
  for (const Cost& cost : lines) {
    const Profile::Frame& frame = profile.frames[cost.frame];
    if (frame.function == profile.frames[function.frame].function) by_file[frame.file][frame.line] = cost;
  }
  std::string text = title(profile, function) + "\n";
  if (by_file.empty())
    return text + "It has no source lines. For .NET, record with its .pdb file beside its assembly.\n";
  for (const auto& [file, costs] : by_file) {
    const auto path = find_source(profile.files[file], source_root);
    const std::vector<std::string> code = path ? read_lines(*path) : std::vector<std::string>();
    text +=
        path ? printable(*path) : profile.files[file] + " was not found; name its folder with --source-root.";
    if (path && code.size() < costs.rbegin()->first) text += " is shorter than the file that was compiled.";
    text += fmt::format("\n{:>7} {:>7} {:>6}\n", "self", "total", "line");
    std::set<uint32_t> numbers;
    for (const auto& [line, cost] : costs) {
      numbers.insert(line);
      for (uint32_t near = std::max(line, kContext + 1) - kContext;
           near <= line + kContext && near <= code.size(); ++near) {
        numbers.insert(near);
      }
    }
    for (const uint32_t line : numbers) {
      if (line != *numbers.begin() && !numbers.contains(line - 1)) text += fmt::format("{:>22}\n", "...");
      const auto cost = costs.find(line);
      const bool sampled = cost != costs.end();
      text += fmt::format("{:>7} {:>7} {:>6}  {}\n", sampled ? format_share(cost->second.self, whole) : "",
                          sampled ? format_share(cost->second.total, whole) : "", line,
                          line <= code.size() ? code[line - 1] : "");
    }
  }
  return text;
}

}  // namespace sonde
