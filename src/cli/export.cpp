#include <fcntl.h>

#include <filesystem>

#include "binary/descriptor.h"
#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "cli/verbs.h"
#include "formats/collapsed.h"

#include "terminal/summary.h"

namespace sonde::cli {

int export_recording(const ExportOptions& options) {
  if (folded(options.format) != "collapsed") {
    throw Error("this Sonde cannot write \"{}\"; use --format collapsed.", options.format).with_status(2);
  }
  if (std::error_code ignored;
      std::filesystem::equivalent(options.input.recording, options.output, ignored)) {
    throw Error("{} is the recording itself; choose another name with -o.", options.output);
  }
  const Profile profile = options.input.load();
  const std::vector<Group> groups = select(profile, options.selection);
  const std::string text = to_collapsed(profile, groups, options.fold ? Detail::folded : Detail::full);
  tell(caveats(profile) + event_caveats(profile, merged(groups)));
  if (options.output == "-") return print(text), 0;
  const Descriptor file(open(options.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !write_all(file.get(), text)) {
    throw Error("cannot write {}: {}; choose another place with -o.", options.output, system_cause());
  }
  return 0;
}

}  // namespace sonde::cli
