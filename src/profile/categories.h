#pragma once

#include <optional>

#include "profile/profile.h"

namespace sonde {

// Kinds of work, and then kinds of waiting.
enum class Category : uint8_t {
  user,
  framework,
  jit,
  gc,
  runtime,
  native,
  unknown,
  sleeping,
  waiting,
  lock,
  io,
  gc_paused,
  idle
};
constexpr std::array<std::string_view, 13> kCategoryNames = {
    "your code", "framework", "JIT",  "GC",  "runtime",  "native", "unknown",
    "sleeping",  "waiting",   "lock", "I/O", "GC pause", "idle"};
constexpr bool is_wait(Category category) { return category >= Category::sleeping; }

// What kind of work each sample caught. The runtime ships without symbols, so this goes by library, by
// thread, and by what the runtime told the agent that the thread was doing. A wait is
// told by the call that blocked, and else by the system call.
class Categories {
 public:
  explicit Categories(const Profile& profile);
  Category of(const Profile::Sample& sample, Event event) const;

 private:
  std::vector<Category> by_stack_;
  std::vector<std::optional<Category>> wait_by_stack_;
  std::vector<bool> collects_;  // by thread
  std::vector<bool> of_runtime_;
  Profile::Index native_stack_ =
      0;  // all that suspending the runtime shows of a thread with no managed frame
};

// Nothing when it is whatever its caller is.
std::optional<Category> own_category(const Profile& profile, Profile::Index frame);
bool is_managed(const Profile& profile, Profile::Index frame);

}  // namespace sonde
