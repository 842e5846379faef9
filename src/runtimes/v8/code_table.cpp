#include "runtimes/v8/code_table.h"

#include <utility>

#include "agent/session_clock.h"
#include "sampling/thread_stack.h"

namespace sonde::v8 {
namespace {
// Far longer than a sample waits for the writer.
constexpr uint64_t kMemory = 2 * kSecond;
}  // namespace

void CodeTable::retire(uintptr_t start, size_t size, uint64_t now) {
  auto next = current_.lower_bound(start);
  if (next != current_.begin() && start - std::prev(next)->first < std::prev(next)->second->size) --next;
  for (; next != current_.end() && next->first < start + std::max<size_t>(size, 1);
       next = current_.erase(next)) {
    next->second->until = now;
    replaced_.push_back(std::move(next->second));
  }
}

void CodeTable::place(uintptr_t start, size_t size, std::shared_ptr<const Code> code, uint64_t now) {
  retire(start, size, now);
  current_.emplace(start, std::make_shared<Placement>(start, size, std::move(code), now));
  while (!replaced_.empty() && replaced_.front()->until + kMemory < now) replaced_.pop_front();
  if (current_.size() > next_sweep_) sweep(now);
}

// V8 does not say when code dies. What is left after this lies in its heap, which bounds the table.
void CodeTable::sweep(uint64_t now) {
  constexpr uintptr_t kHeapPage = 256 << 10;
  uintptr_t page = 0;
  bool mapped = false;
  std::erase_if(current_, [&](const auto& entry) {
    if (std::exchange(page, entry.first / kHeapPage) != entry.first / kHeapPage || !mapped)
      mapped = sampling::readable(entry.first);
    Placement& old = *entry.second;
    const bool gone = mapped ? old.moved_at != 0 && old.moved_at + kMemory < now : old.since + kMemory < now;
    if (gone) old.until = now;
    return gone;
  });
  next_sweep_ = 50'000 + current_.size() * 3 / 2;
}

void CodeTable::add(uintptr_t start, size_t size, std::shared_ptr<const Code> code, uint64_t now) {
  const std::lock_guard lock(mutex_);
  place(start, size, std::move(code), now);
}

void CodeTable::remove(uintptr_t start, size_t size, uint64_t now) {
  const std::lock_guard lock(mutex_);
  retire(start, size, now);
}

void CodeTable::move(uintptr_t from, uintptr_t to, uint64_t now) {
  const std::lock_guard lock(mutex_);
  const auto found = current_.find(from);
  if (found == current_.end()) return;
  found->second->moved_at = now;
  place(to, found->second->size, found->second->code, now);
}

CodeTable::Found CodeTable::at(uintptr_t address, uint64_t time) {
  const auto holds = [&](const Placement& code) { return address - code.start < code.size; };
  const std::lock_guard lock(mutex_);
  const auto after = current_.upper_bound(address);
  Found latest;
  if (after != current_.begin() && holds(*std::prev(after)->second)) latest = std::prev(after)->second;
  if (latest && latest->since <= time) return latest;
  for (auto old = replaced_.rbegin(); old != replaced_.rend() && (*old)->until > time; ++old) {
    if (holds(**old) && (*old)->since <= time) return *old;
  }
  // Code that was there before the agent is reported late.
  return latest;
}

}  // namespace sonde::v8
