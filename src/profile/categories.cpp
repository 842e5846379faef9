#include "profile/categories.h"

#include <algorithm>
#include <optional>

namespace sonde {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_framework(const std::string& assembly) {
  return starts_with_any(
             assembly, {"System.", "Microsoft.AspNetCore", "Microsoft.Extensions.", "Microsoft.Win32.",
                        "Microsoft.CSharp", "Microsoft.VisualBasic", "Microsoft.Net.Http.", "FSharp.Core"}) &&
         assembly != "System.Management.Automation";
}

// In a NativeAOT program all of it is in one file, and only the symbols tell.
std::optional<Category> by_linked_name(const std::string& name) {
  if (starts_with_any(name, {"WKS::", "SVR::"})) return Category::gc;
  if (starts_with_any(name,
                      {"S_P_", "System_", "Microsoft_AspNetCore", "Microsoft_Extensions_", "String__"})) {
    return Category::framework;
  }
  if (starts_with_any(name, {"Rhp", "RhNew", "RhAlloc"})) return Category::runtime;
  return std::nullopt;
}

// Nothing when it is whatever its caller is.
std::optional<Category> own_category(const Profile& profile, Profile::Index frame) {
  const Profile::Function& function = profile.function_of(frame);
  const Profile::Module& module = profile.module_of(frame);
  if (function.module == 0) {
    if (function.name.starts_with("[stub")) return std::nullopt;
    if (function.name.starts_with("[dynamic]")) return Category::user;
    return function.name == "[start-up]" ? Category::runtime : Category::unknown;
  }
  if (module.kind == ModuleKind::jit) return Category::jit;
  if (module.kind == ModuleKind::runtime) return Category::runtime;
  if (module.kind != ModuleKind::managed) return Category::native;
  const auto linked = profile.frames[frame].tier == Tier::none ? by_linked_name(function.name) : std::nullopt;
  return linked.value_or(is_framework(module.name) ? Category::framework : Category::user);
}

}  // namespace

bool is_managed(const Profile& profile, Profile::Index frame) {
  return profile.frames[frame].tier != Tier::none || profile.module_of(frame).kind == ModuleKind::managed;
}

Categories::Categories(const Profile& profile) : by_stack_(profile.stacks.size(), Category::unknown) {
  std::vector<std::optional<Category>> by_frame;
  for (size_t frame = 0; frame < profile.frames.size(); ++frame)
    by_frame.push_back(own_category(profile, frame));
  for (size_t index = 1; index < by_stack_.size(); ++index) {
    const Category caller = by_stack_[profile.stacks[index].caller];
    const Category own = by_frame[profile.stacks[index].frame].value_or(caller);
    // The C library works for the runtime that calls it, and the runtime for the JIT or the GC.
    const bool in_runtime = caller == Category::jit || caller == Category::gc || caller == Category::runtime;
    by_stack_[index] = in_runtime && (own == Category::native || own == Category::runtime) ? caller : own;
  }
  for (const Profile::Thread& thread : profile.threads) {
    collects_.push_back(thread.name == ".NET BGC" || thread.name == ".NET Server GC");
  }
}

Category Categories::of(const Profile::Sample& sample) const {
  const Category category = by_stack_[sample.stack];
  if (category == Category::user || category == Category::framework) return category;
  if (sample.state == ThreadState::gc || collects_[sample.thread]) return Category::gc;
  return sample.state == ThreadState::jit ? Category::jit : category;
}

}  // namespace sonde
