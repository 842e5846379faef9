#pragma once

#include "profile/aggregate.h"

namespace sonde {

// Writes the tables and trees of a report. Shares are of `whole`.
struct ReportWriter {
  const Profile& profile;
  uint64_t whole;
  size_t limit;  // of rows; 0 for no limit
  Unit unit = Unit::microseconds;

  std::string methods(const std::vector<Cost>& costs) const;
  std::string lines(const std::vector<Cost>& costs) const;
  // With a limit, shows the heaviest nodes.
  std::string tree(const CallTree& tree) const;
  // The function's source, with the cost of each line. A file that is not where it was compiled is looked
  // for under `source_root`.
  std::string source(const Cost& function, const std::vector<Cost>& lines,
                     const std::string& source_root) const;
};

}  // namespace sonde
