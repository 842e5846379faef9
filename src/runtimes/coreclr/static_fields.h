#pragma once

#include "metadata/metadata.h"

namespace sonde::clr {

struct StaticField {
  std::string name;
  std::string value_type;  // of the object in it, unqualified
};

// The runtime reports static fields by their bare names, class after class. This finds each one's class in
// the assemblies, and gives "Shop.Cache.entries", or "[static] entries" where several classes fit equally
// well.
std::vector<std::string> qualify_static_fields(const std::vector<StaticField>& fields,
                                               const std::vector<const ImageMetadata*>& assemblies);

}  // namespace sonde::clr
