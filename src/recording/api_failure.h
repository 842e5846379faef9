#pragma once

// Errors of the C API, on their way to its edge.

#include <sonde.h>

#include <cstring>
#include <stdexcept>
#include <string_view>

namespace sonde::api {

struct Failure : std::runtime_error {
  Failure(sonde_status status, const std::string& message) : std::runtime_error(message), status(status) {}
  sonde_status status;
};

// `fail` records the message and returns the status. Nothing is thrown into the caller.
template <class Work>
sonde_status guard(sonde_status (*fail)(sonde_status, const char*), Work work) noexcept {
  try {
    return work(), SONDE_OK;
  } catch (const Failure& failure) {
    return fail(failure.status, failure.what());
  } catch (const std::exception& error) {
    return fail(SONDE_ERROR_INTERNAL, error.what());
  }
}

template <class T>
T& required(T* pointer) {
  if (pointer == nullptr) throw Failure(SONDE_ERROR_BAD_ARGUMENT, "an argument is NULL that must not be.");
  return *pointer;
}

// The API's way with a caller's buffer.
inline void give_text(std::string_view text, char* buffer, size_t* size) {
  const bool fits = required(size) > text.size() && buffer != nullptr;
  *size = text.size() + 1;
  if (!fits)
    throw Failure(SONDE_ERROR_BUFFER_TOO_SMALL,
                  "the buffer is too small; call again with one of the size given.");
  buffer[text.copy(buffer, text.size())] = '\0';
}

}  // namespace sonde::api
