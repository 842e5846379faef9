#include "metadata/metadata.h"

#include <algorithm>

namespace sonde {
namespace {
constexpr size_t kMethodListColumn = 5;
constexpr size_t kMethodNameColumn = 3;
}  // namespace

template <class Visit>
void ImageMetadata::for_each_row_with(TableId table, size_t column, uint32_t value, Visit visit) const {
  for (uint32_t row = tables_.lower_bound(table, column, value);
       row <= tables_.row_count(table) && tables_.cell(table, row, column) == value; ++row) {
    visit(row);
  }
}

Metadata::Type ImageMetadata::type(uint32_t token) const {
  const TableId table = table_of(token);
  if (table != TableId::type_def && table != TableId::type_ref) throw Malformed("not a type's token");
  const uint32_t row = row_of(token);
  Type type{std::string(tables_.string(tables_.cell(table, row, 2))),
            std::string(tables_.string(tables_.cell(table, row, 1)))};
  if (table == TableId::type_def) {
    for_each_row_with(TableId::nested_class, 0, row, [&](uint32_t nested) {
      type.enclosing = make_token(table, tables_.cell(TableId::nested_class, nested, 1));
    });
  } else if (const uint32_t scope = tables_.cell(table, row, 0); (scope & 3) == 3) {
    type.enclosing = make_token(table, scope >> 2);
  }
  return type;
}

Metadata::Method ImageMetadata::method(uint32_t token) const {
  const uint32_t row = row_of(token);
  return {
      std::string(tables_.string(tables_.cell(TableId::method_def, row, kMethodNameColumn))),
      make_token(TableId::type_def, tables_.lower_bound(TableId::type_def, kMethodListColumn, row + 1) - 1),
      tables_.blob(tables_.cell(TableId::method_def, row, 4))};
}

std::string_view ImageMetadata::callee_name(uint32_t token) const {
  if (table_of(token) == TableId::method_spec) {
    const uint32_t coded = tables_.cell(TableId::method_spec, row_of(token), 0);
    token = make_token((coded & 1) == 0 ? TableId::method_def : TableId::member_ref, coded >> 1);
  }
  const bool defined = table_of(token) == TableId::method_def;
  return tables_.string(tables_.cell(defined ? TableId::method_def : TableId::member_ref, row_of(token),
                                     defined ? kMethodNameColumn : 1));
}

std::vector<ImageMetadata::Field> ImageMetadata::static_fields() const {
  constexpr size_t kFieldListColumn = 4;
  constexpr uint32_t kStatic = 0x10;
  constexpr uint32_t kLiteral = 0x40;
  std::vector<Field> fields;
  for (uint32_t row = 1; row <= tables_.row_count(TableId::field); ++row) {
    if ((tables_.cell(TableId::field, row, 0) & (kStatic | kLiteral)) != kStatic) continue;
    fields.push_back(
        {tables_.string(tables_.cell(TableId::field, row, 1)),
         make_token(TableId::type_def, tables_.lower_bound(TableId::type_def, kFieldListColumn, row + 1) - 1),
         tables_.blob(tables_.cell(TableId::field, row, 2))});
  }
  return fields;
}

std::vector<std::string> ImageMetadata::generic_parameters(uint32_t type_or_method) const {
  std::vector<std::string> names;
  const uint32_t owner =
      row_of(type_or_method) << 1 | (table_of(type_or_method) == TableId::method_def ? 1 : 0);
  for_each_row_with(TableId::generic_param, 2, owner, [&](uint32_t row) {
    names.emplace_back(tables_.string(tables_.cell(TableId::generic_param, row, 3)));
  });
  return names;
}

template <class Wanted>
std::vector<uint32_t> ImageMetadata::methods_by_name(uint32_t type, Wanted wanted) const {
  const uint32_t end = row_of(type) < tables_.row_count(TableId::type_def)
                           ? tables_.cell(TableId::type_def, row_of(type) + 1, kMethodListColumn)
                           : tables_.row_count(TableId::method_def) + 1;
  std::vector<uint32_t> methods;
  for (uint32_t row = tables_.cell(TableId::type_def, row_of(type), kMethodListColumn); row < end; ++row) {
    if (wanted(tables_.cell(TableId::method_def, row, kMethodNameColumn))) {
      methods.push_back(make_token(TableId::method_def, row));
    }
  }
  return methods;
}

std::vector<uint32_t> ImageMetadata::methods_named(uint32_t type, std::string_view name) const {
  return methods_by_name(type, [&](uint32_t text) { return tables_.string(text) == name; });
}

// Compilers store each name once, which spares reading the names of a type's thousand other methods.
std::vector<uint32_t> ImageMetadata::overloads(uint32_t method, uint32_t type) const {
  const uint32_t name = tables_.cell(TableId::method_def, row_of(method), kMethodNameColumn);
  return methods_by_name(type, [&](uint32_t text) { return text == name; });
}

std::vector<Bytes> ImageMetadata::attribute_values(uint32_t method) const {
  std::vector<Bytes> values;
  for_each_row_with(TableId::custom_attribute, 0, row_of(method) << 5, [&](uint32_t row) {
    values.push_back(tables_.blob(tables_.cell(TableId::custom_attribute, row, 2)));
  });
  return values;
}

}  // namespace sonde
