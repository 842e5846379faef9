#pragma once

#include <tsl/robin_set.h>

#include <memory>

#include "binary/number_map.h"
#include "code/code_source.h"
#include "sampling/rule_table.h"
#include "sampling/unwinder.h"

namespace sonde {

// All the code that samples have met. It learns a function the first time that one does, and passes its rules
// on to the handlers. Not thread-safe; only the RuleTable is shared.
class CodeMap {
 public:
  CodeMap(std::vector<CodeSource*> sources, sampling::RuleTable& table, Definitions& definitions)
      : sources_(std::move(sources)), table_(table), definitions_(definitions) {}

  // Never `missing`.
  Rule rule(const sampling::Registers& registers, const sampling::StackRange& stack);
  record::Id location(uintptr_t address);
  // Null unless the address is in a function that has unwind data.
  const Region* function_at(uintptr_t address);
  const Region* function_at(uintptr_t address, const CodeSource& source);

  // Samples in the code must have been named first.
  void forget_owner(uintptr_t owner);
  // With all stubs, since they may have gone with it.
  void forget_source(const CodeSource& source);
  void forget_stubs() { forget_owner(kStubOwner); }
  void forget_names();
  // Shows the handlers what was learned or forgotten. Returns false if that was nothing.
  bool publish();
  // Changes whenever an address may have come to mean other code.
  uint64_t generation() const { return generation_; }

 private:
  static constexpr uintptr_t kStubOwner = 1;

  struct Known {
    Region region{.owner = kStubOwner};
    CodeSource* source = nullptr;  // none for a stub
    std::vector<uint32_t> named_offsets;
  };
  using Regions = std::map<uintptr_t, Known>;
  struct Published {
    std::vector<sampling::FunctionRules> functions;
    sampling::RuleTable::Snapshot snapshot;
  };

  Known* known(uintptr_t address);
  std::optional<Known> ask_sources(uintptr_t address);
  Known* learn(uintptr_t address);
  std::optional<Rule> guess(const sampling::Registers& registers, const sampling::StackRange& stack);
  Known& insert(Known code);
  Regions::iterator erase(Regions::iterator code);

  std::vector<CodeSource*> sources_;
  sampling::RuleTable& table_;
  Definitions& definitions_;
  Regions regions_;
  tsl::robin_set<uintptr_t, MixBits> owners_;  // most code that unloads was never sampled
  NumberMap<record::Id> locations_;

  std::vector<sampling::FunctionRules> added_;
  bool erased_ = false;
  uint64_t generation_ = 0;
  std::unique_ptr<Published> published_ = std::make_unique<Published>();
  // What a handler may still be reading.
  std::vector<std::unique_ptr<Published>> retired_;
  std::vector<std::vector<Row>> retired_rows_;
};

}  // namespace sonde
