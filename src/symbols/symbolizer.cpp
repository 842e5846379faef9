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
    names_.modules[module->id] = *module;
    module->embedded_pdb.clear();
  } else if (auto* file = std::get_if<record::SourceFile>(&record)) {
    if (!file->source_map.empty()) load_source_map(*file);
    file->source_map.clear();
  } else if (auto* function = std::get_if<record::Function>(&record)) {
    apply_source_map(*function);
    const auto owner = names_.modules.find(function->module);
    if (owner != names_.modules.end() &&
        !(owner->second.pdb_path.empty() && owner->second.embedded_pdb.empty())) {
      names_.methods[function->id] = {function->module, function->token};
    }
  } else if (auto* location = std::get_if<record::Location>(&record)) {
    for (record::Frame& frame : location->frames) add_line(frame), apply_source_map(frame);
    if (location->frames.empty()) add_native_frames(*location);
  } else if (const auto* retain = std::get_if<record::Retain>(&record);
             retain != nullptr && retain->locations) {
    names_ = {};
  }
  write_(record);
}

record::Id Symbolizer::source_file(const std::string& path) {
  if (path.empty()) return 0;
  record::Id& id = names_.source_files[path];
  // The agent's own are even.
  if (id == 0) write_(record::SourceFile{id = 2 * source_file_count_++ + 1, path});
  return id;
}

void Symbolizer::load_source_map(const record::SourceFile& script) try {
  // Packages often name a map that they do not ship.
  if (auto map = SourceMap::load(script.path, script.source_map, files_))
    names_.source_maps.insert_or_assign(script.id, std::move(*map));
} catch (const Malformed& cause) {
  write_(record::Notice{fmt::format("The source map of {} was ignored: {}.", script.path, cause.what())});
}

void Symbolizer::apply_source_map(record::Function& function) {
  const auto map = names_.source_maps.find(function.file);
  const uint32_t column = std::exchange(function.column, 0);
  if (map == names_.source_maps.end()) return;
  // V8 places a function at its parameters, which follow its name.
  const auto named = map->second.at(function.line, column - std::min<uint32_t>(function.name.size(), column));
  if (named && named->exact && !named->name.empty()) function.name = named->name;
  if (const auto origin = map->second.at(function.line, column))
    function.file = source_file(origin->path), function.line = origin->line;
}

void Symbolizer::apply_source_map(record::Frame& frame) {
  const auto map = names_.source_maps.find(frame.file);
  const uint32_t column = std::exchange(frame.column, 0);
  if (const auto origin = map != names_.source_maps.end() ? map->second.at(frame.line, column) : std::nullopt)
    frame.file = source_file(origin->path), frame.line = origin->line;
}

void Symbolizer::add_native_frames(record::Location& location) {
  const record::Module& module = names_.modules[location.module];
  const SymbolCache::Key key(module.path, module.build_id);
  auto library = cache_.libraries.find(key);
  if (library == cache_.libraries.end())
    library = cache_.libraries.emplace(key, NativeSymbols::load(module, files_, cache_.read_lines)).first;

  for (const NativeFrame& frame : library->second.frames_at(location.address)) {
    record::Id& id = names_.native_functions[std::to_string(module.id) + " " + frame.name];
    if (id == 0) {
      id = kFirstNativeFunction + native_function_count_++;
      write_(record::Function{.id = id, .module = module.id, .name = frame.name});
    }
    location.frames.push_back({.function = id, .file = source_file(frame.file), .line = frame.line});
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
  const auto method = names_.methods.find(frame.function);
  if (frame.il_offset_plus_one == 0 || method == names_.methods.end()) return;
  const PortablePdb* pdb = pdb_of(names_.modules[method->second.module]);
  if (const auto point =
          pdb ? pdb->statement_at(method->second.token, frame.il_offset_plus_one - 1) : std::nullopt) {
    frame.file = source_file(pdb->document_path(point->document));
    frame.line = point->line;
  }
} catch (const Malformed&) {
  frame.line = 0;  // damage in one method's entry costs only that method's lines
}

}  // namespace sonde
