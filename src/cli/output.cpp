#include <sys/mman.h>

#include <unistd.h>

#include <filesystem>

#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "cli/verbs.h"
#include "profile/load.h"
#include "terminal/progress.h"

namespace sonde::cli {

namespace {

// Faulting in millions of samples a small page at a time takes a fifth of a report's time.
class HugePages : public std::pmr::memory_resource {
  void* do_allocate(size_t size, size_t /*alignment*/) override {
    void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    madvise(block, size, MADV_HUGEPAGE);
    return block;
  }
  void do_deallocate(void* block, size_t size, size_t /*alignment*/) override { munmap(block, size); }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

Profile Input::load() const {
  // A verb reads one or two profiles and keeps them to its end, so nothing need be given back.
  static HugePages pages;
  static std::pmr::monotonic_buffer_resource arena(1 << 20, &pages);
  std::pmr::set_default_resource(&arena);
  const Progress progress(Progress::saying("Reading " + printable(recording)));
  return load_profile(recording, filters);
}

void write_output(const std::string& path, const std::vector<std::string>& inputs,
                  const std::function<std::string()>& make) {
  for (const std::string& input : inputs) {
    if (std::error_code ignored; std::filesystem::equivalent(input, path, ignored))
      throw Error("{} is the recording itself; choose another name with -o.", path);
  }
  const std::string bytes = make();
  if (path == "-") return print(bytes);
  if (!write_file(path, bytes))
    throw Error("cannot write {}: {}; choose another place with -o.", path, system_cause());
}

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw Error("cannot write to standard output: {}.", system_cause());
}

void tell(std::string_view text) { write_all(STDERR_FILENO, text); }

}  // namespace sonde::cli
