#include "code/code_map.h"

#include <algorithm>

#include "sampling/thread_stack.h"

namespace sonde {
namespace {

using sampling::FunctionRules;
using sampling::kFp;
using sampling::kPc;
using sampling::kSp;

// Past either limit the map starts afresh, which holds it to about 6 MB.
constexpr size_t kMaxRegions = 14'000;
constexpr size_t kMaxLocations = 50'000;

FunctionRules rules_of(const Region& region) {
  return {region.start, region.size, static_cast<uint32_t>(region.rows.size()), region.rows.data()};
}

}  // namespace

CodeMap::Known* CodeMap::known(uintptr_t address) {
  auto code = regions_.upper_bound(address);
  if (code == regions_.begin()) return nullptr;
  --code;
  return address - code->first < code->second.region.size ? &code->second : nullptr;
}

std::optional<CodeMap::Known> CodeMap::ask_sources(uintptr_t address) {
  // A runtime may know code in a library that the library's own tables leave out.
  std::optional<Known> bare;
  for (CodeSource* source : sources_) {
    auto region = source->find(address);
    if (region && !region->rows.empty()) return Known{std::move(*region), source, {}};
    if (region && !bare) bare = Known{std::move(*region), source, {}};
  }
  return bare;
}

CodeMap::Known* CodeMap::learn(uintptr_t address) {
  if (Known* code = known(address)) return code;
  auto code = ask_sources(address);
  return code && !code->region.rows.empty() ? &insert(std::move(*code)) : nullptr;
}

// For code with no unwind data. A stub has pushed a few words at most, and other such code keeps a frame
// pointer or is lost. A guess stands only if it leads into the middle of a known function, at once or along a
// chain of frame pointers through more such code, as in NativeAOT's runtime.
std::optional<Rule> CodeMap::guess(const sampling::Registers& registers, const sampling::StackRange& stack) {
  constexpr int kMaxStubFrame = 32;
  constexpr int kMaxLinks = 64;
  const auto leads_to_code = [&](Rule rule, int links) {
    for (sampling::Registers caller = registers; links-- > 0 && sampling::step(rule, caller, stack);) {
      if (function_at(caller.address()) != nullptr) return true;
      if (links != 0 && !ask_sources(caller.address())) break;
    }
    return false;
  };
  for (int size = 8; registers.interrupted && size <= kMaxStubFrame; size += 8) {
    if (const Rule rule = make_rule(RuleKind::offset, kSp, size, 0); leads_to_code(rule, 1)) return rule;
  }
  if (const Rule rule = make_rule(RuleKind::offset, kFp, 16, 16); leads_to_code(rule, kMaxLinks)) return rule;
  return std::nullopt;
}

Rule CodeMap::rule(const sampling::Registers& registers, const sampling::StackRange& stack) {
  const uintptr_t address = registers.address();
  // The handlers' cache is much quicker than the map.
  const Rule published = erased_ || registers.interrupted ? Rule() : table_.find(address, false);
  if (published.kind != RuleKind::missing) return published;
  if (const Known* code = learn(address)) return rules_of(code->region).at(address, registers.interrupted);

  Known code;
  std::optional<Rule> rule;
  // The runtime presents a fault as a call from the faulting instruction, which may be a method's first.
  if (const Known* next = learn(registers.value[kPc]); next != nullptr && next->region.start == address + 1) {
    code = {next->region, next->source, {}};
    rule = next->region.rows.front().rule;
  } else {
    code = ask_sources(address).value_or(Known{});
    const bool is_code = code.source != nullptr || (registers.interrupted && sampling::readable(address));
    if (is_code)
      rule = code.region.may_be_root && !registers.interrupted ? Rule{.kind = RuleKind::root}
                                                               : guess(registers, stack);
  }
  // A failure is not remembered: real code may be put at the address later.
  if (!rule) return {.kind = RuleKind::unsupported};
  code.region.start = address;
  code.region.size = 1;
  code.region.rows = {{0, *rule}};
  insert(std::move(code));
  return *rule;
}

record::Id CodeMap::location(uintptr_t address) {
  if (const auto found = locations_.find(address); found != locations_.end()) return found->second;
  Known* code = learn(address);
  if (code == nullptr) {
    const auto bare = ask_sources(address);
    return bare ? definitions_.add(bare->source->describe(bare->region, address))
                : definitions_.label("[unknown]");
  }
  const record::Id id = code->source != nullptr
                            ? definitions_.add(code->source->describe(code->region, address))
                            : definitions_.label("[stub]");
  code->named_offsets.push_back(address - code->region.start);
  return locations_[address] = id;
}

const Region* CodeMap::function_at(uintptr_t address) {
  const Known* code = learn(address);
  return code != nullptr && code->source != nullptr ? &code->region : nullptr;
}

const Region* CodeMap::function_at(uintptr_t address, const CodeSource& source) {
  const Known* code = learn(address);
  return code != nullptr && code->source == &source ? &code->region : nullptr;
}

CodeMap::Known& CodeMap::insert(Known code) {
  const uintptr_t start = code.region.start;
  const Known* before = known(start);
  auto stale = regions_.lower_bound(before != nullptr ? before->region.start : start);
  while (stale != regions_.end() && stale->first < start + code.region.size) stale = erase(stale);

  code.region.rows.shrink_to_fit();
  owners_.insert(code.region.owner);
  added_.push_back(rules_of(code.region));
  return regions_[start] = std::move(code);
}

CodeMap::Regions::iterator CodeMap::erase(Regions::iterator code) {
  Region& region = code->second.region;
  for (const uint32_t offset : code->second.named_offsets) locations_.erase(region.start + offset);
  ++generation_;
  retired_rows_.push_back(std::move(region.rows));
  erased_ = true;
  return regions_.erase(code);
}

void CodeMap::forget_owner(uintptr_t owner) {
  if (owners_.erase(owner) == 0) return;
  for (auto code = regions_.begin(); code != regions_.end();) {
    code = code->second.region.owner == owner ? erase(code) : std::next(code);
  }
}

void CodeMap::forget_source(const CodeSource& source) {
  for (auto code = regions_.begin(); code != regions_.end();) {
    const bool gone = code->second.source == &source || code->second.source == nullptr;
    if (gone) owners_.erase(code->second.region.owner);
    code = gone ? erase(code) : std::next(code);
  }
}

void CodeMap::forget_names() {
  locations_.clear();
  for (auto& [start, code] : regions_) code.named_offsets.clear();
  for (CodeSource* source : sources_) source->forget_names();
}

bool CodeMap::publish() {
  if (regions_.size() > kMaxRegions || locations_.size() > kMaxLocations) {
    for (const CodeSource* source : sources_) forget_source(*source);
  }
  const bool changed = erased_ || !added_.empty();
  if (changed) {
    auto next = std::make_unique<Published>();
    next->functions.reserve(regions_.size());
    if (erased_) {
      for (const auto& [start, code] : regions_) next->functions.push_back(rules_of(code.region));
    } else {
      std::ranges::sort(added_, {}, &FunctionRules::start);
      std::ranges::merge(published_->functions, added_, std::back_inserter(next->functions), {},
                         &FunctionRules::start, &FunctionRules::start);
    }
    next->snapshot = next->functions;
    table_.publish(&next->snapshot);
    retired_.push_back(std::exchange(published_, std::move(next)));
    if (erased_) table_.clear_cache();
    added_.clear();
    erased_ = false;
  }
  if (table_.idle()) {
    retired_.clear();
    retired_rows_.clear();
  }
  return changed;
}

}  // namespace sonde
