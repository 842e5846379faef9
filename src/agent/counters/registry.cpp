#include "agent/counters/registry.h"

#include <atomic>
#include <cmath>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace sonde::counters {
namespace {

using Key = std::array<std::string, 3>;

// Never destroyed, because threads call in while the process exits.
struct Registry {
  std::mutex finding;  // taken first
  std::vector<void (*)()> finders;
  bool has_process_counters = false;

  std::mutex mutex;
  std::deque<Entry> entries;
  // Each has the last value that was published, or NaN.
  std::map<Key, std::atomic<double>> keys;
};

Registry& registry() {
  static auto& the_registry = *new Registry;
  return the_registry;
}

Key key_of(const record::Counter& facts) { return {facts.section, facts.name, facts.tags}; }

// Null when it is there already, or there is no room.
Entry* insert(Registry& all, record::Counter facts) {
  if (all.entries.size() == kMaxCounters || !all.keys.try_emplace(key_of(facts), NAN).second) return nullptr;
  facts.id = all.entries.size() + 1;
  if (facts.type != CounterType::string) facts.size = facts.type <= CounterType::uint32 ? 4 : 8;
  Entry& entry = all.entries.emplace_back(Entry{std::move(facts)});
  const record::Counter& kept = entry.facts;
  entry.exported = {kept.name.c_str(),
                    kept.section.c_str(),
                    kept.unit.c_str(),
                    kept.tags.c_str(),
                    static_cast<uint32_t>(kept.type),
                    static_cast<uint32_t>(kept.variance),
                    kept.size};
  return &entry;
}

}  // namespace

bool add(record::Counter facts, Read read) {
  const std::lock_guard lock(registry().mutex);
  Entry* entry = insert(registry(), std::move(facts));
  if (entry != nullptr) entry->read = std::move(read);
  return entry != nullptr;
}

void add_number(record::Counter facts, std::function<uint64_t()> get) {
  facts.type = facts.unit == "us" ? CounterType::time_interval : CounterType::uint64;
  add(std::move(facts), [get = std::move(get)](char* value, size_t size) {
    const uint64_t number = get();
    return std::memcpy(value, &number, size), true;
  });
}

void publish(record::Counter facts, double value, bool increment) {
  const std::lock_guard lock(registry().mutex);
  const Key key = key_of(facts);
  facts.type = CounterType::real;
  Entry* added = insert(registry(), std::move(facts));
  const auto found = registry().keys.find(key);
  if (found == registry().keys.end()) return;
  std::atomic<double>& last = found->second;
  last = increment && !std::isnan(last) ? last + value : value;
  if (added == nullptr) return;
  added->read = [&last](char* out, size_t size) {
    const double number = last;
    std::memcpy(out, &number, size);
    return !std::isnan(number);
  };
}

void withdraw_published() {
  const std::lock_guard lock(registry().mutex);
  for (auto& [key, last] : registry().keys) last = NAN;
}

void add_finder(void (*find)()) {
  const std::lock_guard lock(registry().finding);
  registry().finders.push_back(find);
}

size_t count() {
  const std::lock_guard finding(registry().finding);
  if (!std::exchange(registry().has_process_counters, true)) add_process_counters();
  for (const auto find : registry().finders) find();
  const std::lock_guard lock(registry().mutex);
  return registry().entries.size();
}

const Entry* at(size_t index) {
  const std::lock_guard lock(registry().mutex);
  return index < registry().entries.size() ? &registry().entries[index] : nullptr;
}

}  // namespace sonde::counters
