#pragma once

#include <map>
#include <optional>

#include "binary/number_map.h"
#include "runtimes/v8/api.h"
#include "runtimes/v8/code.h"

namespace sonde::v8 {

// What V8's heap sampler held at one moment.
struct Harvest {
  static constexpr uint32_t kRoot = UINT32_MAX;
  struct Frame {
    uint32_t caller;                           // an earlier frame, or kRoot
    std::shared_ptr<const CodeName> function;  // null where the stack was cut
  };
  struct Object {
    uint32_t frame;
    double bytes;  // that it stands for
    double size;
    uint64_t born;
  };

  using Path = std::vector<std::shared_ptr<const CodeName>>;  // leaf first

  Path path_to(uint32_t frame) const;
  uint32_t add(const Path& path);

  record::Id thread = 0;
  uint64_t time = 0;
  std::vector<Frame> frames;
  std::vector<Object> allocated;
  std::optional<std::vector<Object>> alive;
  bool full = false;  // every generation was collected
  bool left = false;  // the thread is a worker that is ending, and its heap with it
};

// Drives that sampler, on its isolate's thread. It has two modes: it keeps every sample, or it drops those of
// objects that have died. The second is needed for the live heap, and then allocations are read just before
// collections, when the latest are all still there.
class HeapSampler {
 public:
  enum class Moment : uint8_t { any, last, before_collection, after_young_collection, after_full_collection };

  HeapSampler(Isolate* isolate, Addon* addon) : isolate_(isolate), addon_(addon) {}

  // Returns false if another tool has the sampler.
  bool sample(uint32_t events);
  // Nothing when there is no call for one, or it would cost too much.
  std::optional<Harvest> harvest(Moment moment);

 private:
  struct Seen {
    uint64_t id;
    Harvest::Object object;
  };
  struct Remembered : Seen {
    Harvest::Path path;
  };

  bool keeps_the_dead() const { return (events_ & bit(Event::heap)) == 0; }
  bool start();
  void read(AllocationProfile& profile, Harvest& harvest, bool allocations);
  NumberMap<uint32_t> read_frames(AllocationProfile& profile, Harvest& harvest);
  void count_allocations(std::span<const Seen> samples, Harvest& harvest);
  std::shared_ptr<const CodeName> function_of(const AllocationProfile::Node& node);

  Isolate* const isolate_;
  Addon* const addon_;
  uint32_t events_ = 0;
  bool harvesting_ = false;
  uint64_t counted_ = 0;  // the id of the last allocation that was
  uint64_t next_allocations_ = 0;
  uint64_t next_census_ = 0;
  uint64_t next_full_census_ = 0;
  bool full_census_owed_ = false;
  std::vector<Remembered> newest_;  // at the last count
  std::vector<Remembered> short_lived_;
  std::vector<std::pair<uint64_t, uint64_t>> births_;  // the last id at a time
  std::map<std::pair<int, int>, std::shared_ptr<const CodeName>> functions_;
};

}  // namespace sonde::v8
