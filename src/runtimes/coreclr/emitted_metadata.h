#pragma once

#include "metadata/metadata.h"
#include "runtimes/coreclr/abi.h"

namespace sonde::clr {

// Metadata that has no image: that of Reflection.Emit, and what Hot Reload adds. Takes over `import`, an
// IMetaDataImport. It gives types and signatures only, which is all that such code has.
class EmittedMetadata : public Metadata {
 public:
  explicit EmittedMetadata(Object import);
  EmittedMetadata(const EmittedMetadata&) = delete;
  EmittedMetadata& operator=(const EmittedMetadata&) = delete;
  ~EmittedMetadata() override { import_.release(); }

  Type type(uint32_t token) const override;
  Method method(uint32_t token) const override;
  std::vector<std::string> generic_parameters(uint32_t /*token*/) const override { return {}; }
  std::vector<uint32_t> methods_named(uint32_t /*type*/, std::string_view /*name*/) const override {
    return {};
  }
  std::vector<uint32_t> overloads(uint32_t method, uint32_t /*type*/) const override { return {method}; }
  std::vector<Bytes> attribute_values(uint32_t /*method*/) const override { return {}; }

 private:
  Object import_;
};

}  // namespace sonde::clr
