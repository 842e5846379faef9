#pragma once

#include <optional>
#include <string>

#include "binary/byte_reader.h"

namespace sonde {

// The whole of a file, which may be a pipe or in /proc. On failure errno has the cause.
std::optional<std::string> read_file(const std::string& path);
std::optional<std::string> read_all(int fd);

// The value of one "Name:" line of a /proc status file, or nothing.
std::string status_field(std::string_view status, std::string_view name);

// On failure errno has the cause.
bool write_all(int fd, Bytes bytes);
bool write_file(const std::string& path, Bytes bytes);

// The path of this process's program.
std::string own_executable();

std::string base_name(std::string_view path);

}  // namespace sonde
