#include "code/libraries.h"

#include <sys/auxv.h>

#include <algorithm>
#include <climits>
#include <span>
#include <utility>

#include "binary/elf_notes.h"
#include "code/machine_code.h"

namespace sonde {
namespace {

// Runs `visit` under the loader's lock, so that the library stays mapped, until it returns true.
template <class Visit>
void for_each_loaded(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        try {
          return (*static_cast<Visit*>(data))(*info) ? 1 : 0;
        } catch (const std::exception&) {
          return 0;  // nothing may unwind through the lock; the library just goes without
        }
      },
      &visit);
}

std::span<const ElfW(Phdr)> segments_of(const dl_phdr_info& info) {
  return {info.dlpi_phdr, info.dlpi_phnum};
}

}  // namespace

Libraries::Library Libraries::Library::from(const dl_phdr_info& info) {
  Library library;
  library.path = info.dlpi_name;
  library.bias = info.dlpi_addr;
  for (const auto& segment : segments_of(info)) {
    const uintptr_t start = info.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      library.code_start = std::min(library.code_start, start);
      library.code_end = std::max(library.code_end, start + segment.p_memsz);
    } else if (segment.p_type == PT_NOTE && library.build_id.empty()) {
      library.build_id = find_build_id(bytes_at(start, segment.p_memsz));
    }
  }
  return library;
}

void Libraries::Library::read_tables(const dl_phdr_info& info, bool stays) {
  tables_read = true;
  const auto segments = segments_of(info);
  const auto header = std::ranges::find(segments, PT_GNU_EH_FRAME, &ElfW(Phdr)::p_type);
  if (header == segments.end()) return;
  for (const auto& segment : segments) {
    if (segment.p_type != PT_LOAD || header->p_vaddr - segment.p_vaddr >= segment.p_filesz) continue;
    const uintptr_t start = bias + segment.p_vaddr;
    tables.emplace(bytes_at(start, segment.p_filesz), start, bias + header->p_vaddr, stays);
  }
}

void Libraries::begin_batch(CodeMap& code) {
  // A small library's tables are copied at once, in case it is gone before its first sample is read.
  constexpr uintptr_t kSmallCodeSize = 128 << 10;
  const uint64_t changes_before = changes_seen_;
  bool first = true;
  for_each_loaded([&](const dl_phdr_info& info) {
    if (std::exchange(first, false)) {
      const uint64_t changes = info.dlpi_adds + info.dlpi_subs;
      if (std::exchange(changes_seen_, changes) == changes) return true;
      for (Library& library : libraries_) library.loaded = false;
    }
    Library seen = Library::from(info);
    const auto old =
        std::ranges::find_if(libraries_, [&](const Library& other) { return other.same_as(seen); });
    if (old != libraries_.end()) {
      old->loaded = true;
    } else if (seen.code_end != 0) {
      Library& added = libraries_.emplace_back(std::move(seen));
      if (added.code_end - added.code_start < kSmallCodeSize) added.read_tables(info, false);
    }
    return false;
  });
  // Code in a library that came and went unseen has been taken for a stub.
  if (changes_seen_ != changes_before) code.forget_stubs();
  for (Library& gone : libraries_) {
    if (gone.loaded) continue;
    for (Library& other : libraries_) {
      if (!other.loaded || other.code_end <= gone.code_start || gone.code_end <= other.code_start) continue;
      other.contested = gone.contested = true;
      code.forget_owner(reinterpret_cast<uintptr_t>(&gone));
    }
  }
}

void Libraries::end_batch(CodeMap& code) {
  libraries_.remove_if([&](Library& library) {
    if (std::exchange(library.contested, false) || !library.loaded)
      code.forget_owner(reinterpret_cast<uintptr_t>(&library));
    return !library.loaded;
  });
}

std::optional<Region> Libraries::find(uintptr_t address) {
  const auto library = std::ranges::find_if(libraries_, [&](const Library& candidate) {
    return address >= candidate.code_start && address < candidate.code_end;
  });
  if (library == libraries_.end()) return std::nullopt;
  Region region{.start = address, .size = 1, .owner = reinterpret_cast<uintptr_t>(&*library)};
  if (library->contested) return region;
  if (!library->tables_read) {
    for_each_loaded([&](const dl_phdr_info& info) {
      if (info.dlpi_addr == library->bias && library->same_as(Library::from(info)))
        library->read_tables(
            info, library->path.empty() || classify_(base_name(library->path)) == ModuleKind::runtime);
      return library->tables_read;
    });
  }
  try {
    if (auto function = library->tables ? library->tables->compile(address) : std::nullopt) {
      region.start = function->start;
      region.size = function->size;
      region.rows = std::move(function->rows);
      // NativeAOT's compiler describes only prologues. Its code is the program's own, which is never
      // unmapped.
      if (library->path.empty() && classify_(base_name(own_executable_)) == ModuleKind::managed)
        add_epilogues(bytes_at(region.start, region.size), region.rows);
    } else if (library->bias == getauxval(AT_BASE)) {
      // The loader's entry point runs constructors. musl's loader is its C library too, and starts threads.
      region.may_be_root = true;
    }
  } catch (const Malformed&) {
    region.rows.clear();  // as good as a function with no unwind data
  }
  return region;
}

record::Id Libraries::module_of(Library& library) {
  if (library.module != 0) return library.module;
  record::Module module{.name = "[vdso]", .build_id = library.build_id};
  if (getauxval(AT_SYSINFO_EHDR) != library.code_start) {
    const std::string loaded_as = library.path.empty() ? own_executable_ : library.path;
    char resolved[PATH_MAX];
    module.path = realpath(loaded_as.c_str(), resolved) != nullptr ? resolved : loaded_as;
    module.name = base_name(library.path.empty() ? module.path : library.path);
    module.kind = classify_(module.name);
  }
  return library.module = definitions_.add(std::move(module));
}

record::Location Libraries::describe(const Region& region, uintptr_t address) {
  auto& library = *reinterpret_cast<Library*>(region.owner);
  if (library.contested) return {};
  return {.module = module_of(library), .address = address - library.bias};
}

}  // namespace sonde
