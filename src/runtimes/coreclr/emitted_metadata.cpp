#include "runtimes/coreclr/emitted_metadata.h"

namespace sonde::clr {
namespace {

void require(Result result) {
  if (!succeeded(result)) throw Malformed("the runtime has no such metadata");
}

}  // namespace

EmittedMetadata::EmittedMetadata(Object import) : import_(import) {
  if (!import_) throw Malformed("the runtime has no metadata for the module");
}

Metadata::Type EmittedMetadata::type(uint32_t token) const {
  Text name;
  uint32_t enclosing = 0;
  if (table_of(token) == TableId::type_def) {
    require(import_.call(12, token, name.data, Text::kCapacity, &name.length, nullptr, nullptr));
    if (!succeeded(import_.call(62, token, &enclosing))) enclosing = 0;
  } else {
    require(import_.call(14, token, &enclosing, name.data, Text::kCapacity, &name.length));
    if (table_of(enclosing) != TableId::type_ref) enclosing = 0;
  }
  const std::string full = name.utf8();
  const size_t dot = full.rfind('.');
  return {dot == std::string::npos ? "" : full.substr(0, dot), full.substr(dot + 1), enclosing};
}

Metadata::Method EmittedMetadata::method(uint32_t token) const {
  Text name;
  uint32_t type = 0;
  const char* signature = nullptr;
  uint32_t size = 0;
  require(import_.call(30, token, &type, name.data, Text::kCapacity, &name.length, nullptr, &signature, &size,
                       nullptr, nullptr));
  return {name.utf8(), type, Bytes(signature, size)};
}

}  // namespace sonde::clr
