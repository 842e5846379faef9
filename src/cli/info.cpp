#include "cli/verbs.h"

#include "terminal/summary.h"

namespace sonde::cli {

int info(const Input& input) {
  const Profile profile = input.load();
  const std::string notes = notes_text(caveats(profile));
  print(description(profile) + (notes.empty() ? "" : "\n" + notes));
  return 0;
}

}  // namespace sonde::cli
