// The C# compiler names what it generates "<Parent>k__detail", where k is the kind: GeneratedNames.cs in
// dotnet/roslyn.

#include "metadata/method_names.h"

#include <algorithm>
#include <optional>

namespace sonde {
namespace {

constexpr std::string_view kDisplayClass = "<>c__DisplayClass";

struct Generated {
  std::string parent;
  char kind;
  std::string detail;
};

std::optional<Generated> parse_generated(const std::string& name) {
  const size_t close = name.rfind('>');
  if (!name.starts_with('<') || close == std::string::npos || close < 2) return std::nullopt;
  Generated generated{name.substr(1, close - 1), name[close + 1],
                      name.substr(std::min(close + 4, name.size()))};
  std::ranges::replace(generated.parent, '-', '.');  // a type's name cannot hold the dots of "IFoo.Bar"
  return generated;
}

bool mentions_type(Bytes attribute, const std::string& type) {
  const size_t at = attribute.rfind(type);
  return at != Bytes::npos && attribute.substr(at + type.size()).starts_with('\0');
}

// The async method or iterator whose state machine `type` is; 0 if it is none.
uint32_t kickoff_of(const Metadata& metadata, const Metadata::Type& type) {
  const auto generated = parse_generated(type.name);
  if (!generated || generated->kind != 'd' || type.enclosing == 0) return 0;
  const std::vector<uint32_t> candidates = metadata.methods_named(type.enclosing, generated->parent);
  if (candidates.size() == 1) return candidates.front();
  // Among overloads, an attribute names each one's state machine.
  const std::string suffix = type.name.substr(type.name.rfind('>'));
  for (const uint32_t candidate : candidates) {
    for (const Bytes attribute : metadata.attribute_values(candidate)) {
      if (mentions_type(attribute, suffix)) return candidate;
    }
  }
  return 0;
}

// "Main.lambda#0" for "<Main>b__3_0", and "Main.Local" for "<Main>g__Local|3_0". The 3 tells overloads of
// Main apart, and is kept only when there are some.
std::string member_name(const Metadata& metadata, const std::string& name, uint32_t declared_in,
                        const std::string& closure) {
  const auto generated = parse_generated(name);
  if (!generated) return name;
  if (generated->kind == '$' || generated->kind == '\0') return generated->parent;  // top-level statements
  if (generated->kind != 'b' && generated->kind != 'g') return name;

  const std::string& detail = generated->detail;
  const std::string ordinals = detail.substr(detail.find('|') + 1);
  std::string parent = member_name(metadata, generated->parent, declared_in, "");
  if (metadata.methods_named(declared_in, generated->parent).size() > 1) {
    const std::string numbered =
        closure.starts_with(kDisplayClass) ? closure.substr(kDisplayClass.size()) : ordinals;
    parent += "#" + numbered.substr(0, numbered.find('_'));
  }
  if (generated->kind == 'g') return parent + "." + detail.substr(0, detail.find('|'));
  return parent + ".lambda#" + ordinals.substr(ordinals.find('_') + 1);
}

// True when an overload would read the same without namespaces.
bool needs_namespaces(const Metadata& metadata, uint32_t token, const Metadata::Method& method) {
  const std::vector<uint32_t> overloads = metadata.overloads(token, method.type);
  if (overloads.size() < 2) return false;
  const auto parameters = [&](Bytes signature, Qualify qualify) {
    return spell_signature(metadata, signature, {}, {}, qualify).parameters;
  };
  const std::string own = parameters(method.signature, Qualify::no);
  return std::ranges::any_of(overloads, [&](uint32_t other) {
    const Bytes signature = metadata.method(other).signature;
    return other != token && parameters(signature, Qualify::no) == own &&
           parameters(signature, Qualify::yes) != parameters(method.signature, Qualify::yes);
  });
}

std::string plain_name(const Metadata& metadata, uint32_t token, Names type_arguments,
                       Names method_arguments) {
  const Metadata::Method method = metadata.method(token);
  const Metadata::Type type = metadata.type(method.type);
  type_arguments = known_or_declared(metadata, method.type, std::move(type_arguments));
  method_arguments = known_or_declared(metadata, token, std::move(method_arguments));

  const bool in_closure = type.name.starts_with("<>c") && type.enclosing != 0 && method.name.starts_with('<');
  const uint32_t declared_in = in_closure ? type.enclosing : method.type;
  const Signature signature =
      spell_signature(metadata, method.signature, type_arguments, method_arguments,
                      needs_namespaces(metadata, token, method) ? Qualify::yes : Qualify::no);
  const bool converts = method.name.starts_with("op_") && method.name.ends_with("plicit");
  return type_name(metadata, declared_in, type_arguments, Qualify::yes) + "." +
         member_name(metadata, method.name, declared_in, type.name) + angle_list(method_arguments) +
         signature.parameters + (converts ? " to " + signature.result : "");
}

}  // namespace

MethodName method_name(const Metadata& metadata, uint32_t token, Names type_arguments,
                       Names method_arguments) {
  const Metadata::Method method = metadata.method(token);
  const Metadata::Type type = metadata.type(method.type);
  const uint32_t kickoff = method.name == "MoveNext" ? kickoff_of(metadata, type) : 0;
  if (kickoff == 0)
    return {plain_name(metadata, token, std::move(type_arguments), std::move(method_arguments))};

  // A state machine's generic arguments are its enclosing type's, and then its method's.
  const size_t inherited =
      std::min(metadata.generic_parameters(type.enclosing).size(), type_arguments.size());
  const Names own(type_arguments.begin() + static_cast<ptrdiff_t>(inherited), type_arguments.end());
  return {plain_name(metadata, kickoff, std::move(type_arguments), own), true};
}

}  // namespace sonde
