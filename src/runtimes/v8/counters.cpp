#include "runtimes/v8/counters.h"

#include <atomic>
#include <mutex>

#include "agent/counters/registry.h"
#include "agent/session_clock.h"

namespace sonde::v8 {
namespace {

// Never destroyed, because counters are read while the process exits.
struct Counted {
  Isolate* isolate = nullptr;
  Loop* loop = nullptr;
  void (*wake)() = nullptr;
  std::atomic<bool> wanted{false};

  struct Space {
    const char* name;
    std::atomic<uint64_t> used;
    std::atomic<uint64_t> size;
  };
  std::vector<Space> spaces;
  uint64_t next_refresh = 0;
  // The loop's clock, which stands still while it waits for events.
  std::atomic<uint64_t> turn_began{0};
  std::atomic<uint64_t> longest_turn{0};
  uint64_t origin = monotonic_now();

  uint64_t busy_time() const {
    const uint64_t idle = api.idle_time(loop);
    return std::max(monotonic_now() - origin, idle) - idle;
  }
};
Counted* counted = nullptr;

// An event that comes as a turn begins waits for all of it. So its length is the delay, found with no timer.
void before_waiting(void* /*handle*/) {
  if (!counted->wanted.load(std::memory_order_relaxed)) return;
  const uint64_t now = counted->busy_time();
  const uint64_t length = now - std::min(now, counted->turn_began.exchange(now));
  if (length > counted->longest_turn) counted->longest_turn = length;
  refresh_counters();
}

void add_all() {
  if (counted->wanted) return;
  counted->turn_began = counted->busy_time();
  counted->wanted = true;
  counted->wake();
  counters::add_number({.name = "event loop delay", .unit = "us", .section = "Node.js"}, [] {
    const uint64_t began = counted->turn_began;
    return std::max(counted->longest_turn.exchange(0), std::max(counted->busy_time(), began) - began) / 1000;
  });
  counters::add_number(
      {.name = "event loop busy", .unit = "us", .section = "Node.js", .variance = Variance::monotonic},
      [last = uint64_t{0}]() mutable { return last = std::max(last, counted->busy_time() / 1000); });
  for (Counted::Space& space : counted->spaces) {
    const std::string tags = std::string("space=") + space.name;
    counters::add_number({.name = "heap used", .unit = "bytes", .section = "V8", .tags = tags},
                         [&space] { return space.used.load(); });
    counters::add_number({.name = "heap size", .unit = "bytes", .section = "V8", .tags = tags},
                         [&space] { return space.size.load(); });
  }
}

}  // namespace

void refresh_counters(bool at_once) {
  if (counted == nullptr || (!at_once && (!counted->wanted || monotonic_now() < counted->next_refresh)))
    return;
  counted->next_refresh = monotonic_now() + 50 * kMillisecond;
  for (size_t index = 0; index < counted->spaces.size(); ++index) {
    SpaceStatistics statistics{.name = ""};
    api.space_statistics(counted->isolate, &statistics, index);
    Counted::Space& space = counted->spaces[index];
    if (space.name == nullptr) space.name = statistics.name;
    space.used = statistics.used;
    space.size = statistics.size;
  }
}

void prepare_counters(Isolate* isolate, Loop* loop, void (*wake_main_thread)()) {
  constexpr int kPrepareHandle = 9;
  counted = new Counted{.isolate = isolate,
                        .loop = loop,
                        .wake = wake_main_thread,
                        .spaces = std::vector<Counted::Space>(api.space_count(isolate))};
  counted->origin -= api.idle_time(loop);
  refresh_counters(true);
  // The default loop is never closed, so neither is this.
  static void* const handle = calloc(1, api.handle_size(kPrepareHandle));
  if (handle == nullptr || api.prepare_init(loop, handle) != 0) return;
  api.prepare_start(handle, before_waiting);
  api.unref(handle);
  counters::add_finder(add_all);
}

}  // namespace sonde::v8
