#pragma once

// The functions of V8, Node.js and libuv that the agent calls, found by name in the running process. Their
// declarations are the same from Node.js 18 to 25, so one build needs none of their headers.

#include <cstdint>
#include <span>
#include <string>

namespace sonde::v8 {

struct Isolate;
struct HeapProfiler;
struct Environment;
struct Loop;
struct Addon;                    // napi_env
struct Call;                     // napi_callback_info
using Value = const uintptr_t*;  // a handle, which is also a napi_value

// v8::JitCodeEvent, in v8-callbacks.h.
struct CodeEvent {
  enum Type : int { added, moved } type;
  enum Kind : int { bytecode, machine_code, wasm } kind;
  uintptr_t start;
  size_t size;
  Value function;
  void* user_data;
  void* wasm_source;
  union {
    const char* name;
    uintptr_t new_start;
  };
  size_t name_size;
};

// v8::AllocationProfile, in v8-profiler.h.
struct AllocationProfile {
  template <class Item>
  struct Vector {
    const Item* first;
    const Item* last;
    const Item* capacity;
    std::span<const Item> items() const { return {first, last}; }
  };
  struct Node {
    Value name;
    Value script_name;
    int script_id;
    int position;
    int line;
    int column;
    uint32_t id;
    Vector<const Node*> children;
  };
  struct Sample {
    uint32_t node;
    size_t size;
    unsigned count;
    uint64_t id;
  };
  virtual const Node* root() = 0;
  virtual const Vector<Sample>& samples() = 0;
  virtual ~AllocationProfile() = default;
};

struct SpaceStatistics {
  const char* name;
  size_t size;
  size_t used;
  size_t more[8];  // room for what later versions add
};

struct Api {
  using Task = void (*)(void* data);
  using GcCallback = void (*)(Isolate*, int type, int flags, void* data);
  using Function = Value (*)(Addon*, Call*);

  const char* (*version)();
  Isolate* (*current_isolate)();
  Value (*current_context)(Isolate*);

  void (*set_code_handler)(Isolate*, int options, void (*)(const CodeEvent*));
  void (*code_range)(Isolate*, uintptr_t* start, size_t* size);
  void (*builtins_range)(Isolate*, uintptr_t* start, size_t* size);
  void (*on_gc_start)(Isolate*, GcCallback, void* data, int types);
  void (*on_gc_end)(Isolate*, GcCallback, void* data, int types);
  size_t (*space_count)(Isolate*);
  bool (*space_statistics)(Isolate*, SpaceStatistics*, size_t index);
  HeapProfiler* (*heap_profiler)(Isolate*);
  bool (*start_heap_sampling)(HeapProfiler*, uint64_t interval, int depth, int flags);
  void (*stop_heap_sampling)(HeapProfiler*);
  AllocationProfile* (*allocation_profile)(HeapProfiler*);

  Environment* (*environment_of)(Value context);
  // Runs the task on that thread, whether it is busy or idle.
  void (*interrupt)(Environment*, Task, void* data);
  void (*at_exit)(Environment*, Task, void* data);

  int (*node_version)(Addon*, const uint32_t** numbers);
  int (*at_cleanup)(Addon*, Task, void* data);
  int (*open_scope)(Addon*, void** scope);
  int (*close_scope)(Addon*, void* scope);
  int (*event_loop)(Addon*, Loop**);
  int (*create_function)(Addon*, const char* name, size_t size, Function, void* data, Value*);
  int (*set_property)(Addon*, Value object, const char* name, Value);
  int (*arguments)(Addon*, Call*, size_t* count, Value* values, Value* self, void** data);
  int (*get_text)(Addon*, Value, char* buffer, size_t size, size_t* length);
  int (*get_number)(Addon*, Value, double*);
  int (*create_text)(Addon*, const char* text, size_t size, Value*);
  int (*create_number)(Addon*, double, Value*);
  int (*throw_error)(Addon*, const char* code, const char* message);

  Loop* (*default_loop)();
  size_t (*handle_size)(int type);
  int (*prepare_init)(Loop*, void* handle);
  int (*prepare_start)(void* handle, void (*)(void* handle));
  void (*unref)(void* handle);
  uint64_t (*idle_time)(Loop*);

  // Returns the first that is missing, or null.
  const char* load();
  // Empty for a value that is no string.
  std::string text(Addon* addon, Value value) const;
};

inline Api api;

class HandleScope {
 public:
  explicit HandleScope(Addon* addon) : addon_(addon) { api.open_scope(addon, &scope_); }
  HandleScope(const HandleScope&) = delete;
  HandleScope& operator=(const HandleScope&) = delete;
  ~HandleScope() { api.close_scope(addon_, scope_); }

 private:
  Addon* addon_;
  void* scope_ = nullptr;
};

}  // namespace sonde::v8
