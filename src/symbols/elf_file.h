#pragma once

#include <gelf.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "binary/byte_reader.h"
#include "binary/descriptor.h"

namespace sonde {

// An ELF file's sections and symbols, through libelf.
class ElfFile {
 public:
  struct Symbol {
    uint64_t start;
    uint64_t size;
    std::string_view name;
    bool global;
  };

  // Both give nothing for what is not ELF.
  static std::unique_ptr<ElfFile> open(const Descriptor& file);
  static std::unique_ptr<ElfFile> from_bytes(std::string bytes);

  Elf* get() const { return elf_.get(); }
  Bytes build_id() const;
  std::optional<GElf_Shdr> section(std::string_view name) const;
  // The file name in .gnu_debuglink.
  std::string debug_link() const;
  void append_function_symbols(std::vector<Symbol>& symbols) const;

 private:
  template <class Visit>
  void for_each_section(Visit visit) const;

  std::string bytes_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
};

}  // namespace sonde
