#pragma once

#include <sys/mman.h>

#include <new>

namespace sonde {

// Zeroed memory that costs nothing until it is touched, and goes back to the system whole.
class MappedMemory {
 public:
  explicit MappedMemory(size_t size)
      : size_(size),
        data_(
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (data_ == MAP_FAILED) throw std::bad_alloc();
    madvise(data_, size_, MADV_NOHUGEPAGE);
    madvise(data_, size_, MADV_DONTDUMP);
  }
  MappedMemory(const MappedMemory&) = delete;
  MappedMemory& operator=(const MappedMemory&) = delete;
  ~MappedMemory() { munmap(data_, size_); }

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  size_t size_;
  void* data_;
};

}  // namespace sonde
