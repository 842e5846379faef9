#include "formats/ark.h"

#include <fmt/core.h>

namespace sonde::ark {
namespace {

const State& with_suffix(std::string_view suffix) {
  return *std::ranges::find(kStates, suffix, &State::suffix);
}

}  // namespace

const State& take_state(std::string& name) {
  const auto cut_last = [&](std::string_view opening) {
    if (name.ends_with(')')) name.resize(std::min(name.rfind(opening), name.size()));
  };
  cut_last("(DEOPT:");
  const State& state =
      *std::ranges::find_if(kStates, [&](const State& one) { return name.ends_with(one.suffix); });
  name.resize(name.size() - state.suffix.size());
  if (state.module != nullptr) cut_last("(0x");
  return state;
}

const State& state_of(const Profile& profile, Profile::Index frame) {
  const Profile::Module& module = profile.module_of(frame);
  const Tier tier = profile.frames[frame].tier;
  if (profile.function_of(frame).name == "[GC]") return kGc;
  for (const State& state : kStates) {
    if (state.module != nullptr ? module.name == state.module : tier != Tier::none && tier == state.tier)
      return state;
  }
  if (tier != Tier::none) return with_suffix(tier == Tier::ready_to_run ? "(AOT)" : "(JIT)");
  if (module.name.empty() || module.kind == ModuleKind::managed) return kOther;
  return with_suffix(module.kind == ModuleKind::native ? "(NAPI)"
                     : module.name == "V8"             ? "(BUILTIN)"
                                                       : "(RUNTIME)");
}

std::string with_names_escaped(Bytes text) {
  constexpr Bytes kKey = R"("functionName":")";
  std::string escaped;
  for (size_t key = text.find(kKey); key != Bytes::npos; key = text.find(kKey)) {
    escaped += text.substr(0, key + kKey.size());
    text.remove_prefix(key + kKey.size());
    for (; !text.empty() && !text.starts_with(R"(","moduleName":)") &&
           !text.starts_with(R"(","scriptId":)") && !text.starts_with(R"(","lineNumber":)");
         text.remove_prefix(1)) {
      const auto byte = static_cast<unsigned char>(text[0]);
      escaped += byte < ' ' || byte == '"' || byte == '\\' ? fmt::format("\\u{:04x}", byte)
                                                           : std::string(1, text[0]);
    }
  }
  return escaped += text;
}

}  // namespace sonde::ark
