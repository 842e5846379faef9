#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace sonde {

// A failure to tell the user in one sentence: what went wrong, and the fix.
struct Error : std::runtime_error {
  template <class... Arguments>
  explicit Error(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}

  Error&& with_status(int exit_status) && { return status = exit_status, std::move(*this); }

  int status = 1;
};

inline const char* system_cause() { return std::strerror(errno); }

}  // namespace sonde
