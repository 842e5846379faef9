#pragma once

#include <elfutils/libdw.h>

#include <map>

#include "symbols/native_symbols.h"

namespace sonde {

// Source lines and inlined functions from DWARF, through libdw.
class DwarfLines : public NativeLines {
 public:
  static std::unique_ptr<NativeLines> read(const ElfFile& file) {
    return available() ? std::make_unique<DwarfLines>(file) : nullptr;
  }
  static bool available();
  explicit DwarfLines(const ElfFile& file);

  std::vector<NativeFrame> frames_at(uint64_t address) override;

 private:
  struct Range {
    uint64_t end;
    Dwarf_Die entry;
  };
  using Ranges = std::map<uint64_t, Range>;

  static void add_ranges(Dwarf_Die entry, Ranges& ranges);
  static void add_functions(Dwarf_Die scope, int depth, Ranges& ranges);
  static Dwarf_Die* find(Ranges& ranges, uint64_t address);

  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  Ranges units_;  // .debug_aranges would do, but Clang does not write it
  std::map<Dwarf_Off, Ranges> functions_by_unit_;
};

}  // namespace sonde
