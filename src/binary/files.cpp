#include "binary/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>

#include "binary/descriptor.h"

namespace sonde {

MappedFile::MappedFile(const Descriptor& file) {
  struct stat status {};
  const size_t size = fstat(file.get(), &status) == 0 ? status.st_size : 0;
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.get(), 0);
  if (data == MAP_FAILED) return;
  data_.reset(static_cast<char*>(data), [size](char* mapped) { munmap(mapped, size); });
  size_ = size;
}

std::optional<std::string> read_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file.get()) : std::nullopt;
}

std::optional<std::string> read_all(int fd) {
  std::string contents;
  char block[16384];
  while (const ssize_t size = read(fd, block, sizeof block)) {
    if (size > 0) contents.append(block, size);
    if (size < 0 && errno != EINTR) return std::nullopt;
  }
  return contents;
}

std::string status_field(std::string_view status, std::string_view name) {
  const std::string key = "\n" + std::string(name) + ":\t";
  const size_t at = status.find(key);
  if (at == std::string_view::npos) return {};
  status.remove_prefix(at + key.size());
  return std::string(status.substr(0, status.find('\n')));
}

bool write_all(int fd, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t size = write(fd, bytes.data(), bytes.size());
    if (size < 0 && errno != EINTR) return false;
    if (size > 0) bytes.remove_prefix(size);
  }
  return true;
}

bool write_file(const std::string& path, Bytes bytes, Durable durable) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  return file && write_all(file.get(), bytes) && (durable == Durable::no || fdatasync(file.get()) == 0);
}

std::string variable(const std::string& name) {
  const char* value = getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::string own_executable() {
  char path[PATH_MAX];
  return {path, static_cast<size_t>(std::max<ssize_t>(readlink("/proc/self/exe", path, sizeof path), 0))};
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

}  // namespace sonde
