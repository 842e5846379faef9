#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "symbols/native_symbols.h"
#include "symbols/portable_pdb.h"
#include "symbols/source_map.h"

namespace sonde {

// The symbol files that have been read, shared by all the processes of a recording.
struct SymbolCache {
  using Key = std::pair<std::string, std::string>;  // path and build id
  NativeLines::Read read_lines = nullptr;
  std::map<Key, NativeSymbols> libraries;
  std::map<Key, std::unique_ptr<PortablePdb>> pdbs;  // null for one that cannot be used
};

// Completes one agent's records with native names and source lines, so that the recording needs no other
// file.
class Symbolizer {
 public:
  using Write = std::function<void(const record::Record&)>;
  Symbolizer(SymbolCache& cache, FileSystem files, Write write)
      : cache_(cache), files_(std::move(files)), write_(std::move(write)) {}

  void pass(record::Record record);

 private:
  struct Method {
    record::Id module;
    uint32_t token;
  };
  // Of the stream's present era.
  struct Names {
    std::unordered_map<record::Id, record::Module> modules;
    std::unordered_map<record::Id, Method> methods;
    std::unordered_map<record::Id, SourceMap> source_maps;
    std::unordered_map<std::string, record::Id> native_functions;  // by module and name
    std::unordered_map<std::string, record::Id> source_files;
  };

  void add_native_frames(record::Location& location);
  void add_line(record::Frame& frame);
  void load_source_map(const record::SourceFile& script);
  void apply_source_map(record::Function& function);
  void apply_source_map(record::Frame& frame);
  const PortablePdb* pdb_of(const record::Module& module);
  std::unique_ptr<PortablePdb> load_pdb(const record::Module& module) const;
  record::Id source_file(const std::string& path);

  SymbolCache& cache_;
  FileSystem files_;
  Write write_;
  Names names_;
  record::Id native_function_count_ = 0;
  record::Id source_file_count_ = 0;
};

}  // namespace sonde
