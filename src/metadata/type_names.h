#pragma once

// Types and signatures, spelled as in C#. Throws Malformed.

#include <span>

#include "metadata/metadata.h"

namespace sonde {

using Names = std::vector<std::string>;

enum class Qualify : bool { no, yes };

// "<a, b>", or nothing for no names.
std::string angle_list(std::span<const std::string> names);

// `arguments`, with the parameter's own name in place of each that is empty or missing.
Names known_or_declared(const Metadata& metadata, uint32_t type_or_method, Names arguments);

// "Outer<int>.Inner". Unqualified, a built-in type is its keyword.
std::string type_name(const Metadata& metadata, uint32_t token, std::span<const std::string> arguments,
                      Qualify qualify);

bool is_keyword(std::string_view name);

// Unqualified.
std::string spell_field_type(const Metadata& metadata, Bytes signature);

struct Signature {
  std::string result;
  std::string parameters;  // "(int, string)"
};

Signature spell_signature(const Metadata& metadata, Bytes signature, const Names& type_arguments,
                          const Names& method_arguments, Qualify qualify);

}  // namespace sonde
