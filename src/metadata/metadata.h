#pragma once

#include <string>
#include <vector>

#include "metadata/tables.h"

namespace sonde {

// What naming needs to know about one module, by token. Throws Malformed.
class Metadata {
 public:
  struct Type {
    std::string name_space;
    std::string name;
    uint32_t enclosing = 0;
  };
  struct Method {
    std::string name;
    uint32_t type = 0;
    Bytes signature;
  };

  virtual ~Metadata() = default;
  virtual Type type(uint32_t token) const = 0;  // a TypeDef or a TypeRef
  virtual Method method(uint32_t token) const = 0;
  virtual std::vector<std::string> generic_parameters(uint32_t type_or_method) const = 0;
  virtual std::vector<uint32_t> methods_named(uint32_t type, std::string_view name) const = 0;
  // The methods of its type that have its name, itself among them.
  virtual std::vector<uint32_t> overloads(uint32_t method, uint32_t type) const = 0;
  // The encoded arguments of each of the method's attributes.
  virtual std::vector<Bytes> attribute_values(uint32_t method) const = 0;
};

// Reads a module's own image. The runtime's metadata interface would do, but asking for it makes the runtime
// convert the module's metadata to a slower, writable form for good.
class ImageMetadata : public Metadata {
 public:
  struct Field {
    std::string_view name;
    uint32_t type;
    Bytes signature;
  };

  explicit ImageMetadata(Bytes metadata) : tables_(metadata) {}

  std::string_view assembly_name() const { return tables_.string(tables_.cell(TableId::assembly, 1, 7)); }
  bool has(uint32_t token) const { return row_of(token) <= tables_.row_count(table_of(token)); }

  uint32_t body_rva(uint32_t method) const { return tables_.cell(TableId::method_def, row_of(method), 0); }
  // For the token of a call instruction.
  std::string_view callee_name(uint32_t token) const;
  // Without constants.
  std::vector<Field> static_fields() const;

  Type type(uint32_t token) const override;
  Method method(uint32_t token) const override;
  std::vector<std::string> generic_parameters(uint32_t type_or_method) const override;
  std::vector<uint32_t> methods_named(uint32_t type, std::string_view name) const override;
  std::vector<uint32_t> overloads(uint32_t method, uint32_t type) const override;
  std::vector<Bytes> attribute_values(uint32_t method) const override;

 private:
  template <class Visit>
  void for_each_row_with(TableId table, size_t column, uint32_t value, Visit visit) const;

  template <class Wanted>
  std::vector<uint32_t> methods_by_name(uint32_t type, Wanted wanted) const;

  Tables tables_;
};

}  // namespace sonde
