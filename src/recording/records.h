#pragma once

// The records of a .sonde file. docs/format.md is their specification.
// Stored files must always open: append fields, enumerators and record types; never reorder or remove.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

// Lists a message's fields in wire order.
#define SONDE_FIELDS(...)                         \
  auto fields() { return std::tie(__VA_ARGS__); } \
  auto fields() const { return std::tie(__VA_ARGS__); }

namespace sonde {

enum class Event : uint8_t { cpu, wall, alloc, heap, survivors, lock, exception };
constexpr size_t kEventCount = 7;
constexpr std::array<std::string_view, kEventCount> kEventNames = {"cpu",       "wall", "alloc",    "heap",
                                                                   "survivors", "lock", "exception"};
constexpr uint32_t bit(Event event) { return 1U << static_cast<int>(event); }
constexpr bool weighs_time(Event event) {
  return event == Event::cpu || event == Event::wall || event == Event::lock;
}
constexpr uint32_t kAllEvents = (1U << kEventCount) - 1;
constexpr uint32_t kNodeEvents = bit(Event::cpu) | bit(Event::wall) | bit(Event::alloc) | bit(Event::heap);
constexpr uint32_t kMemoryEvents = bit(Event::alloc) | bit(Event::heap) | bit(Event::survivors);

enum class ModuleKind : uint8_t { native, managed, runtime, jit };

// After .NET's come those of JavaScript's engines. The last three are Ark's alone.
enum class Tier : uint8_t {
  none,
  ready_to_run,
  tier0,
  osr,
  tier1,
  interpreted,
  baseline,
  mid_tier,
  optimized,
  ahead_of_time,
  c_interpreted,
  deoptimized
};
constexpr bool is_interpreted(Tier tier) {
  return tier == Tier::interpreted || tier == Tier::c_interpreted || tier == Tier::deoptimized;
}
enum class ThreadState : uint8_t { running, gc, jit, sleeping, lock_wait, io, gc_paused, idle, waiting };
// As in sonde.h.
enum class CounterType : uint8_t { int32, uint32, word, int64, uint64, real, string, time_interval };
enum class Variance : uint8_t { variable, monotonic, constant };
enum class LossCause : uint8_t { buffers_full, reader_slow, no_timer };

namespace record {

// Ids belong to one stream and start at 1; 0 means none.
using Id = uint32_t;
// Microseconds since the stream's Process::start_time.
using Time = uint64_t;

struct Label {
  std::string key;
  std::string value;
  SONDE_FIELDS(key, value)
};

struct Process {
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  std::string name;
  std::string runtime;
  uint64_t start_time = 0;  // microseconds since 1970
  uint32_t rate = 0;
  uint32_t events = 0;  // bit N is Event N
  bool attached = false;
  bool inlining_known = false;
  bool at_safe_points = false;  // its stacks were taken by suspending the runtime
  // The rest is for one period of a longer stream.
  uint64_t stream_start = 0;
  bool needs_symbols = false;     // the agent wrote it with no `sonde` to add native names and lines
  std::vector<Label> attributes;  // of the service, as OpenTelemetry names them
  SONDE_FIELDS(pid, parent_pid, name, runtime, start_time, rate, events, attached, inlining_known,
               at_safe_points, stream_start, needs_symbols, attributes)
};

// Sent again whenever it changes.
struct Thread {
  Id id = 0;
  uint32_t os_id = 0;
  std::string name;
  uint64_t runtime_id = 0;
  Time start = 0;
  Time end = 0;
  std::string domain;
  SONDE_FIELDS(id, os_id, name, runtime_id, start, end, domain)
};

struct Module {
  Id id = 0;
  ModuleKind kind = ModuleKind::native;
  std::string name;
  std::string path;
  std::string build_id;  // the GNU build id, or the id of the Portable PDB
  std::string pdb_path;
  std::string embedded_pdb;  // only for an assembly that is not a file of its own
  SONDE_FIELDS(id, kind, name, path, build_id, pdb_path, embedded_pdb)
};

struct Function {
  Id id = 0;
  Id module = 0;
  std::string name;
  uint32_t token = 0;
  bool state_machine = false;  // the resumable body of the method that it is named after
  // Where a script's function begins, which is part of its name.
  Id file = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  SONDE_FIELDS(id, module, name, token, state_machine, file, line, column)
};

struct SourceFile {
  Id id = 0;
  std::string path;
  std::string source_map;  // its URL, until it has been applied
  SONDE_FIELDS(id, path, source_map)
};

struct Frame {
  Id function = 0;
  uint32_t il_offset_plus_one = 0;
  Id file = 0;
  uint32_t line = 0;
  uint32_t column = 0;  // for a source map
  SONDE_FIELDS(function, il_offset_plus_one, file, line, column)
};

// One code address. The first frame owns the code; each later one is inlined into the one before.
struct Location {
  Id id = 0;
  std::vector<Frame> frames;  // empty for native code with no symbol
  Tier tier = Tier::none;
  Id module = 0;
  uint64_t address = 0;  // in the ELF file's own address space
  SONDE_FIELDS(id, frames, tier, module, address)
};

struct StackNode {
  uint32_t parent_distance = 0;  // own id minus the caller's id; 0 for a root
  Id location = 0;
  SONDE_FIELDS(parent_distance, location)
};

struct Stacks {
  Id first_id = 0;
  std::vector<StackNode> nodes;
  SONDE_FIELDS(first_id, nodes)
};

struct Sample {
  uint64_t time_delta = 0;
  Id thread = 0;
  Id stack = 0;
  uint64_t weight = 0;  // microseconds, bytes or a count, by event
  ThreadState state = ThreadState::running;
  Id labels = 0;
  uint64_t count = 0;  // of the objects or waits that it stands for
  SONDE_FIELDS(time_delta, thread, stack, weight, state, labels, count)
};

struct Samples {
  Event event = Event::cpu;
  Time time = 0;
  std::vector<Sample> samples;
  SONDE_FIELDS(event, time, samples)
};

struct LabelSet {
  Id id = 0;
  std::vector<Label> labels;
  SONDE_FIELDS(id, labels)
};

struct Marker {
  std::string name;
  Id thread = 0;
  Time start = 0;
  uint64_t duration = 0;
  std::vector<Label> details;
  SONDE_FIELDS(name, thread, start, duration, details)
};

struct Counter {
  Id id = 0;
  std::string name;
  std::string unit;
  std::string section;
  std::string tags;  // "key=value,key=value"
  CounterType type = CounterType::int32;
  Variance variance = Variance::variable;
  uint32_t size = 0;
  SONDE_FIELDS(id, name, unit, section, tags, type, variance, size)
};

struct CounterValue {
  Id counter = 0;
  Time time = 0;
  double value = 0;
  std::string text;  // the value of a string
  SONDE_FIELDS(counter, time, value, text)
};

struct Loss {
  LossCause cause = LossCause::buffers_full;
  uint64_t count = 0;
  SONDE_FIELDS(cause, count)
};

struct Notice {
  std::string text;
  SONDE_FIELDS(text)
};

// Running totals since the stream began. The last one counts.
struct Progress {
  Time time = 0;
  uint64_t process_cpu = 0;  // microseconds
  uint64_t agent_cpu = 0;
  uint64_t handler_calls = 0;
  uint64_t handler_nanoseconds = 0;
  bool finished = false;
  SONDE_FIELDS(time, process_cpu, agent_cpu, handler_calls, handler_nanoseconds, finished)
};

// What one thread allocated at one stack, and is still alive.
struct LiveSite {
  Id thread = 0;
  Id stack = 0;
  uint64_t bytes = 0;
  uint64_t objects = 0;
  uint64_t error = 0;  // the standard error of `bytes`
  uint64_t age = 0;    // the mean, by bytes
  Id labels = 0;
  SONDE_FIELDS(thread, stack, bytes, objects, error, age, labels)
};

// The live heap just after a collection.
struct Census {
  Time time = 0;
  bool full = false;  // every generation was collected, so none of it is garbage
  std::vector<LiveSite> sites;
  SONDE_FIELDS(time, full, sites)
};

// One type's part of a heap snapshot.
struct HeapType {
  std::string name;
  uint64_t count = 0;
  uint64_t shallow = 0;
  uint64_t retained = 0;
  SONDE_FIELDS(name, count, shallow, retained)
};

struct HeapRoot {
  uint64_t object = 0;
  std::string name;     // a static field, or the kind of root in brackets
  uint64_t holder = 0;  // set for a dependent handle, which keeps `object` alive as long as this one is
  SONDE_FIELDS(object, name, holder)
};

// A part of the object graph, on its way from the agent to be analysed. It is never stored. Each field
// continues that of the part before; recording/heap_graph.h has the encoding of the first two.
struct HeapGraph {
  std::string objects;
  std::string references;
  std::vector<HeapRoot> roots;
  std::vector<std::string> type_names;
  bool complete = false;
  SONDE_FIELDS(objects, references, roots, type_names, complete)
};

// Of the stacks and label sets so far, only these stacks will be referred to again. It lets the reader of an
// endless stream forget the rest, and is never stored.
struct Retain {
  std::vector<Id> stacks;
  bool locations = false;  // likewise for locations, functions, modules and source files
  bool more = false;       // the list goes on in the next
  SONDE_FIELDS(stacks, locations, more)
};

// A record's type number is its position here, from 1.
using Record =
    std::variant<Process, Thread, Module, Function, SourceFile, Location, Stacks, Samples, LabelSet, Marker,
                 Counter, CounterValue, Loss, Notice, Progress, Census, HeapType, HeapGraph, Retain>;

constexpr size_t kMaxListLength = 65536;
constexpr size_t kMaxFramesPerLocation = 64;
constexpr const char* kServiceAttribute = "service.name";
constexpr const char* kGcPauseMarker = "GC pause";
// The label of a lock sample that gives the OS id of the thread that held the lock.
constexpr const char* kLockOwnerLabel = "lock owner";

// Calls `write(first index, part)` for parts that a list can hold.
template <class T, class Write>
void in_parts(const std::vector<T>& items, Write write) {
  for (size_t first = 0; first < items.size(); first += kMaxListLength) {
    const T* part = items.data() + first;
    write(first, std::vector<T>(part, part + std::min(kMaxListLength, items.size() - first)));
  }
}

}  // namespace record
}  // namespace sonde
