#include "runtimes/coreclr/core_clr.h"

#include <link.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "binary/files.h"

namespace sonde::clr {
namespace {

constexpr const char* kRuntimeLibrary = "libcoreclr.so";

std::string find_single_file_host() {
  const auto is_runtime = [](dl_phdr_info* info, size_t, void*) {
    return std::string_view(info->dlpi_name).ends_with(kRuntimeLibrary) ? 1 : 0;
  };
  char program[PATH_MAX];
  if (dl_iterate_phdr(is_runtime, nullptr) != 0 || realpath("/proc/self/exe", program) == nullptr) return {};
  return base_name(program);
}

Region compile_region(uintptr_t base, const RuntimeFunction& function, Bytes unwind_info) {
  const Bytes code = bytes_at(base + function.begin, function.end - function.begin);
  return {.start = base + function.begin,
          .size = static_cast<uint32_t>(code.size()),
          .rows = compile_unwind_info(unwind_info, code).rows};
}

}  // namespace

CoreClr::CoreClr(Info info)
    : info_(info), version_(info.version()), single_file_host_(find_single_file_host()), modules_(info) {}

void CoreClr::listen() const {
  // JIT callbacks switch multicore JIT off, so they are used only where no library marks the JIT's frames.
  const uint32_t jit = single_file_host_.empty() ? 0 : kMonitorJitCompilation;
  info_.set_event_mask(kMonitorModuleLoads | kMonitorThreads | kMonitorSuspends | jit,
                       kHighMonitorDynamicFunctionUnloads);
}

Runtime::Facts CoreClr::facts() const {
  const char* rich = getenv("DOTNET_RichDebugInfo");
  // The runtime blocks its activation signal while it is on the alternate stack
  // (pal/src/exception/signal.cpp).
  return {.name = ".NET " + version_.text,
          .inlining_known = reads_debug_info() && rich != nullptr && std::string_view(rich) == "1",
          .greeting_signal = SIGRTMIN};
}

ModuleKind CoreClr::classify_library(const std::string& name) const {
  if (name.starts_with("libclrjit")) return ModuleKind::jit;
  const bool runtime = name == kRuntimeLibrary || name == single_file_host_ || name.starts_with("libclrgc") ||
                       name == "libhostfxr.so" || name == "libhostpolicy.so";
  return runtime ? ModuleKind::runtime : ModuleKind::native;
}

void CoreClr::begin(Definitions& definitions) {
  names_.emplace(info_, modules_, definitions);
  for (const ModuleId module : info_.modules()) modules_.add(module);
}

void CoreClr::end() noexcept { info_.set_event_mask(0, 0); }

void CoreClr::forget_function(FunctionId function) {
  if (names_) names_->forget(function);
}

void CoreClr::forget_module(ModuleId module) {
  if (names_) names_->forget_all();
  modules_.remove(module);
}

std::optional<Region> CoreClr::find_ready_to_run(const PeImage& image, FunctionId function,
                                                 uintptr_t address) const {
  const auto entry = find_runtime_function(image.runtime_functions(), address - image.base());
  if (!entry) return std::nullopt;
  Region region = compile_region(image.base(), *entry, image.at(entry->unwind_info));
  region.tier = Tier::ready_to_run;
  region.owner = function;
  return region;
}

// `first` is the method's first code, unless that was ReadyToRun.
Tier CoreClr::tier_of(const JitCode& code, const std::optional<JitCode>& first) const {
  const RuntimeFunction body = code.body();
  const Prologue prologue = compile_unwind_info(code.unwind_info(body), {}).prologue;
  if (prologue.continues_a_frame) return Tier::osr;
  if (!reads_debug_info()) return Tier::none;
  if (!first) return Tier::tier1;
  // With no variables to go by: tier 0 is compiled again only to add counters, which never makes it smaller.
  const bool shrank = body.end - body.begin < first->body().end - first->body().begin;
  return code.optimized(prologue).value_or(shrank) ? Tier::tier1 : Tier::tier0;
}

std::optional<Region> CoreClr::find_jitted(const JitCode& code, uintptr_t address,
                                           const std::optional<JitCode>& first) const {
  const auto entry = find_runtime_function(code.runtime_functions(), address - code.base());
  if (!entry) return std::nullopt;
  Region region = compile_region(code.base(), *entry, code.unwind_info(*entry));
  try {
    region.tier = tier_of(code, first);
  } catch (const Malformed&) {
    region.tier = Tier::none;
  }
  return region;
}

std::optional<Region> CoreClr::find(uintptr_t address) try {
  const FunctionId function = info_.function_at(address);
  if (function == 0) return std::nullopt;
  if (const PeImage* image = modules_.image_at(address)) return find_ready_to_run(*image, function, address);

  const std::vector<uintptr_t> starts = info_.code_starts(function, address);
  uintptr_t start = 0;
  for (const uintptr_t candidate : starts) start = candidate <= address ? std::max(start, candidate) : start;
  if (const auto code = JitCode::at(start, function)) {
    auto region =
        find_jitted(*code, address, start == starts.front() ? code : JitCode::at(starts.front(), function));
    if (region) region->owner = function, region->entry = start;
    return region;
  }
  if (const PeImage* image = start != 0 ? modules_.search_for_image(address) : nullptr) {
    return find_ready_to_run(*image, function, address);
  }
  return Region{.start = address, .size = 1, .owner = function};
} catch (const Malformed&) {
  return std::nullopt;
}

std::vector<JitCode::InlineFrame> CoreClr::inline_frames(const Region& region, uintptr_t address) const try {
  const auto code =
      region.entry != 0 && reads_debug_info() ? JitCode::at(region.entry, region.owner) : std::nullopt;
  return code ? code->inline_frames(std::max(address, region.entry)) : std::vector<JitCode::InlineFrame>();
} catch (const Malformed&) {
  return {};
}

uint32_t CoreClr::il_offset(const Region& region, uintptr_t address) const {
  constexpr auto kPrologue = static_cast<uint32_t>(-2);
  uintptr_t entry = region.entry;
  if (region.tier == Tier::ready_to_run) {
    const std::vector<uintptr_t> starts = info_.code_starts(region.owner, address);
    entry = starts.empty() ? 0 : starts.front();
  }
  if (entry == 0) return JitCode::kNoOffset;
  // Code with no IL of its own, such as an epilogue, goes with the statement before it.
  Info::IlRange best{JitCode::kNoOffset, 0, 0};
  for (Info::IlRange range : info_.il_map(entry)) {
    if (range.il_offset == kPrologue && range.native_start == 0) range.il_offset = 0;
    if (static_cast<int32_t>(range.il_offset) < 0 || entry + range.native_start > address) continue;
    if (range.native_start >= best.native_start) best = range;
  }
  return best.il_offset;
}

record::Location CoreClr::describe(const Region& region, uintptr_t address) {
  std::vector<JitCode::InlineFrame> frames = inline_frames(region, address);
  if (frames.empty()) {
    const bool wants_line = names_->get(region.owner).has_pdb;
    frames.push_back({region.owner, wants_line ? il_offset(region, address) : JitCode::kNoOffset});
  }
  record::Location location{.tier = region.tier};
  for (auto& frame : frames) {
    const FunctionNames::Named named = names_->get(frame.function);
    // .NET 10 leaves the offsets of inlined calls uninitialised.
    if (named.has_pdb && !frame.inlinees.empty() && version_.major >= 10) {
      frame.il_offset = names_->call_offset(frame.function, frame.inlinees, frame.next_inlinee)
                            .value_or(JitCode::kNoOffset);
    }
    location.frames.push_back(
        {.function = named.id, .il_offset_plus_one = named.has_pdb ? frame.il_offset + 1 : 0});
  }
  if (names_->get(region.owner).dynamic) location.tier = Tier::tier1;
  return location;
}

}  // namespace sonde::clr
