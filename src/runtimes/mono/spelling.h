#pragma once

// Turns Mono's own text for types and methods into names as they read on .NET.

#include "metadata/type_names.h"

namespace sonde::mono {

// "A.B`1/C<single, A.D>" is "A.B<float, D>.C". Empty for a parameter of shared code, such as T_REF.
std::string spell_type(std::string_view text, Qualify qualify);

// "(wrapper kind) Type<arguments>:Method<arguments> ", from mono_method_full_name.
struct MethodText {
  explicit MethodText(std::string_view text);

  std::string wrapper;
  std::string type;
  std::string name;
  Names type_arguments;
  Names method_arguments;
};

}  // namespace sonde::mono
