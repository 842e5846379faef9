#include "runtimes/mono/mono.h"

#include <dlfcn.h>

#include "agent/session.h"
#include "metadata/method_names.h"
#include "metadata/pe_image.h"
#include "runtimes/mono/frames.h"
#include "runtimes/mono/spelling.h"

namespace sonde::mono {

namespace {

// Mono makes the trampolines that call the JIT before it loads any profiler, so only their code shows them.
bool ends_trampolines_call(uintptr_t address) {
  constexpr Bytes kCallR11 = "\x41\xFF\xD3";
  const uintptr_t start = address + 1 - kCallR11.size();
  return sampling::readable(start) && sampling::readable(address) &&
         bytes_at(start, kCallR11.size()) == kCallR11;
}

}  // namespace

Runtime::Facts Mono::facts() const {
  // Mono keeps no record of inlining, and there is no setting to tell users of.
  return {.name = "Mono " + resident_.version,
          .events = resident_.lacks.empty() ? kAllEvents : 0,
          .inlining_known = true};
}

ModuleKind Mono::classify_library(const std::string& name) const {
  if (name.ends_with(".dll.so") || name.ends_with(".exe.so")) return ModuleKind::managed;
  const bool runtime = name == "mono" || name.starts_with("mono-") || name.starts_with("libmonosgen");
  return runtime ? ModuleKind::runtime : ModuleKind::native;
}

void Mono::introduce_threads(Session& session) { resident_.threads.introduce(session.threads()); }

void Mono::begin(Session& session, Definitions& definitions) {
  definitions_ = &definitions;
  if (!resident_.lacks.empty())
    definitions.notice("This Mono lacks " + resident_.lacks +
                       ", so it was not sampled. Use Mono 6.8 or later.");
  if (session.request().has(Event::lock))
    definitions.notice(
        "Mono reports waits for locks alone. For Task.Wait, SemaphoreSlim and the like, record with -e "
        "wall.");
}

std::optional<Region> Mono::find(uintptr_t address) {
  const auto code = resident_.code.at(address);
  if (!code && ends_trampolines_call(address)) return Region{.start = address, .size = 1, .owner = address};
  if (!code) return std::nullopt;
  Dl_info library;
  return Region{
      .start = code->start,
      .size = code->size,
      .tier = dladdr(reinterpret_cast<void*>(address), &library) != 0 ? Tier::ready_to_run : Tier::tier1,
      .rows = rows_of(bytes_at(code->start, code->size)),
      .owner = code->start};
}

Mono::Module& Mono::module_of(const std::shared_ptr<const CodeTable::Assembly>& assembly) {
  Module& module = modules_[assembly];
  if (module.id != 0) return module;
  const Bytes file = assembly->file.bytes();
  module.id = definitions_->add(record::Module{
      .kind = ModuleKind::managed, .name = assembly->name, .path = file.empty() ? "" : assembly->path});
  if (!file.empty())
    module.metadata = std::make_unique<ImageMetadata>(PeImage(file, PeImage::Layout::file).metadata());
  return module;
}

record::Function Mono::name(const CodeTable::Code& code) {
  if (!code.assembly) return {.name = "[stub]"};
  const MethodText text(code.text);
  if (text.wrapper == "dynamic-method") return {.name = "[dynamic] " + text.name};
  // The wrapper of a P/Invoke or an internal call is all the code that its method has.
  const bool external = text.wrapper == "managed-to-native" && !text.name.starts_with("__icall_wrapper");
  if (!text.wrapper.empty() && !external) return {.name = "[stub " + text.wrapper + "]"};
  record::Function function{.name = code.text.empty() ? "[unnamed method]" : text.type + "." + text.name};
  try {
    const Module& module = module_of(code.assembly);
    function.module = module.id;
    if (!module.metadata) return function;
    const auto tokens =
        external ? module.metadata->methods_named(code.token, text.name) : std::vector{code.token};
    if (tokens.size() != 1) return function;
    MethodName name = method_name(*module.metadata, tokens[0], text.type_arguments, text.method_arguments);
    return {.module = module.id,
            .name = std::move(name.text),
            .token = tokens[0],
            .state_machine = name.state_machine};
  } catch (const Malformed&) {
    return function;
  }
}

Mono::Function Mono::function_at(uintptr_t start) {
  Function& function = functions_[start];
  if (function.id != 0) return function;
  record::Function named = name(resident_.code.at(start).value_or(CodeTable::Code{}));
  function.stub = named.name.starts_with("[stub");
  function.id = definitions_->add(std::move(named));
  return function;
}

record::Location Mono::describe(const Region& region, uintptr_t address) {
  record::Frame frame{.function = function_at(region.start).id};
  if (const auto code = resident_.code.at(address); code && code->method != nullptr) {
    const std::unique_ptr<SourceLocation, void (*)(SourceLocation*)> source(
        api.debug_lookup_source_location(code->method, address - code->start, code->domain),
        api.debug_free_source_location);
    if (source && source->file != nullptr)
      frame.file = definitions_->source_file(source->file), frame.line = source->row;
  }
  return {.frames = {frame}, .tier = region.tier};
}

}  // namespace sonde::mono
