// Stands in for an APM agent: a main CLR profiler that watches the JIT, and says at exit what it saw.

#include <atomic>
#include <cstdint>
#include <cstdio>

namespace {

using Slot = void*;
std::atomic<int> compiled;

uint32_t succeed() { return 0; }
uint32_t query(void* self, const void* /*interface*/, void** result) { return *result = self, 0; }
uint32_t count_method() { return ++compiled, 0; }
uint32_t shutdown() { return std::fprintf(stderr, "other profiler saw %d methods\n", compiled.load()), 0; }

uint32_t initialize(void* /*self*/, Slot** info) {
  constexpr int kSetEventMask = 16;
  constexpr uint32_t kJitAndThreads = 0x220;
  return reinterpret_cast<uint32_t (*)(void*, uint32_t)>((*info)[kSetEventMask])(info, kJitAndThreads);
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
