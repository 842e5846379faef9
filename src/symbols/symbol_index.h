#pragma once

#include "symbols/elf_file.h"

namespace sonde {

// Finds an ELF file's functions by address. A profile meets few of a large library's hundred thousand, so
// they are only chained by region, in place, and never sorted.
class SymbolIndex {
 public:
  explicit SymbolIndex(const ElfFile& file);

  // Empty outside every function.
  std::string_view at(uint64_t address) const;

 private:
  static constexpr uint32_t kEnd = UINT32_MAX;

  Elf64_Sym symbol(uint32_t index) const { return read_at<Elf64_Sym>(entries_, index * sizeof(Elf64_Sym)); }
  std::string_view name_of(const Elf64_Sym& symbol) const;

  Bytes entries_;
  Bytes names_;
  int region_bits_ = 10;
  std::vector<uint32_t> first_;  // by region
  std::vector<uint32_t> next_;   // by symbol
};

}  // namespace sonde
