#pragma once

#include "profile/profile.h"

namespace sonde {

enum class Category : uint8_t { user, framework, jit, gc, runtime, native, unknown };
constexpr std::array<std::string_view, 7> kCategoryNames = {"your code", "framework", "JIT",    "GC",
                                                            "runtime",   "native",    "unknown"};

// What kind of work each sample caught. The runtime ships without symbols, so this goes by library, by
// thread, and by what the runtime told the agent that the thread was doing.
class Categories {
 public:
  explicit Categories(const Profile& profile);
  Category of(const Profile::Sample& sample) const;

 private:
  std::vector<Category> by_stack_;
  std::vector<bool> collects_;  // by thread
};

bool is_managed(const Profile& profile, Profile::Index frame);

}  // namespace sonde
