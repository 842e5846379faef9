#include "symbols/native_symbols.h"

#include <cxxabi.h>
#include <fmt/format.h>
#include <sys/auxv.h>

#include <algorithm>

namespace sonde {
namespace {

// Inflating the C library's DWARF takes longer than a short program runs, and it is in every profile.
constexpr uint64_t kMaxCompressedDwarf = 1 << 20;

std::string demangled(std::string_view symbol) {
  // Without the version, and without the suffix by which a compiler marks a part or a variant of a function.
  for (const std::string_view mark :
       {"@", ".cold", ".part.", ".isra.", ".constprop.", ".llvm.", ".lto_priv."}) {
    symbol = symbol.substr(0, symbol.find(mark));
  }
  std::string name(symbol);
  const std::unique_ptr<char, void (*)(void*)> plain(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr, free);
  return plain ? plain.get() : name;
}

// The kernel gives every process the same one.
std::unique_ptr<ElfFile> own_vdso() {
  const uintptr_t base = getauxval(AT_SYSINFO_EHDR);
  if (base == 0) return nullptr;
  const auto header = read_at<Elf64_Ehdr>(bytes_at(base, sizeof(Elf64_Ehdr)), 0);
  return ElfFile::from_bytes(
      std::string(bytes_at(base, header.e_shoff + size_t{header.e_shnum} * header.e_shentsize)));
}

// The places where gdb looks.
std::vector<std::string> debug_file_paths(const record::Module& module, const ElfFile* library) {
  std::vector<std::string> paths;
  if (module.build_id.size() > 1) {
    const std::vector<uint8_t> id(module.build_id.begin(), module.build_id.end());
    paths.push_back(fmt::format("/usr/lib/debug/.build-id/{:02x}/{:02x}.debug", id[0],
                                fmt::join(id.begin() + 1, id.end(), "")));
  }
  if (const std::string link = library != nullptr ? library->debug_link() : ""; !link.empty()) {
    const std::string folder = module.path.substr(0, module.path.rfind('/') + 1);
    paths.insert(paths.end(), {folder + link, folder + ".debug/" + link, "/usr/lib/debug" + folder + link});
  }
  return paths;
}

}  // namespace

NativeSymbols NativeSymbols::load(const record::Module& module, const FileSystem& files,
                                  NativeLines::Read read_lines) {
  const auto if_same_build = [&](std::unique_ptr<ElfFile> file) {
    return file && file->build_id() == module.build_id ? std::move(file) : nullptr;
  };
  // The loader and the maths library are in most profiles too, and nobody tunes their lines.
  if (module.name.starts_with("ld-linux") || module.name.starts_with("libm.so")) read_lines = nullptr;
  auto library = if_same_build(module.path.empty() ? own_vdso() : ElfFile::open(files.open(module.path)));
  for (const std::string& path : debug_file_paths(module, library.get())) {
    if (auto debug_file = if_same_build(ElfFile::open(files.open(path))))
      return {std::move(library), std::move(debug_file), read_lines};
  }
  return {std::move(library), nullptr, read_lines};
}

NativeSymbols::NativeSymbols(std::unique_ptr<ElfFile> library, std::unique_ptr<ElfFile> debug_file,
                             NativeLines::Read read_lines)
    : library_(std::move(library)), debug_file_(std::move(debug_file)) {
  for (const ElfFile* file : {debug_file_.get(), library_.get()}) {
    if (file == nullptr) continue;
    symbols_.emplace_back(*file);
    const auto info = file->section(".debug_info");
    const bool slow = info && (info->sh_flags & SHF_COMPRESSED) != 0 && info->sh_size > kMaxCompressedDwarf;
    if (info && !slow && !dwarf_ && read_lines != nullptr) dwarf_ = read_lines(*file);
  }
}

std::string_view NativeSymbols::symbol_at(uint64_t address) const {
  for (const SymbolIndex& index : symbols_) {
    if (const std::string_view name = index.at(address); !name.empty()) return name;
  }
  return {};
}

std::vector<NativeFrame> NativeSymbols::frames_at(uint64_t address) {
  std::vector<NativeFrame> frames = dwarf_ ? dwarf_->frames_at(address) : std::vector<NativeFrame>();
  if (frames.empty()) frames.emplace_back();
  if (const std::string_view symbol = symbol_at(address); !symbol.empty()) frames.front().name = symbol;
  std::erase_if(frames, [](const NativeFrame& frame) { return frame.name.empty(); });
  for (NativeFrame& frame : frames) frame.name = demangled(frame.name);
  return frames;
}

}  // namespace sonde
