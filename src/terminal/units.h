#pragma once

#include <cstdint>
#include <string>

#include "recording/records.h"

namespace sonde {

std::string format_time(uint64_t microseconds);
std::string format_size(uint64_t bytes);
// A time, a size or a count, as the event is weighed.
std::string format_weight(Event event, uint64_t weight);
const char* weight_name(Event event);
std::string format_number(uint64_t number);
std::string format_share(uint64_t part, uint64_t whole);
// "1,200 samples", "1 sample".
std::string format_count(uint64_t count, std::string_view noun);

// "30s", "1.5 m", "500ms", "2h", or plain seconds, in microseconds. Throws Error.
uint64_t parse_duration(const std::string& text, uint64_t least = 1000);

}  // namespace sonde
