#pragma once

#include "cli/verbs.h"
#include "fleet/pusher.h"
#include "periods/period_folder.h"

namespace sonde::cli {

// The folder of `sonde record --continuous`, with the server that its periods go to. Throws Error.
class ContinuousOutput {
 public:
  explicit ContinuousOutput(const ContinuousOptions& options);

  Destination& destination() { return *folder_; }
  // Returns what to tell the user.
  std::string finish();

 private:
  const Rotation rotation_;
  size_t periods_ = 0;
  std::optional<Pusher> pusher_;
  std::optional<PeriodFolder> folder_;
};

}  // namespace sonde::cli
