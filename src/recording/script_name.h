#pragma once

#include "binary/files.h"
#include "binary/text.h"

namespace sonde {

// The module of the JavaScript that is built into Node.js.
constexpr const char* kNodeModule = "Node.js";
// For code that V8 had before the agent was loaded into its thread.
constexpr const char* kUnnamedScript = "[unnamed JavaScript]";

// A file's path, or any other URL as it is.
inline std::string script_path(std::string_view url) {
  return url.starts_with("file://") ? percent_decoded(url.substr(7, url.find_first_of("?#") - 7))
                                    : std::string(url);
}

// The package that a script belongs to, or else the script's own name.
inline std::string package_of(std::string_view path) {
  constexpr std::string_view kFolder = "/node_modules/";
  if (path.starts_with("node:")) return kNodeModule;
  const size_t folder = path.rfind(kFolder);
  if (folder == path.npos) return base_name(path);
  path.remove_prefix(folder + kFolder.size());
  return std::string(path.substr(0, path.find('/', path.starts_with('@') ? path.find('/') + 1 : 0)));
}

// What follows the name of a script's function: " (file:line)". Every folder has an index file, so that one
// comes with its folder.
inline std::string script_suffix(std::string_view path, uint32_t line) {
  if (path.empty() || line == 0) return {};
  std::string file = path.starts_with("node:") ? std::string(path) : base_name(path);
  if (file.starts_with("index.") && file != path)
    file = base_name(path.substr(0, path.size() - file.size() - 1)) + "/" + file;
  return " (" + file + ":" + std::to_string(line) + ")";
}

}  // namespace sonde
