#pragma once

// The part of Mono's embedding API that the agent uses. It is looked up in the process, so nothing is linked.

#include <cstddef>
#include <cstdint>
#include <string>

namespace sonde::mono {

struct Class;
struct Counter;
struct Domain;
struct Image;
struct JitInfo;
struct Method;
struct Object;
struct Type;
struct SourceLocation {
  const char* file;
  uint32_t row;
};

// Unless it says otherwise, a function needs a thread that Mono knows, which the writer is not.
#define SONDE_MONO_FUNCTIONS(F)                                                       \
  F(void*, profiler_create, void*)                                                    \
  F(int, profiler_enable_allocations)                                                 \
  F(char*, get_runtime_build_info)                                                    \
  F(void, free, void*)                                                                \
  F(void, dllmap_insert, Image*, const char*, const char*, const char*, const char*)  \
  F(Domain*, get_root_domain)                                                         \
  F(Domain*, domain_get)                                                              \
  F(const char*, jit_info_get_code_start, JitInfo*)                                   \
  F(int, jit_info_get_code_size, JitInfo*)                                            \
  F(uint32_t, method_get_token, Method*)                                              \
  F(Class*, method_get_class, Method*)                                                \
  F(char*, method_full_name, Method*, int with_signature)                             \
  F(Image*, class_get_image, Class*)                                                  \
  F(uint32_t, class_get_type_token, Class*)                                           \
  F(Type*, class_get_type, Class*)                                                    \
  F(char*, type_full_name, Type*)                                                     \
  F(const char*, image_get_filename, Image*)                                          \
  F(const char*, image_get_name, Image*)                                              \
  F(Class*, object_get_class, Object*)                                                \
  F(uint32_t, object_get_size, Object*)                                               \
  F(uint32_t, gchandle_new_weakref, Object*, int track_resurrection)                  \
  F(Object*, gchandle_get_target, uint32_t)                                           \
  F(void, gchandle_free, uint32_t)                                                    \
  F(void*, threads_enter_gc_unsafe_region, void** stack)                              \
  F(void, threads_exit_gc_unsafe_region, void* cookie, void** stack)                  \
  F(void*, threads_enter_gc_safe_region, void** stack)                                \
  F(void, threads_exit_gc_safe_region, void* cookie, void** stack)                    \
  F(int, debug_enabled)                                                               \
  F(void, debug_init, int format)                                                     \
  /* These work on any thread. */                                                     \
  F(SourceLocation*, debug_lookup_source_location, Method*, uint32_t offset, Domain*) \
  F(void, debug_free_source_location, SourceLocation*)                                \
  F(void, counters_foreach, int (*visit)(Counter*, void*), void* data)                \
  F(int, counters_sample, Counter*, void* buffer, int size)                           \
  F(const char*, counter_get_name, Counter*)                                          \
  F(uint32_t, counter_get_type, Counter*)                                             \
  F(uint32_t, counter_get_section, Counter*)                                          \
  F(uint32_t, counter_get_unit, Counter*)                                             \
  F(uint32_t, counter_get_variance, Counter*)                                         \
  F(size_t, counter_get_size, Counter*)

struct Api {
#define SONDE_DECLARE(Result, name, ...) Result (*name)(__VA_ARGS__);
  SONDE_MONO_FUNCTIONS(SONDE_DECLARE)
#undef SONDE_DECLARE
  void* profiler;

  // Returns the name of a function that this Mono lacks, or nothing.
  std::string load();
  // Frees Mono's text.
  std::string take(char* text) const;
  // For one of metadata/profiler-events.h. A null callback switches it off. Any thread may call this.
  template <class... Arguments>
  void on(const char* event, void (*callback)(void* profiler, Arguments...)) const {
    set_callback(event, reinterpret_cast<void*>(callback));
  }

 private:
  void set_callback(const char* event, void* callback) const;
};

inline Api api;

// For a wait on one of Mono's threads, which must not hold up a collection.
class GcSafe {
 public:
  GcSafe() = default;
  GcSafe(const GcSafe&) = delete;
  GcSafe& operator=(const GcSafe&) = delete;
  ~GcSafe() {
    api.threads_exit_gc_safe_region(safe_, &stack_);
    api.threads_exit_gc_unsafe_region(unsafe_, &stack_);
  }

 private:
  void* stack_ = nullptr;
  // Mono aborts if a thread is made safe twice, and does not say which it is.
  void* unsafe_ = api.threads_enter_gc_unsafe_region(&stack_);
  void* safe_ = api.threads_enter_gc_safe_region(&stack_);
};

}  // namespace sonde::mono
