#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sonde {

// The path as compiled, or else the longest tail of it that is under `root`.
std::optional<std::string> find_source(std::string path, const std::string& root);
// Printable, with tabs as spaces.
std::vector<std::string> read_lines(const std::string& path);

}  // namespace sonde
