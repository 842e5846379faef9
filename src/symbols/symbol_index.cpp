#include "symbols/symbol_index.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace sonde {
namespace {

bool is_function(const Elf64_Sym& symbol) {
  const int type = ELF64_ST_TYPE(symbol.st_info);
  return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF && symbol.st_size != 0;
}

}  // namespace

SymbolIndex::SymbolIndex(const ElfFile& file) {
  std::tie(entries_, names_) = file.symbol_table();
  next_.resize(std::min<size_t>(entries_.size() / sizeof(Elf64_Sym), kEnd));
  uint64_t last = 0;
  for (uint32_t index = 0; index < next_.size(); ++index) {
    if (const Elf64_Sym one = symbol(index); is_function(one)) last = std::max(last, one.st_value);
  }
  while (last >> region_bits_ > next_.size()) ++region_bits_;
  first_.assign((last >> region_bits_) + 1, kEnd);
  for (uint32_t index = 0; index < next_.size(); ++index) {
    if (const Elf64_Sym one = symbol(index); is_function(one))
      next_[index] = std::exchange(first_[one.st_value >> region_bits_], index);
  }
}

std::string_view SymbolIndex::name_of(const Elf64_Sym& symbol) const {
  const Bytes rest = names_.substr(std::min<size_t>(symbol.st_name, names_.size()));
  return rest.substr(0, rest.find('\0'));
}

std::string_view SymbolIndex::at(uint64_t address) const {
  // Of several names for one address, the one that a programmer would call: `malloc`, not `__libc_malloc`.
  const auto rank = [&](const Elf64_Sym& one) {
    const std::string_view name = name_of(one);
    return std::tuple(ELF64_ST_BIND(one.st_info) == STB_LOCAL, name.find_first_not_of('_'), name.size(),
                      name);
  };
  std::optional<Elf64_Sym> nearest;
  for (size_t region = std::min((address >> region_bits_) + 1, first_.size()); !nearest && region-- > 0;) {
    for (uint32_t index = first_[region]; index != kEnd; index = next_[index]) {
      const Elf64_Sym one = symbol(index);
      if (one.st_value > address || (nearest && one.st_value < nearest->st_value)) continue;
      if (!nearest || one.st_value > nearest->st_value || rank(one) < rank(*nearest)) nearest = one;
    }
  }
  return nearest && address - nearest->st_value < nearest->st_size ? name_of(*nearest) : "";
}

}  // namespace sonde
