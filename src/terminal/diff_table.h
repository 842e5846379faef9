#pragma once

#include "profile/comparison.h"
#include "terminal/table.h"

namespace sonde {

// "+120 ms", "-3.0 MB".
std::string format_growth(Unit unit, double growth);
std::string diff_headline(const Comparison& comparison);
Table diff_table(const Comparison& comparison, size_t limit);

}  // namespace sonde
