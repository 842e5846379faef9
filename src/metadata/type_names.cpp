#include "metadata/type_names.h"

#include <algorithm>

namespace sonde {
namespace {

constexpr int kMaxDepth = 32;

struct BuiltIn {
  uint8_t element;
  std::string_view type;
  std::string_view keyword;
};

constexpr BuiltIn kBuiltIns[] = {
    {0x01, "Void", "void"},       {0x02, "Boolean", "bool"},  {0x03, "Char", "char"},
    {0x04, "SByte", "sbyte"},     {0x05, "Byte", "byte"},     {0x06, "Int16", "short"},
    {0x07, "UInt16", "ushort"},   {0x08, "Int32", "int"},     {0x09, "UInt32", "uint"},
    {0x0A, "Int64", "long"},      {0x0B, "UInt64", "ulong"},  {0x0C, "Single", "float"},
    {0x0D, "Double", "double"},   {0x0E, "String", "string"}, {0x18, "IntPtr", "nint"},
    {0x19, "UIntPtr", "nuint"},   {0x1C, "Object", "object"}, {0x16, "TypedReference", "TypedReference"},
    {0x00, "Decimal", "decimal"},
};

std::string joined(std::span<const std::string> names) {
  std::string text;
  for (const std::string& name : names) text += (&name == names.data() ? "" : ", ") + name;
  return text;
}

// A state machine's type, "<Fetch>d__3" or "<<Fetch>b__0>d", goes by the method that it was made from.
std::string source_name(const std::string& type) {
  const size_t start = type.find_first_not_of('<');
  const size_t close = type.rfind('>');
  if (start == 0 || close == std::string::npos || close <= start || type[close + 1] != 'd') return type;
  return type.substr(start, type.find('>') - start);
}

// Decodes ECMA-335 II.23.2.
struct SignatureReader {
  const Metadata& metadata;
  const Names& type_arguments;
  const Names& method_arguments;
  Qualify qualify;
  ByteReader in;

  uint32_t type_token() {
    const uint32_t coded = read_compressed(in);
    return make_token((coded & 3) == 0 ? TableId::type_def : TableId::type_ref, coded >> 2);
  }

  Names types(uint32_t count, int depth) {
    Names names;
    while (count-- > 0) names.push_back(type(depth));
    return names;
  }

  std::string argument(const Names& arguments) {
    const uint32_t index = read_compressed(in);
    return index < arguments.size() ? arguments[index] : "T" + std::to_string(index);
  }

  std::string array_shape() {
    const uint32_t rank = std::clamp<uint32_t>(read_compressed(in), 1, kMaxDepth);
    for (int list = 0; list < 2; ++list) {
      for (uint32_t count = read_compressed(in); count > 0; --count) read_compressed(in);
    }
    return "[" + std::string(rank - 1, ',') + "]";
  }

  std::string type(int depth) {
    if (++depth > kMaxDepth) throw Malformed("a signature is too deep");
    const uint8_t element = in.u8();
    switch (element) {
      case 0x0F: return type(depth) + "*";
      case 0x10: return "ref " + type(depth);
      case 0x11:
      case 0x12: return type_name(metadata, type_token(), {}, qualify);
      case 0x13: return argument(type_arguments);
      case 0x1E: return argument(method_arguments);
      case 0x1D: return type(depth) + "[]";
      case 0x14: {
        const std::string item = type(depth);
        return item + array_shape();
      }
      case 0x15: {
        in.skip(1);
        const uint32_t token = type_token();
        return type_name(metadata, token, types(read_compressed(in), depth), qualify);
      }
      case 0x1B: {
        Names names = method(depth);
        std::rotate(names.begin(), names.begin() + 1, names.end());
        return "delegate*" + angle_list(names);
      }
      case 0x1F:  // custom modifiers
      case 0x20: read_compressed(in); return type(depth);
      case 0x41: return type(depth);  // the start of variable arguments
      default: break;
    }
    const auto* built_in = std::ranges::find(kBuiltIns, element, &BuiltIn::element);
    if (element == 0 || built_in == std::end(kBuiltIns)) throw Malformed("unknown element type");
    return std::string(built_in->keyword);
  }

  // The result, then the parameters.
  Names method(int depth) {
    constexpr uint8_t kGeneric = 0x10;
    if ((in.u8() & kGeneric) != 0) read_compressed(in);
    return types(read_compressed(in) + 1, depth);
  }
};

}  // namespace

std::string angle_list(std::span<const std::string> names) {
  return names.empty() ? "" : "<" + joined(names) + ">";
}

Names known_or_declared(const Metadata& metadata, uint32_t type_or_method, Names arguments) {
  Names names = metadata.generic_parameters(type_or_method);
  for (size_t i = 0; i < names.size() && i < arguments.size(); ++i) {
    if (!arguments[i].empty()) names[i] = std::move(arguments[i]);
  }
  return names;
}

std::string type_name(const Metadata& metadata, uint32_t token, std::span<const std::string> arguments,
                      Qualify qualify) {
  std::vector<Metadata::Type> nesting;
  for (; token != 0; token = nesting.back().enclosing) {
    if (nesting.size() == kMaxDepth) throw Malformed("types are nested too deeply");
    nesting.push_back(metadata.type(token));
  }
  if (nesting.empty()) throw Malformed("no type");
  const Metadata::Type& outermost = nesting.back();
  if (qualify == Qualify::no && nesting.size() == 1 && outermost.name_space == "System") {
    if (outermost.name == "Nullable`1" && arguments.size() == 1) return arguments[0] + "?";
    const auto* built_in = std::ranges::find(kBuiltIns, outermost.name, &BuiltIn::type);
    if (built_in != std::end(kBuiltIns)) return std::string(built_in->keyword);
  }
  std::string text = qualify == Qualify::yes ? outermost.name_space : "";
  for (auto type = nesting.rbegin(); type != nesting.rend(); ++type) {
    // Each level takes as many of the arguments as its "`N" says.
    const size_t mark = std::min(type->name.rfind('`'), type->name.size());
    const size_t arity = mark < type->name.size() ? std::strtoul(&type->name[mark + 1], nullptr, 10) : 0;
    const auto own = arguments.first(std::min(arity, arguments.size()));
    text += (text.empty() ? "" : ".") + source_name(type->name.substr(0, mark)) + angle_list(own);
    arguments = arguments.subspan(own.size());
  }
  return text;
}

bool is_keyword(std::string_view name) {
  return std::ranges::find(kBuiltIns, name, &BuiltIn::keyword) != std::end(kBuiltIns);
}

std::string spell_field_type(const Metadata& metadata, Bytes signature) {
  return SignatureReader{metadata, {}, {}, Qualify::no, ByteReader(signature, 1)}.type(0);
}

Signature spell_signature(const Metadata& metadata, Bytes signature, const Names& type_arguments,
                          const Names& method_arguments, Qualify qualify) {
  Names names =
      SignatureReader{metadata, type_arguments, method_arguments, qualify, ByteReader(signature)}.method(0);
  // The compiler passes a local function its captured variables in a parameter that the source does not have.
  while (names.size() > 1 && names.back().starts_with("ref ") &&
         names.back().find("<>c__DisplayClass") != std::string::npos) {
    names.pop_back();
  }
  return {names.front(), "(" + joined(std::span(names).subspan(1)) + ")"};
}

}  // namespace sonde
