#include "cli/verbs.h"
#include "profile/load.h"
#include "terminal/summary.h"

namespace sonde::cli {

int info(const std::string& recording) {
  const Profile profile = load_profile(recording);
  const std::string notes = caveats(profile);
  print(description(profile) + (notes.empty() ? "" : "\n" + notes));
  return 0;
}

}  // namespace sonde::cli
