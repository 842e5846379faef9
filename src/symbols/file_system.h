#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <string>

#include "binary/descriptor.h"

namespace sonde {

// The files as one process sees them, which in a container are not ours. They stay reachable after it ends.
class FileSystem {
 public:
  explicit FileSystem(const std::string& root)
      : root_(::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    if (!root_) root_ = Descriptor(::open("/", O_PATH | O_DIRECTORY | O_CLOEXEC));
  }

  // Only a regular file: the path comes from the profiled program, and a pipe or a device could hang us.
  Descriptor open(const std::string& path) const {
    const std::string relative = "./" + path;
    struct stat status {};
    if (fstatat(root_.get(), relative.c_str(), &status, 0) != 0 || !S_ISREG(status.st_mode)) return {};
    return Descriptor(openat(root_.get(), relative.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  }

 private:
  Descriptor root_;
};

}  // namespace sonde
