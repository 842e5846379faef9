#pragma once

#include "profile/profile.h"

namespace sonde {

struct TimeRange {
  Profile::Time start = 0;
  Profile::Time end = 0;
};

// As the user typed them. Each is a time since the start ("90s"), before the end ("-10m"), or on the local
// clock ("03:12", "2027-01-02 03:12:30", with "Z" for UTC).
struct TypedRange {
  std::string from;
  std::string to;
  std::string at;  // that minute, or that second

  bool given() const { return !from.empty() || !to.empty() || !at.empty(); }
  // The part of a recording that they mean. Throws Error.
  TimeRange within(TimeRange whole) const;
};

}  // namespace sonde
