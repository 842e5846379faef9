#pragma once

#include "agent/runtime.h"
#include "binary/files.h"
#include "runtimes/v8/frame_namer.h"
#include "runtimes/v8/isolates.h"

namespace sonde::v8 {

// Node.js for the length of one session.
class Node : public Runtime {
 public:
  Facts facts() const override;
  ModuleKind classify_library(const std::string& name) const override;
  void introduce_threads(Session& session) override;
  void begin(Session& session, Definitions& definitions) override;
  void end_batch(Session& session, Definitions& definitions) override;
  void catch_up() override;
  void end(bool process_exiting) noexcept override;
  std::span<const uint64_t> name_frames(std::span<const uint64_t> frames, uint64_t time) override {
    return namer_->name(frames, time);
  }
  void forget_names() override { namer_->forget_names(); }
  std::optional<Region> find(uintptr_t address) override;
  record::Location describe(const Region& /*region*/, uintptr_t /*address*/) override { return {}; }

 private:
  std::vector<record::Id> stacks_of(const Harvest& harvest, Session& session, Definitions& definitions);
  void write_census(bool full, uint64_t time, Session& session, Definitions& definitions);

  const std::string program_ = base_name(own_executable());
  std::optional<FrameNamer> namer_;
  std::map<record::Id, Harvest> last_censuses_;  // by thread
  uint64_t next_harvest_ = 0;
};

}  // namespace sonde::v8
