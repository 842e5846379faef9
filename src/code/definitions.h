#pragma once

#include <functional>
#include <map>

#include "recording/records.h"

namespace sonde {

// Gives ids to what samples refer to, and writes each definition ahead of its first use.
class Definitions {
 public:
  using Write = std::function<void(const record::Record&)>;
  explicit Definitions(Write write) : write_(std::move(write)) {}

  template <class Definition>
  record::Id add(Definition definition) {
    const record::Id id = definition.id = ++std::get<Last<Definition>>(last_).id;
    write_(std::move(definition));
    return id;
  }

  // A location that says what it is, such as "[stub]".
  record::Id label(const std::string& name) {
    record::Id& id = labels_[name];
    if (id == 0) id = add(record::Location{.frames = {{.function = add(record::Function{.name = name})}}});
    return id;
  }

  record::Id source_file(const std::string& path) {
    constexpr record::Id kFirst = 1 << 20;  // beyond those that `sonde` adds to the stream
    const auto [file, added] = source_files_.try_emplace(path, kFirst + source_files_.size());
    if (added) write_(record::SourceFile{file->second, path});
    return file->second;
  }

  void write(const record::Record& record) { write_(record); }
  void notice(std::string text) { write_(record::Notice{std::move(text)}); }

 private:
  template <class Definition>
  struct Last {
    record::Id id = 0;
  };

  Write write_;
  std::tuple<Last<record::Module>, Last<record::Function>, Last<record::Location>, Last<record::LabelSet>>
      last_;
  std::map<std::string, record::Id> labels_;
  std::map<std::string, record::Id> source_files_;
};

}  // namespace sonde
