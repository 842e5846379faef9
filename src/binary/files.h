#pragma once

#include <memory>
#include <optional>
#include <string>

#include "binary/byte_reader.h"
#include "binary/descriptor.h"

namespace sonde {

// The whole of a file, which may be a pipe or in /proc. On failure errno has the cause.
std::optional<std::string> read_file(const std::string& path);
std::optional<std::string> read_all(int fd);

// A private mapping, which may be written to. Its copies share it.
class MappedFile {
 public:
  MappedFile() = default;
  // Empty on failure.
  explicit MappedFile(const Descriptor& file);
  Bytes bytes() const { return {data_.get(), size_}; }

 private:
  std::shared_ptr<char> data_;
  size_t size_ = 0;
};

// The value of one "Name:" line of a /proc status file, or nothing.
std::string status_field(std::string_view status, std::string_view name);

// On failure errno has the cause.
bool write_all(int fd, Bytes bytes);
enum class Durable : bool { no, yes };
bool write_file(const std::string& path, Bytes bytes, Durable durable = Durable::no);

// From the environment; empty when it is not set.
std::string variable(const std::string& name);

// The path of this process's program.
std::string own_executable();

std::string base_name(std::string_view path);

}  // namespace sonde
