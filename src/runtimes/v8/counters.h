#pragma once

#include "runtimes/v8/api.h"

namespace sonde::v8 {

// The main thread's heap spaces and event loop. Both are for that thread, and cost next to nothing until
// counters are first read.
void prepare_counters(Isolate* isolate, Loop* loop, void (*wake_main_thread)());
void refresh_counters(bool at_once = false);

}  // namespace sonde::v8
