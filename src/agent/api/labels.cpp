#include "agent/api/labels.h"

#include <cinttypes>

#include "agent/api/calls.h"
#include "agent/events/events.h"
#include "binary/thread_id.h"

namespace sonde::labels {
namespace {

using sampling::ThreadLabels;
using Set = std::map<std::string, std::string>;

// Never destroyed, because threads call in while the process exits.
struct Registry {
  std::mutex mutex;
  std::map<Set, sonde_labels> ids{{{}, 0}};
  std::vector<const Set*> sets{&ids.begin()->first};
  // A thread's labels are reused and never freed, since the writer may be reading them as it ends.
  std::map<pid_t, ThreadLabels*> threads;
  std::vector<ThreadLabels*> unused;
};

Registry& registry() {
  static auto& the_registry = *new Registry;
  return the_registry;
}

thread_local ThreadLabels* own = nullptr;

void show_to_session(const ThreadLabels* labels) {
  Events::use([&](Events& events) {
    if (sampling::SampledThread* thread = events.own_thread()) thread->labels = labels;
  });
}

void release_own(void* /*labels*/) {
  if (Session::process_is_ending()) return;
  own->set = own->span = 0;
  const std::lock_guard lock(registry().mutex);
  registry().threads.erase(own_thread_id());
  registry().unused.push_back(std::exchange(own, nullptr));
}

[[gnu::noinline]] ThreadLabels* make_own() noexcept try {
  static const pthread_key_t at_thread_exit = [] {
    pthread_key_t key = 0;
    return pthread_key_create(&key, release_own) == 0 ? key : throw std::bad_alloc();
  }();
  if (Session::process_is_ending()) return nullptr;
  {
    const std::lock_guard lock(registry().mutex);
    if (registry().unused.empty()) registry().unused.push_back(new ThreadLabels);
    own = registry().threads[own_thread_id()] = registry().unused.back();
    registry().unused.pop_back();
  }
  pthread_setspecific(at_thread_exit, own);
  show_to_session(own);
  return own;
} catch (const std::exception&) {
  return nullptr;
}

sonde_labels make(sonde_labels base, const char* key, const char* value) {
  constexpr size_t kMaxSets = 65'536;
  constexpr size_t kMaxText = 256;
  if (key == nullptr || value == nullptr || *key == '\0' || strlen(key) > kMaxText ||
      strlen(value) > kMaxText)
    throw api::Failure(SONDE_ERROR_BAD_ARGUMENT,
                       "a label needs a key and a value, each of at most 256 bytes.");
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  if (base >= all.sets.size())
    throw api::Failure(SONDE_ERROR_BAD_ARGUMENT, "the base is not a set that sonde_make_labels gave.");
  Set set = *all.sets[base];
  set[key] = value;
  if (all.sets.size() >= kMaxSets && !all.ids.contains(set)) set[key] = "[too many values]";
  // A program that makes up its keys too gets no more of them.
  if (all.sets.size() >= 2 * kMaxSets && !all.ids.contains(set)) return base;
  const auto [entry, added] = all.ids.try_emplace(std::move(set), all.sets.size());
  if (added) all.sets.push_back(&entry->first);
  return entry->second;
}

std::string hexadecimal(uint64_t number) {
  char digits[17];
  std::snprintf(digits, sizeof digits, "%016" PRIx64, number);
  return digits;
}

}  // namespace

const ThreadLabels* of_thread(pid_t thread) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().threads.find(thread);
  return found == registry().threads.end() ? nullptr : found->second;
}

std::vector<record::Label> spell(const sampling::Labels& labels) {
  std::vector<record::Label> spelled;
  if (labels.span != 0)
    spelled = {{"trace_id", hexadecimal(labels.trace_high) + hexadecimal(labels.trace_low)},
               {"span_id", hexadecimal(labels.span)}};
  const std::lock_guard lock(registry().mutex);
  for (const auto& [key, value] : *registry().sets[labels.set < registry().sets.size() ? labels.set : 0])
    spelled.push_back({key, value});
  return spelled;
}

}  // namespace sonde::labels

using namespace sonde;

sonde_status sonde_make_labels(sonde_labels base, const char* key, const char* value, sonde_labels* labels) {
  return api::call([&] { api::required(labels) = labels::make(base, key, value); });
}

sonde_labels sonde_set_labels(sonde_labels labels) {
  sampling::ThreadLabels* own = labels::own != nullptr ? labels::own : labels::make_own();
  if (own == nullptr) return 0;
  const sonde_labels previous = own->set.load(std::memory_order_relaxed);
  own->set.store(labels, std::memory_order_relaxed);
  return previous;
}

void sonde_set_span(uint64_t trace_high, uint64_t trace_low, uint64_t span) {
  sampling::ThreadLabels* own = labels::own != nullptr ? labels::own : labels::make_own();
  if (own == nullptr) return;
  own->span.store(0, std::memory_order_release);
  own->trace_high.store(trace_high, std::memory_order_release);
  own->trace_low.store(trace_low, std::memory_order_release);
  own->span.store(span, std::memory_order_release);
}

sonde_status sonde_mark(const char* name, uint64_t duration) {
  return api::call([&] {
    constexpr size_t kMaxName = 256;
    if (name == nullptr || *name == '\0' || strlen(name) > kMaxName)
      throw api::Failure(SONDE_ERROR_BAD_ARGUMENT, "a marker needs a name of at most 256 bytes.");
    Events::use([&](Events& events) {
      const sampling::SampledThread* thread = events.own_thread();
      const uint64_t now = monotonic_now();
      const uint64_t length = std::min(duration, now / 1000) * 1000;
      events.markers().add(record::Marker{name, thread != nullptr ? thread->id : 0, now - length, length});
    });
  });
}
