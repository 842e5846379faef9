#include <unistd.h>

#include "binary/error.h"
#include "binary/files.h"
#include "cli/verbs.h"
#include "profile/load.h"

namespace sonde::cli {

Profile Input::load() const {
  Profile profile = load_profile(recording);
  apply_filters(filters, profile);
  return profile;
}

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw Error("cannot write to standard output: {}.", system_cause());
}

void tell(std::string_view text) { write_all(STDERR_FILENO, text); }

}  // namespace sonde::cli
