#pragma once

#include <functional>
#include <map>
#include <set>

#include "binary/number_map.h"
#include "recording/records.h"

namespace sonde {

// Cuts one agent's stream into files that each stand alone. It holds what the stream has defined, and says it
// again in each file that needs it. The stream is cut only after a Progress, up to which it is complete.
class Restater {
 public:
  using Write = std::function<void(const record::Record&)>;

  // The last two are for each file's Process record.
  Restater(Write write, bool needs_symbols, std::vector<record::Label> attributes)
      : write_(std::move(write)), needs_symbols_(needs_symbols), attributes_(std::move(attributes)) {}

  // Returns true when a slice is whole, and should be written.
  bool add(const record::Record& record);
  bool has_slice() const { return !slice_.empty(); }
  void write_slice();
  // What is written from now on goes to another file.
  void end_file();

 private:
  using Id = record::Id;
  using Key = std::pair<size_t, Id>;  // of a definition: its type and its id
  struct Node {
    Id caller = 0;
    Id location = 0;
  };
  // What the file has, by the stream's ids and by contents.
  struct Stated {
    bool begun = false;
    NumberMap<Id> stacks, locations, label_sets, nodes;
    std::map<std::string, Id> distinct_locations;
    Id label_set_count = 0;
    std::set<Key> definitions;
    record::Stacks new_stacks{.first_id = 1};
  };

  template <class Definition>
  static Key key_of(Id id) {
    return {record::Record(Definition()).index(), id};
  }

  void begin_file();
  template <class Definition>
  void take(const Definition& definition) {
    definitions_[key_of<Definition>(definition.id)] = definition;
  }
  void take(const record::Process& process) { process_ = process; }
  void take(record::Thread thread);
  void take(const record::Location& location) { locations_[location.id] = location; }
  void take(const record::LabelSet& set) { label_sets_[set.id] = set; }
  void take(const record::Stacks& stacks);
  void take(const record::Retain& retain);
  void take(record::Samples samples);
  void take(record::Census census);
  void take(record::Marker marker);
  void take(record::CounterValue value);
  void take(const record::Loss& loss) { write_(loss); }
  void take(const record::Notice& notice);
  void take(const record::Progress& progress);
  void take(const record::HeapType& /*type*/) {}
  void take(const record::HeapGraph& /*graph*/) {}

  template <class List, class Item>
  void take_list(List& list, std::vector<Item>& items);
  void forget_unused_definitions();
  template <class Definition>
  void state(Id id);
  Id state_location(Id id);
  Id state_stack(Id id);
  Id state_labels(Id id);
  void write_stacks();
  void write_progress(bool finished);
  record::Time in_file(record::Time time) const;

  Write write_;
  const bool needs_symbols_;
  const std::vector<record::Label> attributes_;
  std::vector<record::Record> slice_;

  record::Process process_;
  std::map<Id, record::Thread> threads_;
  std::map<Key, record::Record> definitions_;
  NumberMap<record::Location> locations_;
  NumberMap<record::LabelSet> label_sets_;
  NumberMap<Node> nodes_;
  std::vector<Id> retained_;
  std::set<std::string> notices_;
  record::Progress progress_;
  record::Progress before_file_;
  Stated stated_;
};

}  // namespace sonde
