#pragma once

#include "recording/records.h"
#include "symbols/elf_file.h"
#include "symbols/file_system.h"
#include "symbols/symbol_index.h"

namespace sonde {

struct NativeFrame {
  std::string name;
  std::string file;
  uint32_t line = 0;
};

// Debug information. Only the command reads it, because libdw cannot be linked into the C API's library.
class NativeLines {
 public:
  using Read = std::unique_ptr<NativeLines> (*)(const ElfFile& file);
  virtual ~NativeLines() = default;
  // Outermost first, with names as linked. Empty when there is none for the address.
  virtual std::vector<NativeFrame> frames_at(uint64_t address) = 0;
};

// The names in one native library, with those of its separate debug file.
class NativeSymbols {
 public:
  // Either file may be missing, and so may `read_lines`.
  NativeSymbols(std::unique_ptr<ElfFile> library, std::unique_ptr<ElfFile> debug_file,
                NativeLines::Read read_lines);
  // A file that is not the build that ran is not used.
  static NativeSymbols load(const record::Module& module, const FileSystem& files,
                            NativeLines::Read read_lines);

  // Outermost first, demangled. Empty for code with no symbol.
  std::vector<NativeFrame> frames_at(uint64_t address);

 private:
  std::string_view symbol_at(uint64_t address) const;

  std::unique_ptr<ElfFile> library_;
  std::unique_ptr<ElfFile> debug_file_;
  std::vector<SymbolIndex> symbols_;
  std::unique_ptr<NativeLines> dwarf_;
};

}  // namespace sonde
