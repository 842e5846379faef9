#pragma once

#include <optional>
#include <vector>

#include "binary/byte_reader.h"
#include "symbols/file_system.h"

namespace sonde {

// A JavaScript source map (ECMA-426). Lines and columns count from 1.
class SourceMap {
 public:
  struct Origin {
    const std::string& path;
    uint32_t line;
    std::string_view name;
    bool exact;  // a mapping begins at that very column
  };

  // Its sources are relative to `folder`. Throws Malformed.
  SourceMap(std::string json, const std::string& folder);
  // Nothing when `url` is not data, or a file that is there. Throws Malformed.
  static std::optional<SourceMap> load(const std::string& script, std::string_view url,
                                       const FileSystem& files);

  std::optional<Origin> at(uint32_t line, uint32_t column) const;

 private:
  struct Mapping {
    uint64_t place;  // the line and the column, from 0
    int32_t source;
    int32_t line;
    int32_t name;
  };

  void add_mappings(Bytes text, uint64_t line, int64_t column);

  std::vector<std::string> sources_;
  std::vector<std::string> names_;
  std::vector<Mapping> mappings_;
};

}  // namespace sonde
