#include "runtimes/coreclr/static_fields.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "metadata/type_names.h"

namespace sonde::clr {
namespace {

struct Declared {
  const ImageMetadata* assembly;
  ImageMetadata::Field field;

  bool beside(const Declared& other) const {
    return assembly == other.assembly && field.type == other.field.type;
  }
};

std::string declared_type(const Declared& declared) try {
  return spell_field_type(*declared.assembly, declared.field.signature);
} catch (const Malformed&) {
  return {};
}

// Keeps the candidates that pass, unless none does.
template <class Test>
void prefer(std::vector<Declared>& candidates, Test test) {
  if (candidates.size() > 1 && std::ranges::any_of(candidates, test))
    std::erase_if(candidates, std::not_fn(test));
}

std::string full_name(const Declared& declared) {
  std::string name(declared.field.name);
  // The field of an automatic property goes by the property's name.
  if (name.starts_with('<') && name.ends_with(">k__BackingField")) name = name.substr(1, name.rfind('>') - 1);
  const uint32_t type = declared.field.type;
  return type_name(*declared.assembly, type, known_or_declared(*declared.assembly, type, {}), Qualify::yes) +
         "." + name;
}

}  // namespace

std::vector<std::string> qualify_static_fields(const std::vector<StaticField>& fields,
                                               const std::vector<const ImageMetadata*>& assemblies) {
  std::unordered_map<std::string_view, std::vector<Declared>> by_name;
  for (const StaticField& field : fields) by_name[field.name];
  for (const ImageMetadata* assembly : assemblies) {
    for (const ImageMetadata::Field& field : assembly->static_fields()) {
      if (const auto found = by_name.find(field.name); found != by_name.end())
        found->second.push_back({assembly, field});
    }
  }
  // Hundreds of classes have a compiler's "<>9", and nobody looks for a leak there.
  constexpr size_t kMaxCandidates = 200;
  std::vector<std::vector<Declared>> candidates(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    if (by_name[fields[i].name].size() <= kMaxCandidates) candidates[i] = by_name[fields[i].name];
    prefer(candidates[i],
           [&](const Declared& declared) { return declared_type(declared) == fields[i].value_type; });
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < fields.size(); ++i) {
    std::vector<const Declared*> neighbours;
    for (const size_t other : {i - 1, i + 1}) {
      if (other < fields.size() && candidates[other].size() == 1)
        neighbours.push_back(candidates[other].data());
    }
    for (const bool same_class : {true, false}) {
      prefer(candidates[i], [&](const Declared& declared) {
        return std::ranges::any_of(neighbours, [&](const Declared* neighbour) {
          return neighbour->field.name != declared.field.name &&
                 (same_class ? declared.beside(*neighbour) : declared.assembly == neighbour->assembly);
        });
      });
    }
    names.push_back(candidates[i].size() == 1 ? full_name(candidates[i].front())
                                              : "[static] " + fields[i].name);
  }
  return names;
}

}  // namespace sonde::clr
