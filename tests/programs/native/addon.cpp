// A Node.js addon with no frame pointers, which calls back into JavaScript.

#include <cstddef>

extern "C" {

int napi_get_cb_info(void* env, void* call, size_t* count, void** values, void** self, void** data);
int napi_call_function(void* env, void* self, void* function, size_t count, void** values, void** result);
int napi_create_function(void* env, const char* name, size_t size, void* (*call)(void*, void*), void* data,
                         void** result);
int napi_set_named_property(void* env, void* object, const char* name, void* value);

[[gnu::noinline]] static void* addon_calls_back(void* env, void* call) {
  size_t count = 1;
  void* function = nullptr;
  void* self = nullptr;
  napi_get_cb_info(env, call, &count, &function, &self, nullptr);
  napi_call_function(env, self, function, 0, nullptr, &self);
  return self;
}

[[gnu::visibility("default")]] void* napi_register_module_v1(void* env, void* exports) {
  void* function = nullptr;
  napi_create_function(env, "", 0, addon_calls_back, nullptr, &function);
  napi_set_named_property(env, exports, "callBack", function);
  return exports;
}
}
