#pragma once

// What ArkJS adds to a cpuprofile: a state at the end of each function's name, and the time in each state.
// The writer is ecmascript/dfx/cpu_profiler/samples_record.cpp in openharmony/arkcompiler_ets_runtime.

#include "binary/byte_reader.h"
#include "profile/profile.h"

namespace sonde::ark {

struct State {
  std::string_view suffix;
  const char* time_key;
  Tier tier = Tier::none;
  const char* module = nullptr;  // for code that is no script's
  ModuleKind kind = ModuleKind::managed;
};

// In the order in which their times are written.
inline constexpr State kStates[] = {
    {"(GC)", "gcTime"},
    {"(CINT)", "cInterpreterTime", Tier::c_interpreted},
    {"(AINT)", "asmInterpreterTime", Tier::interpreted},
    {"(AOT)", "aotTime", Tier::ahead_of_time},
    {"(AINT-D)", "asmInterpreterDeoptTime", Tier::deoptimized},
    {"(BUILTIN)", "builtinTime", Tier::none, "builtins", ModuleKind::runtime},
    {"(NAPI)", "napiTime", Tier::none, "Node-API", ModuleKind::native},
    {"(ARKUI_ENGINE)", "arkuiEngineTime", Tier::none, "ArkUI", ModuleKind::native},
    {"(RUNTIME)", "runtimeTime", Tier::none, "Ark runtime", ModuleKind::runtime},
    {"(JIT)", "jitTime", Tier::optimized},
    {"", "otherTime"},
};
inline constexpr const State& kGc = kStates[0];
inline constexpr const State& kOther = kStates[std::size(kStates) - 1];

// Takes the state off a name, with a deoptimization's reason or a native function's address.
const State& take_state(std::string& name);
const State& state_of(const Profile& profile, Profile::Index frame);

// Ark does not escape names. Returns the text with that made good.
std::string with_names_escaped(Bytes text);

}  // namespace sonde::ark
