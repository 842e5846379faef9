#pragma once

#include <cstdint>
#include <string>

namespace sonde {

std::string format_time(uint64_t microseconds);
std::string format_size(uint64_t bytes);
std::string format_share(uint64_t part, uint64_t whole);
// "1,200 samples", "1 sample".
std::string format_count(uint64_t count, std::string_view noun);

// "30s", "1.5 m", "500ms", "2h", or plain seconds, in microseconds. Throws Error.
uint64_t parse_duration(const std::string& text);

}  // namespace sonde
