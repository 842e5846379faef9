#pragma once

#include <tsl/robin_map.h>

#include <unordered_map>

#include "profile/profile.h"

namespace sonde {

// Builds a Profile from records that it does not trust. What refers to a lost definition is kept, under
// [unknown] or [truncated]. Throws Malformed for a record that no writer would make.
class ProfileBuilder {
 public:
  // Stream numbers start afresh in each file. Its size bounds the memory that its stacks may take.
  void begin_file(uint64_t size);
  // For a file that is still growing.
  void extend_file(uint64_t size);
  void add(uint32_t stream_number, const record::Record& record);
  Profile& profile() { return profile_; }
  Profile finish();

 private:
  using Index = Profile::Index;
  struct SeededHash {
    size_t operator()(uint64_t key) const;
  };
  template <class Value>
  using ById = tsl::robin_map<uint64_t, Value, SeededHash>;

  // For the ids that every sample has. They count up from 1, except after damage.
  class DenseIds {
   public:
    Index find(record::Id id) const { return id < dense_.size() ? dense_[id] : find_sparse(id); }
    void set(record::Id id, Index index);

   private:
    Index find_sparse(record::Id id) const;

    std::vector<Index> dense_{0};
    ById<Index> sparse_;
  };

  struct FunctionRef {
    Index function = Profile::kUnknown;
    bool state_machine = false;
  };
  // What a process keeps from one period to the next.
  struct Lasting {
    DenseIds threads;
    ById<Index> counters;
  };
  struct Stream {
    Index process = 0;
    Profile::Time start = 0;
    record::Progress earlier;  // of the process's periods before this one
    DenseIds stacks;
    ById<Index> modules, files, label_sets;
    ById<FunctionRef> functions;
    ById<std::vector<Index>> locations;
  };

  void add(Stream& stream, const record::Process& process);
  void add(Stream& stream, const record::Thread& thread);
  void add(Stream& stream, const record::Module& module);
  void add(Stream& stream, const record::Function& function);
  void add(Stream& stream, const record::SourceFile& file);
  void add(Stream& stream, const record::Location& location);
  void add(Stream& stream, const record::Stacks& stacks);
  void add(Stream& stream, const record::Samples& samples);
  void add(Stream& stream, const record::LabelSet& set);
  void add(Stream& stream, const record::Marker& marker);
  void add(Stream& stream, const record::Counter& counter);
  void add(Stream& stream, const record::CounterValue& value);
  void add(Stream& stream, const record::Loss& loss);
  void add(Stream& stream, const record::Notice& notice);
  void add(Stream& stream, const record::Progress& progress);
  void add(Stream& stream, const record::Census& census);
  void add(Stream& stream, const record::HeapType& type);
  void add(Stream& /*stream*/, const record::HeapGraph& /*graph*/) {}
  void add(Stream& /*stream*/, const record::Retain& /*retain*/) {}

  Profile::Sample sample(Stream& stream, Profile::Time time, const record::Sample& sample);

  Index thread(Stream& stream, record::Id id);
  Index function(const std::string& name, Index module);
  Index frame(const Profile::Frame& frame);
  Index stack(Index caller, Index frame);
  Index label_set(std::vector<record::Label> labels);
  static Profile::Time time(const Stream& stream, record::Time time) { return stream.start + time; }

  Profile profile_;
  std::map<uint32_t, Stream> streams_;
  std::vector<Lasting> lasting_{1};  // by process
  std::map<std::pair<uint32_t, uint64_t>, Index> processes_by_start_;
  uint64_t stack_budget_ = 0;
  std::map<std::pair<std::string, ModuleKind>, Index> module_indexes_;
  // By name, and then module.
  std::unordered_map<std::string, Index> function_indexes_ = {{"[unknown] 0", Profile::kUnknown},
                                                              {"[truncated] 0", Profile::kTruncated}};
  std::unordered_map<std::string, Index> file_indexes_;
  std::map<Profile::Frame, Index> frame_indexes_ = {{{Profile::kUnknown}, Profile::kUnknown},
                                                    {{Profile::kTruncated}, Profile::kTruncated}};
  ById<Index> stack_indexes_;
  std::vector<uint16_t> depths_{0};
};

}  // namespace sonde
