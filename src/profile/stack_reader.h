#pragma once

#include <span>

#include "profile/selection.h"

namespace sonde {

// `folded` leaves out what the programmer did not write and cannot change: the host's frames beneath the
// first managed one, and the plumbing of tasks and the thread pool. The inside of the JIT, the GC or a wait
// becomes one frame. A leaf is never folded into its caller, so self time stays true.
enum class Detail : bool { folded, full };

// Spells stacks out as frames, root first. A run of frames that all read "[libfoo.so]" is given once.
class StackReader {
 public:
  StackReader(const Profile& profile, Detail detail);

  // Never empty, and valid until the next call.
  std::span<const Profile::Index> frames(const StackWeight& stack);

 private:
  void fold(Category category);

  const Profile& profile_;
  Detail detail_;
  std::vector<bool> plumbing_;  // by function
  std::vector<bool> nameless_;

  std::vector<bool> blocks_;  // by module: it does the blocking for others
  std::vector<Profile::Index> frames_;
};

}  // namespace sonde
