#pragma once

#include <elfutils/libdw.h>

#include <map>

#include "symbols/elf_file.h"

namespace sonde {

struct NativeFrame {
  std::string name;
  std::string file;
  uint32_t line = 0;
};

// Source lines and inlined functions from DWARF, through libdw.
class DwarfLines {
 public:
  explicit DwarfLines(const ElfFile& file);

  // Outermost first, with names as linked. Empty when there is no debug information for the address.
  std::vector<NativeFrame> frames_at(uint64_t address);

 private:
  struct Range {
    uint64_t end;
    Dwarf_Die entry;
  };
  using Ranges = std::map<uint64_t, Range>;

  static void add_ranges(Dwarf_Die entry, Ranges& ranges);
  static void add_functions(Dwarf_Die scope, int depth, Ranges& ranges);
  static Dwarf_Die* find(Ranges& ranges, uint64_t address);

  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  Ranges units_;  // .debug_aranges would do, but Clang does not write it
  std::map<Dwarf_Off, Ranges> functions_by_unit_;
};

}  // namespace sonde
