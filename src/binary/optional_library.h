#pragma once

#include <dlfcn.h>

// For a library that is loaded only when it is needed, so that Sonde starts sooner and runs without it. Gives
// the function with its declared type, from the handle that dlopen returned.
#define SONDE_FROM(library, name)                                                            \
  [] {                                                                                       \
    static const auto function = reinterpret_cast<decltype(&(name))>(dlsym(library, #name)); \
    return function;                                                                         \
  }()
