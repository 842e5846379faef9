#include "runtimes/v8/api.h"

#include <dlfcn.h>

namespace sonde::v8 {

const char* Api::load() {
  const char* missing = nullptr;
  const auto bind = [&]<class Pointer>(Pointer& function, const char* name) {
    function = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
    if (function == nullptr && missing == nullptr) missing = name;
  };
  bind(version, "_ZN2v82V810GetVersionEv");
  bind(current_isolate, "_ZN2v87Isolate10GetCurrentEv");
  bind(current_context, "_ZN2v87Isolate17GetCurrentContextEv");
  bind(set_code_handler,
       "_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE");
  bind(code_range, "_ZN2v87Isolate12GetCodeRangeEPPvPm");
  bind(builtins_range, "_ZN2v87Isolate20GetEmbeddedCodeRangeEPPKvPm");
  bind(on_gc_start, "_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_S2_");
  bind(on_gc_end, "_ZN2v87Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_S2_");
  bind(space_count, "_ZN2v87Isolate18NumberOfHeapSpacesEv");
  bind(space_statistics, "_ZN2v87Isolate22GetHeapSpaceStatisticsEPNS_19HeapSpaceStatisticsEm");
  bind(heap_profiler, "_ZN2v87Isolate15GetHeapProfilerEv");
  bind(start_heap_sampling, "_ZN2v812HeapProfiler25StartSamplingHeapProfilerEmiNS0_13SamplingFlagsE");
  bind(stop_heap_sampling, "_ZN2v812HeapProfiler24StopSamplingHeapProfilerEv");
  bind(allocation_profile, "_ZN2v812HeapProfiler20GetAllocationProfileEv");
  bind(environment_of, "_ZN4node21GetCurrentEnvironmentEN2v85LocalINS0_7ContextEEE");
  bind(interrupt, "_ZN4node16RequestInterruptEPNS_11EnvironmentEPFvPvES2_");
  bind(at_exit, "_ZN4node6AtExitEPNS_11EnvironmentEPFvPvES2_");
  bind(node_version, "napi_get_node_version");
  bind(at_cleanup, "napi_add_env_cleanup_hook");
  bind(open_scope, "napi_open_handle_scope");
  bind(close_scope, "napi_close_handle_scope");
  bind(event_loop, "napi_get_uv_event_loop");
  bind(create_function, "napi_create_function");
  bind(set_property, "napi_set_named_property");
  bind(arguments, "napi_get_cb_info");
  bind(get_text, "napi_get_value_string_utf8");
  bind(get_number, "napi_get_value_double");
  bind(create_text, "napi_create_string_utf8");
  bind(create_number, "napi_create_double");
  bind(throw_error, "napi_throw_error");
  bind(default_loop, "uv_default_loop");
  bind(handle_size, "uv_handle_size");
  bind(prepare_init, "uv_prepare_init");
  bind(prepare_start, "uv_prepare_start");
  bind(unref, "uv_unref");
  bind(idle_time, "uv_metrics_idle_time");
  return missing;
}

std::string Api::text(Addon* addon, Value value) const {
  size_t length = 0;
  if (value == nullptr || get_text(addon, value, nullptr, 0, &length) != 0) return {};
  std::string text(length, '\0');
  get_text(addon, value, text.data(), length + 1, &length);
  return text;
}

}  // namespace sonde::v8
