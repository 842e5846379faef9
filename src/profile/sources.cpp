#include "profile/sources.h"

#include <utf8.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "binary/files.h"
#include "binary/text.h"

namespace sonde {

namespace fs = std::filesystem;

std::optional<std::string> find_source(std::string path, const std::string& root) {
  std::ranges::replace(path, '\\', '/');
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored)) return path;
  for (size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    if (fs::path moved = fs::path(root) / path.substr(slash + 1); fs::is_regular_file(moved, ignored))
      return moved;
  }
  return std::nullopt;
}

std::vector<std::string> read_lines(const std::string& path) {
  std::string text = read_file(path).value_or("");
  if (utf8::starts_with_bom(text)) text.erase(0, 3);
  std::vector<std::string> lines;
  std::istringstream in(text);
  const char line_end = text.find('\n') == std::string::npos ? '\r' : '\n';
  for (std::string line; std::getline(in, line, line_end);) {
    if (line.ends_with('\r')) line.pop_back();
    for (size_t tab = line.find('\t'); tab != std::string::npos; tab = line.find('\t', tab))
      line.replace(tab, 1, "    ");
    lines.push_back(printable(line));
  }
  return lines;
}

}  // namespace sonde
