#include "symbols/symbolizer.h"

#include <fmt/core.h>

#include "binary/files.h"
#include "metadata/pe_image.h"

namespace sonde {
namespace {
// The agent numbers its functions from 1, and never gets this far.
constexpr record::Id kFirstNativeFunction = 1U << 31;
}  // namespace

void Symbolizer::pass(record::Record record) {
  if (auto* module = std::get_if<record::Module>(&record)) {
    modules_[module->id] = *module;
    module->embedded_pdb.clear();
  } else if (const auto* function = std::get_if<record::Function>(&record)) {
    const auto owner = modules_.find(function->module);
    if (owner != modules_.end() && !(owner->second.pdb_path.empty() && owner->second.embedded_pdb.empty())) {
      methods_[function->id] = {function->module, function->token};
    }
  } else if (auto* location = std::get_if<record::Location>(&record)) {
    for (record::Frame& frame : location->frames) add_line(frame);
    if (location->frames.empty()) add_native_frames(*location);
  }
  write_(record);
}

record::Id Symbolizer::source_file(const std::string& path) {
  if (path.empty()) return 0;
  const auto [file, added] = source_files_.try_emplace(path, source_files_.size() + 1);
  if (added) write_(record::SourceFile{file->second, path});
  return file->second;
}

void Symbolizer::add_native_frames(record::Location& location) {
  const record::Module& module = modules_[location.module];
  const SymbolCache::Key key(module.path, module.build_id);
  auto library = cache_.libraries.find(key);
  if (library == cache_.libraries.end())
    library = cache_.libraries.emplace(key, NativeSymbols::load(module, files_, cache_.read_lines)).first;

  for (const NativeFrame& frame : library->second.frames_at(location.address)) {
    const auto [function, added] = native_functions_.try_emplace(
        {module.id, frame.name}, kFirstNativeFunction + native_functions_.size());
    if (added) write_(record::Function{.id = function->second, .module = module.id, .name = frame.name});
    location.frames.push_back(
        {.function = function->second, .file = source_file(frame.file), .line = frame.line});
  }
}

std::unique_ptr<PortablePdb> Symbolizer::load_pdb(const record::Module& module) const {
  std::string bytes;
  if (!module.embedded_pdb.empty()) {
    bytes = PortablePdb::inflate(module.embedded_pdb);
  } else {
    auto file = read_all(files_.open(module.pdb_path).get());
    if (!file) throw Malformed("it cannot be read");
    const bool in_assembly = module.pdb_path == module.path;
    bytes = in_assembly
                ? PortablePdb::inflate(PeImage(*file, PeImage::Layout::file).debug_info().embedded_pdb)
                : std::move(*file);
  }
  auto pdb = std::make_unique<PortablePdb>(std::move(bytes));
  if (pdb->id() != module.build_id) throw Malformed("it is from another build");
  return pdb;
}

const PortablePdb* Symbolizer::pdb_of(const record::Module& module) {
  const auto [pdb, added] = cache_.pdbs.try_emplace({module.pdb_path, module.build_id});
  try {
    if (added) pdb->second = load_pdb(module);
  } catch (const Malformed& cause) {
    write_(record::Notice{fmt::format("{} has no source lines. Its PDB {} was ignored: {}.", module.name,
                                      module.pdb_path, cause.what())});
  }
  return pdb->second.get();
}

void Symbolizer::add_line(record::Frame& frame) try {
  const auto method = methods_.find(frame.function);
  if (frame.il_offset_plus_one == 0 || method == methods_.end()) return;
  const PortablePdb* pdb = pdb_of(modules_[method->second.module]);
  if (const auto point =
          pdb ? pdb->statement_at(method->second.token, frame.il_offset_plus_one - 1) : std::nullopt) {
    frame.file = source_file(pdb->document_path(point->document));
    frame.line = point->line;
  }
} catch (const Malformed&) {
  frame.line = 0;  // damage in one method's entry costs only that method's lines
}

}  // namespace sonde
