#pragma once

#include "metadata/type_names.h"

namespace sonde {

struct MethodName {
  std::string text;
  bool state_machine = false;  // the body of an async method or iterator, named after that method
};

// "Namespace.Type<int>.Method(int, string)", with the compiler's inventions under their names in the source.
// An empty or missing generic argument is shown as the parameter's name. Throws Malformed.
MethodName method_name(const Metadata& metadata, uint32_t token, Names type_arguments,
                       Names method_arguments);

}  // namespace sonde
