#pragma once

#include "binary/files.h"

namespace sonde {

// What follows the name of a script's function: " (file:line)". Every folder has an index file, so that one
// comes with its folder.
inline std::string script_suffix(std::string_view path, uint32_t line) {
  if (path.empty() || line == 0) return {};
  std::string file = path.starts_with("node:") ? std::string(path) : base_name(path);
  if (file.starts_with("index.") && file != path) file = base_name(path.substr(0, path.size() - file.size() - 1)) + "/" + file;
  return " (" + file + ":" + std::to_string(line) + ")";
}

}  // namespace sonde
