#pragma once

#include "recording/records.h"
#include "symbols/dwarf_lines.h"
#include "symbols/file_system.h"

namespace sonde {

// The names in one native library, with those of its separate debug file.
class NativeSymbols {
 public:
  // Either file may be missing.
  NativeSymbols(std::unique_ptr<ElfFile> library, std::unique_ptr<ElfFile> debug_file);
  // A file that is not the build that ran is not used.
  static NativeSymbols load(const record::Module& module, const FileSystem& files);

  // Outermost first, demangled. Empty for code with no symbol.
  std::vector<NativeFrame> frames_at(uint64_t address);

 private:
  std::string_view symbol_at(uint64_t address) const;

  std::unique_ptr<ElfFile> library_;
  std::unique_ptr<ElfFile> debug_file_;
  std::vector<ElfFile::Symbol> symbols_;
  std::optional<DwarfLines> dwarf_;
};

}  // namespace sonde
