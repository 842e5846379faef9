#include "runtimes/coreclr/existing_threads.h"

#include "agent/os_threads.h"
#include "agent/safe_memory.h"

namespace sonde::clr {
namespace {

// The kernel keeps 15 bytes of a name, and no interface gives the rest. The runtime's Thread has a handle to
// the managed one, which holds the string. Neither layout is public, so they are searched, with reads that
// cannot fault, for a string that begins as the kernel's name does.
class NameSearch {
 public:
  std::optional<std::string> find(ThreadId thread, const std::string& beginning) {
    constexpr size_t kThreadSize = 1024;
    constexpr size_t kObjectSize = 72;
    constexpr int kMaxFailures = 16;
    if (found_) return name_at(word(word(word(thread + found_->first)) + found_->second), beginning);
    for (size_t handle = 0; handle < kThreadSize && failures_ < kMaxFailures; handle += 8) {
      const uintptr_t object = word(word(thread + handle));
      for (size_t field = 8; object != 0 && field < kObjectSize; field += 8) {
        if (auto name = name_at(word(object + field), beginning)) return found_.emplace(handle, field), name;
      }
    }
    ++failures_;
    return std::nullopt;
  }

 private:
  Bytes copy(uintptr_t address, size_t size) const {
    return address >= sampling::kPageSize && address % 4 == 0 ? memory_.copy(address, size) : Bytes();
  }
  uintptr_t word(uintptr_t address) const {
    const Bytes bytes = copy(address, 8);
    return bytes.size() == 8 ? read_at<uintptr_t>(bytes, 0) : 0;
  }
  // A string is its type, its length and its characters.
  std::optional<std::string> name_at(uintptr_t string, const std::string& beginning) const {
    const auto length = static_cast<uint32_t>(word(string + 8));
    const Bytes bytes = length <= Text::kCapacity ? copy(string + 12, length * size_t{2}) : Bytes();
    std::string name = to_utf8({reinterpret_cast<const char16_t*>(bytes.data()), bytes.size() / 2});
    return name.starts_with(beginning) ? std::optional(name) : std::nullopt;
  }

  SafeMemory memory_;
  std::optional<std::pair<size_t, size_t>> found_;  // the offsets of the handle and of the field
  int failures_ = 0;
};

}  // namespace

void ExistingThreads::introduce(Info info, ThreadTable& table) {
  constexpr size_t kKernelNameSize = 15;
  NameSearch search;
  for (const ThreadId thread : info.threads()) {
    const std::lock_guard lock(mutex_);
    if (destroyed_.contains(thread)) continue;
    const auto os_id = static_cast<pid_t>(info.os_thread(thread));
    table.set_runtime_id(os_id, thread);
    const std::string beginning = os_threads::name(os_id);
    if (beginning.size() != kKernelNameSize) continue;
    if (auto name = search.find(thread, beginning)) table.set_name(thread, os_id, std::move(*name));
  }
  const std::lock_guard lock(mutex_);
  introduced_ = true;
  destroyed_.clear();
}

void ExistingThreads::destroyed(ThreadId thread) {
  const std::lock_guard lock(mutex_);
  if (!introduced_) destroyed_.insert(thread);
}

}  // namespace sonde::clr
