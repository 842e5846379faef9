// Stands in for an APM agent: a main CLR profiler that watches the JIT, and says at exit what it saw. With
// WATCH_COLLECTIONS set it has COR_PRF_MONITOR_GC too, and prints what each collection moved and left in
// place.

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

using Slot = void*;
std::atomic<int> compiled;

uint32_t succeed() { return 0; }
uint32_t query(void* self, const void* /*interface*/, void** result) { return *result = self, 0; }
uint32_t count_method() { return ++compiled, 0; }
uint32_t shutdown() { return std::fprintf(stderr, "other profiler saw %d methods\n", compiled.load()), 0; }

std::atomic<uint64_t> moved;
std::atomic<uint64_t> in_place;
std::atomic<bool> compacted;
constexpr uint32_t kNoMore =
    0x80004005;  // stops the older callback for the same ranges, and the walk of the heap

uint32_t refuse() { return kNoMore; }
uint32_t add_moved(void* /*self*/, uint32_t count, const uintptr_t* from, const uintptr_t* to,
                   const size_t* sizes) {
  for (uint32_t i = 0; i < count; ++i) (from[i] == to[i] ? in_place : moved) += sizes[i];
  return compacted = true, kNoMore;
}
uint32_t add_surviving(void* /*self*/, uint32_t count, const uintptr_t* /*starts*/, const size_t* sizes) {
  for (uint32_t i = 0; i < count; ++i) in_place += sizes[i];
  return kNoMore;
}
uint32_t print_collection() {
  std::fprintf(stderr, "collection %d %lu %lu\n", compacted.exchange(false) ? 1 : 0, moved.exchange(0),
               in_place.exchange(0));
  return 0;
}

uint32_t initialize(void* /*self*/, Slot** info) {
  constexpr int kSetEventMask = 16;
  constexpr uint32_t kJitAndThreads = 0x220;
  constexpr uint32_t kMonitorGc = 0x80;
  return reinterpret_cast<uint32_t (*)(void*, uint32_t)>((*info)[kSetEventMask])(
      info, kJitAndThreads | (getenv("WATCH_COLLECTIONS") != nullptr ? kMonitorGc : 0));
}

struct Object {
  Object() {
    for (Slot& slot : slots) slot = reinterpret_cast<Slot>(succeed);
    slots[0] = reinterpret_cast<Slot>(query);
  }
  Slot* table = slots;
  Slot slots[98]{};
};

uint32_t create(void* /*self*/, void* /*outer*/, const void* /*interface*/, void** result) {
  static Object callback;
  callback.slots[3] = reinterpret_cast<Slot>(initialize);
  callback.slots[4] = reinterpret_cast<Slot>(shutdown);
  callback.slots[24] = reinterpret_cast<Slot>(count_method);
  callback.slots[52] = reinterpret_cast<Slot>(refuse);
  callback.slots[75] = reinterpret_cast<Slot>(print_collection);
  callback.slots[87] = reinterpret_cast<Slot>(add_moved);
  callback.slots[88] = reinterpret_cast<Slot>(add_surviving);
  return *result = &callback, 0;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] uint32_t DllGetClassObject(const void* /*class_id*/,
                                                                     const void* /*interface*/,
                                                                     void** result) {
  static Object factory;
  factory.slots[3] = reinterpret_cast<Slot>(create);
  return *result = &factory, 0;
}
