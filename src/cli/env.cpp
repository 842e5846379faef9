#include <fmt/format.h>

#include "binary/text.h"
#include "capture/launch.h"
#include "cli/verbs.h"

namespace sonde::cli {
namespace {

std::string spelled(const std::string& name, const std::string& value, EnvFormat format) {
  if (format == EnvFormat::plain) return fmt::format("{}={}\n", name, value);
  const std::string quoted = with_backslashes(value, format == EnvFormat::shell ? "\"\\$`" : "\"\\$");
  return fmt::format("{} {}=\"{}\"\n", format == EnvFormat::shell ? "export" : "ENV", name, quoted);
}

}  // namespace

int env(const EnvOptions& options) {
  const RecordOptions& record = options.record;
  const SessionRequest request = request_for(record);
  Variables variables = agent_variables(options.agent.empty() ? agent_path() : trimmed(options.agent));
  if (!record.continuous.folder.empty()) {
    const ContinuousOptions& typed = record.continuous;
    variables.insert(variables.end(), {{kFolderVariable, typed.rotation().folder},
                                       {kEventsVariable, folded(record.events)},
                                       {kRateVariable, std::to_string(request.rate)},
                                       {kRotateVariable, folded(typed.rotate)},
                                       {kKeepVariable, folded(typed.keep)},
                                       {kMaxSizeVariable, folded(typed.max_size)}});
  }
  for (const auto& [name, value] : variables) print(spelled(name, value, options.format));
  return 0;
}

}  // namespace sonde::cli
