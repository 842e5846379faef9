#pragma once

// Quantities as people type them, in any case and with spaces. Each gives nothing for what is not one.

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde {

// "30s", "1.5 m", "500ms", "2h", "7d", or plain seconds. In microseconds, up to a year.
std::optional<uint64_t> read_duration(std::string_view text);
// "500MB", "1.5 GiB", "200k", or plain bytes.
std::optional<uint64_t> read_size(std::string_view text);

}  // namespace sonde
