#include "runtimes/coreclr/modules.h"

#include <unistd.h>

#include "binary/files.h"
#include "sampling/thread_stack.h"

namespace sonde::clr {
namespace {

bool exists(const std::string& path) { return path.starts_with('/') && access(path.c_str(), R_OK) == 0; }

// Beside the assembly, or beside a single-file program, or where the compiler wrote it.
std::string find_pdb(const std::string& assembly, const std::string& as_built) {
  const std::string home = exists(assembly) ? assembly : own_executable();
  std::string beside =
      home.substr(0, home.rfind('/') + 1) + as_built.substr(as_built.find_last_of("/\\") + 1);
  if (exists(beside)) return beside;
  return exists(as_built) ? as_built : "";
}

bool starts_image(uintptr_t base) {
  // The first section is mapped with all of the file's first page, which shows the headers again this far up.
  constexpr uintptr_t kEcho = 0x10000;
  constexpr size_t kCompared = 512;
  const auto has_headers = [](uintptr_t at) {
    return sampling::readable(at) && sampling::readable(at + 1023);
  };
  return bytes_at(base, 4) == Bytes("MZ\x90\0", 4) && has_headers(base) &&
         !(has_headers(base - kEcho) && bytes_at(base - kEcho, kCompared) == bytes_at(base, kCompared));
}

record::Module describe(Modules::Module& module) {
  constexpr size_t kMaxEmbeddedPdb = 8 << 20;
  const std::string& path = module.facts.path;
  record::Module record{
      .kind = ModuleKind::managed, .name = base_name(path), .path = exists(path) ? path : ""};
  if (!module.image) return record;
  try {
    module.metadata = std::make_unique<ImageMetadata>(module.image->metadata());
    record.name = module.metadata->assembly_name();
    const PeImage::DebugInfo debug = module.image->debug_info();
    record.build_id = debug.pdb_id;
    if (!debug.embedded_pdb.empty()) {
      record.pdb_path = record.path;
      if (record.path.empty() && debug.embedded_pdb.size() <= kMaxEmbeddedPdb)
        record.embedded_pdb = debug.embedded_pdb;
    } else if (!debug.pdb_id.empty()) {
      record.pdb_path = find_pdb(path, debug.pdb_path);
    }
  } catch (const Malformed&) {
    return record;  // obfuscators bend the format; the runtime's own reader then names the methods
  }
  module.has_pdb = !record.pdb_path.empty() || !record.embedded_pdb.empty();
  return record;
}

}  // namespace

void Modules::add(ModuleId id) {
  auto facts = info_.module(id);
  if (!facts) return;
  Module module{.facts = std::move(*facts)};
  const bool flat = (module.facts.flags & kModuleFlatLayout) != 0;
  try {
    if (module.facts.base != 0 && (module.facts.flags & kModuleDynamic) == 0) {
      module.image =
          PeImage::loaded_at(module.facts.base, flat ? PeImage::Layout::file : PeImage::Layout::mapped);
    }
  } catch (const Malformed&) {
    module.image.reset();
  }
  const std::lock_guard lock(mutex_);
  if (module.image && !flat) images_.emplace(module.facts.base, *module.image);
  modules_.emplace(id, std::move(module));
}

void Modules::remove(ModuleId id) {
  const std::lock_guard lock(mutex_);
  if (const auto node = modules_.extract(id)) images_.erase(node.mapped().facts.base);
}

Modules::Module* Modules::find(ModuleId id) {
  const std::lock_guard lock(mutex_);
  const auto found = modules_.find(id);
  return found == modules_.end() ? nullptr : &found->second;
}

Modules::Module& Modules::get(ModuleId id, Definitions& definitions) {
  if (find(id) == nullptr) add(id);
  Module* module = find(id);
  if (module == nullptr) throw Malformed("unknown module");
  if (module->id == 0) module->id = definitions.add(describe(*module));
  return *module;
}

void Modules::forget_ids() {
  const std::lock_guard lock(mutex_);
  for (auto& [id, module] : modules_) module.id = 0;
}

std::vector<ModuleId> Modules::ids() {
  const std::lock_guard lock(mutex_);
  std::vector<ModuleId> ids;
  ids.reserve(modules_.size());
  for (const auto& [id, module] : modules_) ids.push_back(id);
  return ids;
}

std::vector<const ImageMetadata*> Modules::all_metadata(Definitions& definitions) {
  std::vector<const ImageMetadata*> all;
  for (const ModuleId id : ids()) {
    if (const ImageMetadata* metadata = get(id, definitions).metadata.get()) all.push_back(metadata);
  }
  return all;
}

const PeImage* Modules::image_at(uintptr_t address) {
  const std::lock_guard lock(mutex_);
  auto image = images_.upper_bound(address);
  return image != images_.begin() && (--image)->second.contains(address) ? &image->second : nullptr;
}

const PeImage* Modules::search_for_image(uintptr_t address) {
  constexpr uintptr_t kMaxImageSize = 512 << 20;
  constexpr uintptr_t kAlignment = 16;  // inside a single-file bundle, an image need not start a page
  constexpr int kMaxFailures = 3;
  using sampling::kPageSize;
  if (searches_failed_ == kMaxFailures) return nullptr;
  for (uintptr_t page = address & -kPageSize; address - page < kMaxImageSize; page -= kPageSize) {
    if (!sampling::readable(page)) continue;
    for (uintptr_t base = page; base < page + kPageSize; base += kAlignment) {
      if (!starts_image(base)) continue;
      try {
        const PeImage image = PeImage::loaded_at(base, PeImage::Layout::mapped);
        const std::lock_guard lock(mutex_);
        if (image.contains(address)) return &images_.emplace(base, image).first->second;
        ++searches_failed_;
        return nullptr;
      } catch (const Malformed&) {
        continue;
      }
    }
  }
  ++searches_failed_;
  return nullptr;
}

}  // namespace sonde::clr
