#pragma once

#include <link.h>

#include <list>

#include "binary/files.h"
#include "code/code_map.h"
#include "code/eh_frame.h"

namespace sonde {

// The native code of this process, as the dynamic linker lists it.
class Libraries : public CodeSource {
 public:
  using Classify = std::function<ModuleKind(const std::string& name)>;
  Libraries(Definitions& definitions, Classify classify)
      : definitions_(definitions), classify_(std::move(classify)) {}

  // Brackets the naming of a batch of samples. A library that has been unloaded still names the batch, unless
  // another has taken its addresses: then nobody can say which of them ran, and neither is named.
  void begin_batch(CodeMap& code);
  void end_batch(CodeMap& code);

  std::optional<Region> find(uintptr_t address) override;
  record::Location describe(const Region& region, uintptr_t address) override;
  void forget_names() override {
    for (Library& library : libraries_) library.module = 0;
  }

 private:
  struct Library {
    std::string path;
    std::string build_id;
    uintptr_t bias = 0;
    uintptr_t code_start = UINTPTR_MAX;
    uintptr_t code_end = 0;
    bool loaded = true;
    bool contested = false;
    bool tables_read = false;
    std::optional<EhFrame> tables;
    record::Id module = 0;

    static Library from(const dl_phdr_info& info);
    bool same_as(const Library& other) const {
      return bias == other.bias && path == other.path && build_id == other.build_id;
    }
    void read_tables(const dl_phdr_info& info, bool stays);
  };

  record::Id module_of(Library& library);

  Definitions& definitions_;
  Classify classify_;
  const std::string own_executable_ = own_executable();
  std::list<Library> libraries_;
  uint64_t changes_seen_ = UINT64_MAX;  // musl counts from 0
};

}  // namespace sonde
