#include "runtimes/mono/api.h"

#include <dlfcn.h>

#include <memory>

namespace sonde::mono {

std::string Api::load() {
#define SONDE_LOAD(Result, name, ...)                                            \
  (name) = reinterpret_cast<decltype(name)>(dlsym(RTLD_DEFAULT, "mono_" #name)); \
  if ((name) == nullptr) return "mono_" #name;
  SONDE_MONO_FUNCTIONS(SONDE_LOAD)
#undef SONDE_LOAD
  return {};
}

std::string Api::take(char* text) const {
  const std::unique_ptr<char, void (*)(void*)> owner(text, free);
  return text != nullptr ? text : "";
}

void Api::set_callback(const char* event, void* callback) const {
  const std::string name = std::string("mono_profiler_set_") + event + "_callback";
  if (const auto set = reinterpret_cast<void (*)(void*, void*)>(dlsym(RTLD_DEFAULT, name.c_str())))
    set(profiler, callback);
}

}  // namespace sonde::mono
