#pragma once

// The records of a .sonde file. docs/format.md is their specification.
// Stored files must always open: append fields, enumerators and record types; never reorder or remove.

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

enum class ModuleKind : uint8_t { native, managed, runtime, jit };
enum class Tier : uint8_t { none, ready_to_run, tier0, osr, tier1, interpreted };
enum class ThreadState : uint8_t { running, gc, jit, sleeping, lock_wait, io, gc_paused, idle };
enum class LossCause : uint8_t { buffers_full, reader_slow, no_timer };

namespace record {

// Ids belong to one stream and start at 1; 0 means none.
using Id = uint32_t;
// Microseconds since the stream's Process::start_time.
using Time = uint64_t;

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
  SONDE_FIELDS(pid, parent_pid, name, runtime, start_time, rate, events, attached, inlining_known)
};

// Sent again whenever it changes.
struct Thread {
  Id id = 0;
  uint32_t os_id = 0;
  std::string name;
  uint64_t runtime_id = 0;
  Time start = 0;
  Time end = 0;
  SONDE_FIELDS(id, os_id, name, runtime_id, start, end)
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
  SONDE_FIELDS(id, module, name, token, state_machine)
};

struct SourceFile {
  Id id = 0;
  std::string path;
  SONDE_FIELDS(id, path)
};

struct Frame {
  Id function = 0;
  uint32_t il_offset_plus_one = 0;
  Id file = 0;
  uint32_t line = 0;
  SONDE_FIELDS(function, il_offset_plus_one, file, line)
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
  SONDE_FIELDS(time_delta, thread, stack, weight, state, labels)
};

struct Samples {
  Event event = Event::cpu;
  Time time = 0;
  std::vector<Sample> samples;
  SONDE_FIELDS(event, time, samples)
};

struct Label {
  std::string key;
  std::string value;
  SONDE_FIELDS(key, value)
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
  SONDE_FIELDS(id, name, unit)
};

struct CounterValue {
  Id counter = 0;
  Time time = 0;
  double value = 0;
  SONDE_FIELDS(counter, time, value)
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

// A record's type number is its position here, from 1.
using Record = std::variant<Process, Thread, Module, Function, SourceFile, Location, Stacks, Samples,
                            LabelSet, Marker, Counter, CounterValue, Loss, Notice, Progress>;

constexpr size_t kMaxListLength = 65536;
constexpr size_t kMaxFramesPerLocation = 64;
constexpr const char* kGcPauseMarker = "GC pause";

}  // namespace record
}  // namespace sonde
