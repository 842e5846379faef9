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
  } else if (auto* file = std::get_if<record::SourceFile>(&record)) {
    if (!file->source_map.empty()) load_source_map(*file);
    file->source_map.clear();
  } else if (auto* function = std::get_if<record::Function>(&record)) {
    apply_source_map(*function);
    const auto owner = modules_.find(function->module);
    if (owner != modules_.end() && !(owner->second.pdb_path.empty() && owner->second.embedded_pdb.empty())) {
      methods_[function->id] = {function->module, function->token};
    }
  } else if (auto* location = std::get_if<record::Location>(&record)) {
    for (record::Frame& frame : location->frames) add_line(frame), apply_source_map(frame);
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

void Symbolizer::load_source_map(const record::SourceFile& script) try {
  // Packages often name a map that they do not ship.
  if (auto map = SourceMap::load(script.path, script.source_map, files_))
    source_maps_.insert_or_assign(script.id, std::move(*map));
} catch (const Malformed& cause) {
  write_(record::Notice{fmt::format("The source map of {} was ignored: {}.", script.path, cause.what())});
}

void Symbolizer::apply_source_map(record::Function& function) {
  const auto map = source_maps_.find(function.file);
  const uint32_t column = std::exchange(function.column, 0);
  if (map == source_maps_.end()) return;
  // V8 places a function at its parameters, which follow its name.
  const auto named = map->second.at(function.line, column - std::min<uint32_t>(function.name.size(), column));
  if (named && named->exact && !named->name.empty()) function.name = named->name;
  if (const auto origin = map->second.at(function.line, column))
    function.file = source_file(origin->path), function.line = origin->line;
}

void Symbolizer::apply_source_map(record::Frame& frame) {
  const auto map = source_maps_.find(frame.file);
  const uint32_t column = std::exchange(frame.column, 0);
  if (const auto origin = map != source_maps_.end() ? map->second.at(frame.line, column) : std::nullopt)
    frame.file = source_file(origin->path), frame.line = origin->line;
}

void Symbolizer::add_native_frames(record::Location& location) {
  const record::Module& module = modules_[location.module];
  const SymbolCache::Key key(module.path, module.build_id);
  auto library = cache_.libraries.find(key);
  if (library == cache_.libraries.end())
    library = cache_.libraries.emplace(key, NativeSymbols::load(module, files_, cache_.read_lines)).first;

  for (const NativeFrame& frame : library->second.frames_at(location.address)) {
    const auto [function, added] = native_functions_.try_emplace(
        std::to_string(module.id) + " " + frame.name, kFirstNativeFunction + native_functions_.size());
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
