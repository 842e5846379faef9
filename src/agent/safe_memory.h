#pragma once

#include <sys/mman.h>

#include <stdexcept>

#include "binary/byte_reader.h"
#include "binary/descriptor.h"

namespace sonde {

// Copies memory that another thread may unmap at any moment. The kernel does the reading, as a write to a
// file that is mapped here, so it cannot fault and needs no system call that the runtime does not make too.
class SafeMemory {
 public:
  static constexpr size_t kMaxSize = 512 << 10;

  SafeMemory() : file_(memfd_create("sonde", MFD_CLOEXEC)) {
    if (file_) data_ = mmap(nullptr, kMaxSize, PROT_READ, MAP_SHARED, file_.get(), 0);
    if (data_ == MAP_FAILED) throw std::runtime_error("the process is out of descriptors or memory");
  }
  SafeMemory(const SafeMemory&) = delete;
  SafeMemory& operator=(const SafeMemory&) = delete;
  ~SafeMemory() { munmap(data_, kMaxSize); }

  // Ends early at a page that cannot be read. Valid until the next call.
  Bytes copy(uintptr_t address, size_t size) const {
    const ssize_t copied =
        pwrite(file_.get(), reinterpret_cast<const void*>(address), std::min(size, kMaxSize), 0);
    return {static_cast<const char*>(data_), static_cast<size_t>(std::max<ssize_t>(copied, 0))};
  }

 private:
  Descriptor file_;
  void* data_ = MAP_FAILED;
};

}  // namespace sonde
