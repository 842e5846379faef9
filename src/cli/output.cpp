#include <unistd.h>

#include <filesystem>

#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "cli/verbs.h"
#include "profile/load.h"
#include "terminal/progress.h"

namespace sonde::cli {

Profile Input::load() const {
  const Progress progress(Progress::saying("Reading " + printable(recording)));
  return load_profile(recording, filters);
}

void write_output(const std::string& path, const std::vector<std::string>& inputs,
                  const std::function<std::string()>& make) {
  for (const std::string& input : inputs) {
    if (std::error_code ignored; std::filesystem::equivalent(input, path, ignored))
      throw Error("{} is the recording itself; choose another name with -o.", path);
  }
  const std::string bytes = make();
  if (path == "-") return print(bytes);
  if (!write_file(path, bytes))
    throw Error("cannot write {}: {}; choose another place with -o.", path, system_cause());
}

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw Error("cannot write to standard output: {}.", system_cause());
}

void tell(std::string_view text) { write_all(STDERR_FILENO, text); }

}  // namespace sonde::cli
