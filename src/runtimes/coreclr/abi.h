#pragma once

// The parts of CoreCLR's profiling interface that Sonde uses. Slot numbers count from QueryInterface, in the
// order of corprof.idl and cor.h (dotnet/diagnostics, src/shared/inc).

#include <array>
#include <cstdint>
#include <string>

namespace sonde::clr {

using Result = uint32_t;  // HRESULT
using FunctionId = uintptr_t;
using ClassId = uintptr_t;
using ModuleId = uintptr_t;
using ThreadId = uintptr_t;

constexpr Result kOk = 0;
constexpr Result kNoInterface = 0x80004002;
constexpr bool succeeded(Result result) { return static_cast<int32_t>(result) >= 0; }

struct Guid {
  uint32_t first;
  uint16_t second;
  uint16_t third;
  std::array<uint8_t, 8> rest;
  bool operator==(const Guid&) const = default;
};

constexpr Guid kProfilerInfo13{0x6E6C7EE2, 0x0701, 0x4EC2, {0x9D, 0x29, 0x2E, 0x87, 0x33, 0xB6, 0x69, 0x34}};
constexpr Guid kMetaDataImport{0x7DAC8207, 0xD3AE, 0x4C75, {0x9B, 0x67, 0x92, 0x80, 0x1A, 0x49, 0x7D, 0x44}};

constexpr uint32_t kMonitorModuleLoads = 0x4;
constexpr uint32_t kMonitorJitCompilation = 0x20;
constexpr uint32_t kMonitorExceptions = 0x40;
constexpr uint32_t kMonitorThreads = 0x200;
constexpr uint32_t kMonitorSuspends = 0x10000;
constexpr uint32_t kEnableStackSnapshot = 0x10000000;
constexpr uint32_t kHighMonitorDynamicFunctionUnloads = 0x4;
constexpr uint32_t kHighBasicGc = 0x10;
constexpr uint32_t kHighMonitorEventPipe = 0x80;

constexpr uint32_t kModuleDynamic = 0x4;
constexpr uint32_t kModuleFlatLayout = 0x20;

constexpr uint32_t kSuspendForGc = 1;
constexpr uint32_t kSuspendForGcPrep = 7;
constexpr int kOldestGeneration = 2;

// A pointer to a COM object.
class Object {
 public:
  Object() = default;
  explicit Object(void* self) : self_(self) {}
  explicit operator bool() const { return self_ != nullptr; }

  // The arguments' types must be as wide as the parameters'.
  template <class... Arguments>
  Result call(size_t slot, Arguments... arguments) const {
    using Method = Result (*)(void*, Arguments...);
    return (*static_cast<Method**>(self_))[slot](self_, arguments...);
  }
  Object query(const Guid& interface) const {
    void* other = nullptr;
    return Object(succeeded(call(0, &interface, &other)) ? other : nullptr);
  }
  void release() const { call(2); }

 private:
  void* self_ = nullptr;
};

// Ends in U+FFFD at an unpaired surrogate.
std::string to_utf8(std::u16string_view text);

// A buffer for the calls that return text.
struct Text {
  static constexpr uint32_t kCapacity = 4096;
  char16_t data[kCapacity];
  uint32_t length = 0;

  Text() { data[0] = 0; }
  std::string utf8() {
    data[kCapacity - 1] = 0;
    return to_utf8(data);
  }
};

}  // namespace sonde::clr
