#include "symbols/dwarf_lines.h"

#include <dwarf.h>

#include "binary/optional_library.h"
#include "recording/records.h"

#define SONDE_DW(name) SONDE_FROM(libdw(), name)

namespace sonde {
namespace {

constexpr int kMaxNesting = 128;

void* libdw() {
  static void* const library = dlopen("libdw.so.1", RTLD_LAZY);
  return library;
}

std::string text_of(Dwarf_Die& entry, int attribute) {
  Dwarf_Attribute value;
  const char* text = SONDE_DW(dwarf_formstring)(SONDE_DW(dwarf_attr_integrate)(&entry, attribute, &value));
  return text != nullptr ? text : "";
}

uint64_t number_of(Dwarf_Die& entry, int attribute) {
  Dwarf_Attribute value;
  Dwarf_Word number = 0;
  SONDE_DW(dwarf_formudata)(SONDE_DW(dwarf_attr)(&entry, attribute, &value), &number);
  return number;
}

std::string name_of(Dwarf_Die& entry) {
  const std::string linked = text_of(entry, DW_AT_linkage_name);
  return linked.empty() ? text_of(entry, DW_AT_name) : linked;
}

std::string full_path(Dwarf_Die& unit, const char* path) {
  if (path == nullptr) return {};
  const std::string folder = text_of(unit, DW_AT_comp_dir);
  return path[0] == '/' || folder.empty() ? path : folder + "/" + path;
}

bool move_to_child_at(Dwarf_Die& scope, uint64_t address) {
  Dwarf_Die child;
  for (int status = SONDE_DW(dwarf_child)(&scope, &child); status == 0;
       status = SONDE_DW(dwarf_siblingof)(&child, &child)) {
    if (SONDE_DW(dwarf_haspc)(&child, address) == 1) return scope = child, true;
  }
  return false;
}

}  // namespace

bool DwarfLines::available() { return libdw() != nullptr; }

DwarfLines::DwarfLines(const ElfFile& file)
    : elf_((SONDE_DW(elf_version)(EV_CURRENT),
            SONDE_DW(elf_memory)(const_cast<char*>(file.bytes().data()), file.bytes().size())),
           SONDE_DW(elf_end)),
      dwarf_(SONDE_DW(dwarf_begin_elf)(elf_.get(), DWARF_C_READ, nullptr), SONDE_DW(dwarf_end)) {
  Dwarf_Die unit;
  for (Dwarf_CU* cursor = nullptr; dwarf_ && SONDE_DW(dwarf_get_units)(dwarf_.get(), cursor, &cursor, nullptr,
                                                                       nullptr, &unit, nullptr) == 0;) {
    if (unit.cu != nullptr) add_ranges(unit, units_);
  }
}

void DwarfLines::add_ranges(Dwarf_Die entry, Ranges& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t cursor = 0; (cursor = SONDE_DW(dwarf_ranges)(&entry, cursor, &base, &start, &end)) > 0;) {
    if (start != 0 && start < end) ranges.insert({start, {end, entry}});  // discarded code is left at 0
  }
}

void DwarfLines::add_functions(Dwarf_Die scope, int depth, Ranges& ranges) {
  Dwarf_Die child;
  for (int status = SONDE_DW(dwarf_child)(&scope, &child); status == 0;
       status = SONDE_DW(dwarf_siblingof)(&child, &child)) {
    if (SONDE_DW(dwarf_tag)(&child) == DW_TAG_subprogram) add_ranges(child, ranges);
    if (depth < kMaxNesting) add_functions(child, depth + 1, ranges);
  }
}

Dwarf_Die* DwarfLines::find(Ranges& ranges, uint64_t address) {
  auto range = ranges.upper_bound(address);
  return range != ranges.begin() && address < (--range)->second.end ? &range->second.entry : nullptr;
}

std::vector<NativeFrame> DwarfLines::frames_at(uint64_t address) {
  Dwarf_Die* unit = find(units_, address);
  if (unit == nullptr) return {};
  const auto [functions, added] = functions_by_unit_.try_emplace(SONDE_DW(dwarf_dieoffset)(unit));
  if (added) add_functions(*unit, 0, functions->second);

  std::vector<NativeFrame> frames(1);
  if (const Dwarf_Die* function = find(functions->second, address)) {
    Dwarf_Die scope = *function;
    frames.back().name = name_of(scope);
    Dwarf_Files* files = nullptr;
    SONDE_DW(dwarf_getsrcfiles)(unit, &files, nullptr);
    while (frames.size() < record::kMaxFramesPerLocation && move_to_child_at(scope, address)) {
      if (SONDE_DW(dwarf_tag)(&scope) != DW_TAG_inlined_subroutine) continue;
      frames.back().file = full_path(
          *unit, SONDE_DW(dwarf_filesrc)(files, number_of(scope, DW_AT_call_file), nullptr, nullptr));
      frames.back().line = number_of(scope, DW_AT_call_line);
      frames.push_back({name_of(scope)});
    }
  }
  if (Dwarf_Line* line = SONDE_DW(dwarf_getsrc_die)(unit, address)) {
    int number = 0;
    SONDE_DW(dwarf_lineno)(line, &number);
    frames.back().file = full_path(*unit, SONDE_DW(dwarf_linesrc)(line, nullptr, nullptr));
    frames.back().line = number;
  }
  return frames;
}

}  // namespace sonde
