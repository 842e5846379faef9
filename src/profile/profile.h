#pragma once

// One model for every event, runtime and process. All text in it is printable. Entries refer to one another
// by index, and index 0 of each table stands for "none".

#include <array>
#include <deque>
#include <map>
#include <memory_resource>
#include <set>

#include "recording/records.h"

namespace sonde {

enum class Unit : uint8_t { microseconds, bytes, count };
constexpr std::array<const char*, 3> kUnitNames = {"microseconds", "bytes", "count"};

struct Profile {
  using Index = uint32_t;
  using Time = uint64_t;  // microseconds since 1970

  struct Process {
    record::Process facts;
    record::Progress progress;
  };
  struct Thread {
    Index process = 0;
    uint32_t os_id = 0;
    uint64_t runtime_id = 0;
    std::string name;
    std::string domain;
    Time start = 0;  // 0 if it was before the recording
    Time end = 0;    // 0 if it was after
    bool filtered_out = false;
  };
  struct Module {
    std::string name;
    ModuleKind kind = ModuleKind::native;
  };
  // One per name and module, so a method's tiers and processes merge.
  struct Function {
    std::string name;
    Index module = 0;
    // Where a script's function begins, which its name ends with.
    Index file = 0;
    uint32_t line = 0;
  };
  struct Frame {
    Index function = 0;
    Index file = 0;
    uint32_t line = 0;
    Tier tier = Tier::none;
    bool inlined = false;
    bool state_machine = false;
    auto operator<=>(const Frame&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  };
  // A caller comes before its callees.
  struct Stack {
    Index caller = 0;
    Index frame = 0;
  };
  // A wait's sample comes at its end.
  struct Sample {
    Time time = 0;
    uint64_t weight = 0;
    Index thread = 0;
    Index stack = 0;
    uint32_t count = 0;  // of objects or waits
    Index labels : 24 = 0;
    ThreadState state : 8 = ThreadState::running;
  };
  using Samples = std::pmr::deque<Sample>;  // a vector would need twice the memory as it grew
  struct LiveSite {
    Sample sample;
    uint64_t error = 0;
    uint64_t age = 0;
  };
  struct Census {
    Index process = 0;
    Time time = 0;
    bool full = false;
    std::vector<LiveSite> sites;
  };
  struct Marker {
    std::string name;
    Index thread = 0;
    Time start = 0;
    uint64_t duration = 0;
    Index details = 0;  // a label set
  };
  struct Counter {
    Index process = 0;
    record::Counter facts;
    std::vector<std::pair<Time, double>> values;
    std::vector<std::string> texts;  // a string's values are indexes into these

    std::string full_name() const { return facts.name + (facts.tags.empty() ? "" : " {" + facts.tags + "}"); }
  };

  // The first functions, each with the frame of the same index.
  static constexpr Index kUnknown = 1;
  static constexpr Index kTruncated = 2;
  static constexpr Index kJit = 3;
  static constexpr Index kGc = 4;
  static constexpr Index kFirstWait = 5;  // in the order of the categories

  std::vector<Process> processes{1};
  std::vector<Thread> threads{1};
  std::vector<Module> modules{1};
  std::vector<Function> functions{{},        {"[unknown]"},  {"[truncated]"}, {"[JIT]"},
                                  {"[GC]"},  {"[sleeping]"}, {"[waiting]"},   {"[lock]"},
                                  {"[I/O]"}, {"[GC pause]"}, {"[idle]"}};
  std::vector<std::string> files{1};
  std::vector<Frame> frames{{}, {kUnknown}, {kTruncated}, {kJit}, {kGc}, {5}, {6}, {7}, {8}, {9}, {10}};
  std::vector<Stack> stacks{1};
  std::vector<std::vector<record::Label>> label_sets{1};
  std::vector<Counter> counters{1};
  // The heap's are those of each process's last census, or of a snapshot, whose stacks are paths from the
  // roots.
  std::array<Samples, kEventCount> samples_by_event;
  std::vector<Marker> markers;
  std::vector<Census> censuses;
  std::vector<record::HeapType> heap_types;  // of a snapshot

  Time origin = 0;  // when the recording began
  Time start = 0;   // the part of it that has passed the filters
  Time end = 0;
  bool filtered = false;
  // From another tool's file, which may have no times, and may count samples of unknown length.
  bool imported = false;
  bool counts_samples = false;

  std::map<LossCause, uint64_t> losses;
  std::set<std::string> notices;
  uint64_t file_size = 0;
  uint64_t unreadable_bytes = 0;

  const Samples& samples(Event event) const { return samples_by_event[static_cast<size_t>(event)]; }
  bool recorded(Event event) const {
    return !samples(event).empty() || std::ranges::any_of(processes, [&](const Process& process) {
      return (process.facts.events & bit(event)) != 0;
    });
  }
  Unit unit(Event event) const {
    if (counts_samples || event == Event::exception) return Unit::count;
    return weighs_time(event) ? Unit::microseconds : Unit::bytes;
  }
  // Empty when the set has no such label.
  std::string_view label(Index set, std::string_view key) const {
    const auto found = std::ranges::find(label_sets[set], key, &record::Label::key);
    return found == label_sets[set].end() ? std::string_view() : found->value;
  }
  const Function& function_of(Index frame) const { return functions[frames[frame].function]; }
  const Module& module_of(Index frame) const { return modules[function_of(frame).module]; }
};

}  // namespace sonde
