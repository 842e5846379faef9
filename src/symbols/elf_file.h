#pragma once

#include <elf.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "binary/byte_reader.h"
#include "binary/descriptor.h"

namespace sonde {

// A 64-bit ELF file's sections and symbols. It does without libelf, which cannot be linked into the C API's
// library.
class ElfFile {
 public:
  // Both give nothing for what is not ELF.
  static std::unique_ptr<ElfFile> open(const Descriptor& file);
  static std::unique_ptr<ElfFile> from_bytes(std::string bytes);

  // They may be written to, privately.
  Bytes bytes() const { return bytes_; }
  Bytes build_id() const;
  std::optional<Elf64_Shdr> section(std::string_view name) const;
  // The file name in .gnu_debuglink.
  std::string debug_link() const;
  // Its entries and its names.
  std::pair<Bytes, Bytes> symbol_table() const;

 private:
  static std::unique_ptr<ElfFile> parse(std::shared_ptr<const void> owner, Bytes bytes);
  // Empty for what is out of bounds.
  Bytes contents(const Elf64_Shdr& section) const;
  std::string_view text(size_t section, size_t offset) const;

  std::shared_ptr<const void> owner_;
  Bytes bytes_;
  std::vector<Elf64_Shdr> sections_;
  size_t names_ = 0;
};

}  // namespace sonde
