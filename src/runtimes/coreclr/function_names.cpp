#include "runtimes/coreclr/function_names.h"

#include "metadata/il_calls.h"
#include "runtimes/coreclr/emitted_metadata.h"

namespace sonde::clr {
namespace {
// From .NET 9, exceptions are dispatched and waits are reported by managed code.
constexpr std::string_view kEventRaisers[] = {"System.Runtime.EH.", "System.Runtime.StackFrameIterator.",
                                              "System.Runtime.ExceptionServices.InternalCalls.",
                                              "System.Diagnostics.Tracing.NativeRuntimeEventSource."};
}  // namespace

template <class Use>
auto FunctionNames::with_metadata(const Info::Definition& definition, Use use) {
  const ImageMetadata* image = modules_.get(definition.module, definitions_).metadata.get();
  if (image != nullptr && image->has(definition.token)) return use(*image);
  return use(EmittedMetadata(info_.metadata_import(definition.module)));
}

// Empty when the code is shared between instantiations, so that the argument is not known.
std::string FunctionNames::argument_name(ClassId type, int depth, Qualify qualify) {
  constexpr int kMaxDepth = 6;
  if (type == 0 || depth > kMaxDepth) return {};
  if (const auto array = info_.array(type)) {
    const std::string element = argument_name(array->element, depth + 1, qualify);
    return element.empty() ? "" : element + "[" + std::string(array->rank - 1, ',') + "]";
  }
  const auto definition = info_.type(type);
  if (!definition) return {};
  const std::string name = with_metadata(*definition, [&](const Metadata& metadata) {
    const Names known = argument_names(definition->generic_arguments, depth + 1);
    const Names arguments = known_or_declared(metadata, definition->token, known);
    const std::string plain = sonde::type_name(metadata, definition->token, arguments, Qualify::no);
    return qualify == Qualify::no || is_keyword(plain)
               ? plain
               : sonde::type_name(metadata, definition->token, arguments, qualify);
  });
  return name == "__Canon" ? "" : name;
}

std::string FunctionNames::type_name(ClassId type, Qualify qualify) {
  try {
    if (std::string name = argument_name(type, 0, qualify); !name.empty()) return name;
  } catch (const Malformed&) {
    return "[unnamed type]";
  }
  return "[unnamed type]";
}

Names FunctionNames::argument_names(const std::vector<ClassId>& types, int depth) {
  Names names;
  for (const ClassId type : types) names.push_back(argument_name(type, depth));
  return names;
}

FunctionNames::Named FunctionNames::name(FunctionId function) {
  if (const auto dynamic = info_.dynamic_name(function)) {
    const bool stub = dynamic->starts_with("IL_STUB_");
    const std::string name = stub ? "[stub " + dynamic->substr(8) + "]" : "[dynamic] " + *dynamic;
    return {.id = definitions_.add(record::Function{.name = name}), .dynamic = true};
  }
  try {
    const auto definition = info_.function(function);
    if (!definition) throw Malformed("the runtime does not know the method");
    const auto type =
        definition->declaring_class != 0 ? info_.type(definition->declaring_class) : std::nullopt;
    MethodName name = with_metadata(*definition, [&](const Metadata& metadata) {
      return method_name(metadata, definition->token,
                         type ? argument_names(type->generic_arguments, 0) : Names(),
                         argument_names(definition->generic_arguments, 0));
    });
    const Modules::Module& module = modules_.get(definition->module, definitions_);
    const bool raises_events = std::ranges::any_of(
        kEventRaisers, [&](std::string_view type) { return name.text.starts_with(type); });
    return {definitions_.add(record::Function{.module = module.id,
                                              .name = std::move(name.text),
                                              .token = definition->token,
                                              .state_machine = name.state_machine}),
            module.has_pdb, false, raises_events};
  } catch (const Malformed&) {
    return {definitions_.add(record::Function{.name = "[unnamed method]"})};
  }
}

// Without the interface that an explicit implementation has in front, since a call may name either.
std::string FunctionNames::member_name(FunctionId function) {
  const auto definition = info_.function(function);
  if (!definition) throw Malformed("the runtime does not know the method");
  const std::string name = with_metadata(
      *definition, [&](const Metadata& metadata) { return metadata.method(definition->token).name; });
  return name.starts_with('.') ? name : name.substr(name.rfind('.') + 1);
}

std::optional<uint32_t> FunctionNames::call_offset(FunctionId caller, const std::vector<FunctionId>& inlinees,
                                                   size_t index) try {
  const auto definition = info_.function(caller);
  const Modules::Module* module = definition ? &modules_.get(definition->module, definitions_) : nullptr;
  if (module == nullptr || !module->metadata) return std::nullopt;
  const std::string name = member_name(inlinees[index]);
  std::vector<uint32_t> offsets;
  for (const IlCall& call : find_calls(module->image->at(module->metadata->body_rva(definition->token)))) {
    if (module->metadata->callee_name(call.token) == name) offsets.push_back(call.offset);
  }
  if (offsets.size() == 1) return offsets.front();
  // Several calls by that name can be told apart only if all of them were inlined.
  size_t earlier = 0;
  size_t count = 0;
  for (size_t i = 0; i < inlinees.size(); ++i) {
    if (i == index) earlier = count;
    if (member_name(inlinees[i]) == name) ++count;
  }
  return count == offsets.size() ? std::optional(offsets[earlier]) : std::nullopt;
} catch (const Malformed&) {
  return std::nullopt;
}

FunctionNames::Named FunctionNames::get(FunctionId function) {
  constexpr size_t kMaxRemembered = 25'000;
  if (const auto found = named_.find(function); found != named_.end()) return found->second;
  if (named_.size() == kMaxRemembered) forget_all();
  return named_[function] = name(function);
}

}  // namespace sonde::clr
