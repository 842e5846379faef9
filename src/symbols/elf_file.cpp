#include "symbols/elf_file.h"

#include <algorithm>

#include "binary/elf_notes.h"
#include "binary/files.h"

namespace sonde {

std::unique_ptr<ElfFile> ElfFile::parse(std::shared_ptr<const void> owner, Bytes bytes) try {
  const auto header = read_at<Elf64_Ehdr>(bytes, 0);
  if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) return nullptr;
  auto file = std::make_unique<ElfFile>();
  file->owner_ = std::move(owner);
  file->bytes_ = bytes;
  file->names_ = header.e_shstrndx;
  for (ByteReader in(slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr))); !in.done();)
    file->sections_.push_back(in.read<Elf64_Shdr>());
  return file;
} catch (const Malformed&) {
  return nullptr;
}

std::unique_ptr<ElfFile> ElfFile::open(const Descriptor& file) {
  const auto owner = std::make_shared<MappedFile>(file);
  return parse(owner, owner->bytes());
}

std::unique_ptr<ElfFile> ElfFile::from_bytes(std::string bytes) {
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  return parse(owner, *owner);
}

Bytes ElfFile::contents(const Elf64_Shdr& section) const {
  return section.sh_type == SHT_NOBITS || section.sh_offset > bytes_.size()
             ? Bytes()
             : bytes_.substr(section.sh_offset, section.sh_size);
}

std::string_view ElfFile::text(size_t section, size_t offset) const {
  const Bytes strings = section < sections_.size() ? contents(sections_[section]) : Bytes();
  const Bytes rest = strings.substr(std::min(offset, strings.size()));
  return rest.substr(0, rest.find('\0'));
}

Bytes ElfFile::build_id() const {
  Bytes id;
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type == SHT_NOTE && id.empty()) id = find_build_id(contents(section));
  }
  return id;
}

std::optional<Elf64_Shdr> ElfFile::section(std::string_view name) const {
  for (const Elf64_Shdr& section : sections_) {
    if (text(names_, section.sh_name) == name) return section;
  }
  return std::nullopt;
}

std::string ElfFile::debug_link() const {
  const Bytes link = contents(section(".gnu_debuglink").value_or(Elf64_Shdr{}));
  return std::string(link.substr(0, link.find('\0')));
}

std::pair<Bytes, Bytes> ElfFile::symbol_table() const {
  // The full table has all that the dynamic one has.
  for (const uint32_t wanted : {SHT_SYMTAB, SHT_DYNSYM}) {
    const auto table = std::ranges::find(sections_, wanted, &Elf64_Shdr::sh_type);
    if (table != sections_.end() && table->sh_link < sections_.size())
      return {contents(*table), contents(sections_[table->sh_link])};
  }
  return {};
}

}  // namespace sonde
