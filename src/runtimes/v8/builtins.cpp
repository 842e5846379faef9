#include "runtimes/v8/builtins.h"

#include "sampling/thread_stack.h"

namespace sonde::v8 {
namespace {

// To keep calls short, V8 may map a copy near the end of the compilers' range, and not say so
// (CodeRange::RemapEmbeddedBuiltins). If there is none, this gives the original.
uintptr_t copy_at_end(Builtins::Range compiled, Builtins::Range original) {
  constexpr size_t kCompared = 256;
  constexpr size_t kSlack = 512 << 10;
  const uintptr_t last = (compiled.start + compiled.size - original.size) & ~(sampling::kPageSize - 1);
  for (uintptr_t at = last; last - at <= kSlack && compiled.holds(at) && !compiled.holds(original.start);
       at -= sampling::kPageSize) {
    if (sampling::readable(at) && bytes_at(at, kCompared) == bytes_at(original.start, kCompared)) return at;
  }
  return original.start;
}

}  // namespace

Rule frame_rule(bool interpreter) {
  return make_rule(interpreter ? RuleKind::v8_interpreter : RuleKind::v8, sampling::kFp, 16, 16);
}

std::optional<Builtins::Builtin> Builtins::from_event(std::string_view text, uintptr_t start, size_t size) {
  const bool handler = text.starts_with("BytecodeHandler:");
  if (!handler && !text.starts_with("Builtin:")) return std::nullopt;
  const std::string_view name = text.substr(text.find(':') + 1);
  const Role role = handler                                          ? Role::bytecode_handler
                    : name.starts_with("InterpreterEntryTrampoline") ? Role::interpreter
                                                                     : Role::plain;
  return Builtin{start, static_cast<uint32_t>(size), role, std::string(name)};
}

void Builtins::add_isolate(uintptr_t owner, std::vector<Builtin> reported, Range own_copy, Range compiled) {
  if (reported.empty()) return;
  const uintptr_t base = std::ranges::min(reported, {}, &Builtin::offset).offset;
  const std::lock_guard lock(mutex_);
  if (all_.empty()) {
    all_ = std::move(reported);
    std::ranges::sort(all_, {}, &Builtin::offset);
    for (Builtin& builtin : all_) builtin.offset -= base;
  }
  uintptr_t inner = compiled.start + compiled.size;
  for (const uintptr_t copy : {base, own_copy.start, copy_at_end(compiled, {base, own_copy.size})}) {
    if (compiled.holds(copy)) inner = copy;
    // One outside the compilers' range is the program's own, and stays.
    if (std::ranges::none_of(ranges_,
                             [&](const Owned& known) { return known.is_copy && known.range.start == copy; }))
      ranges_.push_back({compiled.holds(copy) ? owner : copy, {copy, own_copy.size}, true});
  }

  const size_t rest = std::min(inner - compiled.start + own_copy.size, compiled.size);
  ranges_.push_back({owner, {compiled.start, inner - compiled.start}, false});
  ranges_.push_back({owner, {compiled.start + rest, compiled.size - rest}, false});
  ++changes_;
}

void Builtins::remove_isolate(uintptr_t owner) {
  const std::lock_guard lock(mutex_);
  std::erase_if(ranges_, [&](const Owned& known) { return known.owner == owner; });
  ++changes_;
}

const Builtins::Builtin* Builtins::at(uintptr_t address) {
  const std::lock_guard lock(mutex_);
  for (const Owned& known : ranges_) {
    if (known.is_copy && known.range.holds(address))
      return &std::ranges::upper_bound(all_, address - known.range.start, {}, &Builtin::offset)[-1];
  }
  return nullptr;
}

uintptr_t Builtins::address_of(const Builtin& builtin) {
  const std::lock_guard lock(mutex_);
  const auto copy = std::ranges::find_if(ranges_, &Owned::is_copy);
  return copy == ranges_.end() ? 0 : copy->range.start + builtin.offset;
}

std::optional<Region> Builtins::region_at(uintptr_t address) {
  const std::lock_guard lock(mutex_);
  const auto known =
      std::ranges::find_if(ranges_, [&](const Owned& one) { return one.range.holds(address); });
  if (known == ranges_.end()) return std::nullopt;
  Region region{.start = known->range.start,
                .size = static_cast<uint32_t>(known->range.size),
                .rows = {{0, frame_rule()}},
                .owner = known->owner};
  for (size_t i = 0; known->is_copy && i < all_.size(); ++i)
    append_row(region.rows, all_[i].offset, frame_rule(all_[i].role == Role::interpreter));
  return region;
}

}  // namespace sonde::v8
