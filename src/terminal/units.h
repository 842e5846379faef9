#pragma once

#include <cstdint>
#include <string>

#include "profile/profile.h"

namespace sonde {

std::string format_time(uint64_t microseconds);
std::string format_size(uint64_t bytes);
std::string format_weight(Unit unit, uint64_t weight);
// For the head of a column.
const char* weight_name(Unit unit);
std::string format_number(uint64_t number);
std::string format_share(uint64_t part, uint64_t whole);
// "1,200 samples", "1 sample".
std::string format_count(uint64_t count, std::string_view noun);

// "30s", "1.5 m", "500ms", "2h", or plain seconds, in microseconds. Throws Error.
uint64_t parse_duration(const std::string& text, uint64_t least = 1000);

}  // namespace sonde
