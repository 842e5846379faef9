#include "symbols/elf_file.h"

#include "binary/elf_notes.h"

namespace sonde {
namespace {

Bytes contents(Elf_Scn* section) {
  const Elf_Data* data = elf_rawdata(section, nullptr);
  return data != nullptr && data->d_buf != nullptr
             ? Bytes(static_cast<const char*>(data->d_buf), data->d_size)
             : Bytes();
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const Descriptor& file) {
  elf_version(EV_CURRENT);
  auto opened = std::make_unique<ElfFile>();
  opened->elf_.reset(file ? elf_begin(file.get(), ELF_C_READ_MMAP, nullptr) : nullptr);
  if (elf_kind(opened->get()) != ELF_K_ELF || elf_cntl(opened->get(), ELF_C_FDREAD) != 0) return nullptr;
  return opened;
}

std::unique_ptr<ElfFile> ElfFile::from_bytes(std::string bytes) {
  elf_version(EV_CURRENT);
  auto opened = std::make_unique<ElfFile>();
  opened->bytes_ = std::move(bytes);
  opened->elf_.reset(elf_memory(opened->bytes_.data(), opened->bytes_.size()));
  return elf_kind(opened->get()) == ELF_K_ELF ? std::move(opened) : nullptr;
}

template <class Visit>
void ElfFile::for_each_section(Visit visit) const {
  size_t names = 0;
  if (elf_getshdrstrndx(get(), &names) != 0) return;
  for (Elf_Scn* section = elf_nextscn(get(), nullptr); section != nullptr;
       section = elf_nextscn(get(), section)) {
    GElf_Shdr header;
    const char* name =
        gelf_getshdr(section, &header) != nullptr ? elf_strptr(get(), names, header.sh_name) : nullptr;
    if (name != nullptr) visit(section, header, std::string_view(name));
  }
}

Bytes ElfFile::build_id() const {
  Bytes id;
  for_each_section([&](Elf_Scn* section, const GElf_Shdr& header, std::string_view) {
    if (header.sh_type == SHT_NOTE && id.empty()) id = find_build_id(contents(section));
  });
  return id;
}

std::optional<GElf_Shdr> ElfFile::section(std::string_view name) const {
  std::optional<GElf_Shdr> found;
  for_each_section([&](Elf_Scn*, const GElf_Shdr& header, std::string_view other) {
    if (other == name) found = header;
  });
  return found;
}

std::string ElfFile::debug_link() const {
  Bytes link;
  for_each_section([&](Elf_Scn* section, const GElf_Shdr&, std::string_view name) {
    if (name == ".gnu_debuglink") link = contents(section);
  });
  return std::string(link.substr(0, link.find('\0')));
}

void ElfFile::append_function_symbols(std::vector<Symbol>& symbols) const {
  for_each_section([&](Elf_Scn* section, const GElf_Shdr& header, std::string_view) {
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) return;
    for (ByteReader in(contents(section)); in.rest().size() >= sizeof(Elf64_Sym);) {
      const auto symbol = in.read<Elf64_Sym>();
      const int type = ELF64_ST_TYPE(symbol.st_info);
      if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF) continue;
      if (const char* name = elf_strptr(get(), header.sh_link, symbol.st_name)) {
        symbols.push_back(
            {symbol.st_value, symbol.st_size, name, ELF64_ST_BIND(symbol.st_info) != STB_LOCAL});
      }
    }
  });
}

}  // namespace sonde
