#include "binary/error.h"
#include "cli/verbs.h"
#include "terminal/progress.h"
#include "terminal/summary.h"

namespace sonde::cli {

int export_recording(const ExportOptions& options) {
  const Format& format = find_format(options.format, options.output);
  if (options.write.selection.split != Split::none && !format.can_split)
    throw Error("{} has no place for --by; leave it out, or filter instead.", format.name).with_status(2);
  write_output(options.output, {options.input.recording}, [&] {
    const Profile profile = options.input.load();
    if (format.name != "html")
      tell(notes_text(caveats(profile)) +
           notes_text(event_caveats(profile, merged(select(profile, options.write.selection)))));
    const Progress progress(Progress::saying(fmt::format("Writing {}", format.name)));
    return format.write(profile, options.write);
  });
  return 0;
}

}  // namespace sonde::cli
