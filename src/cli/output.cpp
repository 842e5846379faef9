#include <unistd.h>

#include "binary/error.h"
#include "binary/files.h"
#include "cli/verbs.h"

namespace sonde::cli {

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw Error("cannot write to standard output: {}.", system_cause());
}

void tell(std::string_view text) { write_all(STDERR_FILENO, text); }

}  // namespace sonde::cli
