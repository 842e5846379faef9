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

  record::Id source_file(const std::string& path, const std::string& source_map = {}) {
    const auto [entry, added] = source_files_.try_emplace(path);
    auto& [id, mapped] = entry->second;
    if (added) id = last_source_file_ += 2;  // the odd ones are those that `sonde` adds to the stream
    if (added || (!mapped && !source_map.empty())) write_(record::SourceFile{id, path, source_map});
    mapped |= !source_map.empty();
    return id;
  }

  // Returns true if there have been so many locations that a new era has begun, in which no earlier id is
  // used.
  bool end_long_era() {
    constexpr record::Id kMaxLocations = 60'000;
    if (count<record::Location>() - era_ < kMaxLocations) return false;
    era_ = count<record::Location>();
    labels_.clear(), source_files_.clear();
    return true;
  }
  template <class Definition>
  record::Id count() const {
    return std::get<Last<Definition>>(last_).id;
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
  std::map<std::string, std::pair<record::Id, bool>> source_files_;
  record::Id last_source_file_ = 0;
  uint64_t era_ = 0;
};

}  // namespace sonde
