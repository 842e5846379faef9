#pragma once

#include <unordered_map>

#include "binary/byte_reader.h"
#include "binary/number_map.h"
#include "profile/builder.h"

namespace sonde {

// Feeds another tool's profile to the builder as the records of one process. Throws Malformed.
class Importer {
 public:
  struct Frame {
    std::string name;
    std::string module;
    std::string file;
    uint32_t line = 0;
    Tier tier = Tier::none;
    ModuleKind kind = ModuleKind::native;
    bool begins_there = false;  // as a script's function, which is named after its file and line
  };

  Importer(ProfileBuilder& builder, const std::string& name, uint64_t size);

  // Each frame is inlined into the one before.
  record::Id location(const std::vector<Frame>& frames);
  record::Id stack(record::Id caller, record::Id location);
  record::Id thread(const std::string& name, uint32_t os_id);
  record::Id labels(std::vector<record::Label> labels);
  // `time_delta` is the time since the start. A sample with no stack gets [unknown].
  void add_sample(Event event, record::Sample sample);
  // The weights are counts of samples whose length is not known.
  void count_samples() { builder_.profile().counts_samples = true; }
  void notice(const std::string& text) { builder_.add(0, record::Notice{text}); }

 private:
  template <class Define>
  record::Id intern(char kind, const std::string& key, Define define);

  ProfileBuilder& builder_;
  std::unordered_map<std::string, record::Id> ids_;
  NumberMap<record::Id> stacks_;
};

}  // namespace sonde
