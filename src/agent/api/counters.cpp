// The C API's counters.

#include <cstring>

#include "agent/api/calls.h"
#include "agent/counters/registry.h"

namespace {

using namespace sonde;
using api::Failure;

const counters::Entry& entry_at(size_t index) {
  const counters::Entry* entry = counters::at(index);
  if (entry == nullptr)
    throw Failure(SONDE_ERROR_NOT_FOUND, "there is no counter with that index; count them first.");
  return *entry;
}

void require(bool condition, const char* message) {
  if (!condition) throw Failure(SONDE_ERROR_BAD_ARGUMENT, message);
}

}  // namespace

sonde_status sonde_count_counters(size_t* count) {
  return api::call([&] {
    require(count != nullptr, "the count is NULL.");
    *count = counters::count();
  });
}

sonde_status sonde_get_counter(size_t index, const sonde_counter** counter) {
  return api::call([&] {
    require(counter != nullptr, "the counter is NULL.");
    *counter = &entry_at(index).exported;
  });
}

sonde_status sonde_sample_counter(size_t index, void* value, size_t size) {
  return api::call([&] {
    const counters::Entry& entry = entry_at(index);
    if (value == nullptr || size < entry.facts.size)
      throw Failure(SONDE_ERROR_BUFFER_TOO_SMALL,
                    "the value needs " + std::to_string(entry.facts.size) + " bytes.");
    std::memset(value, 0, entry.facts.size);
    if (!entry.read(static_cast<char*>(value), entry.facts.size))
      throw Failure(
          SONDE_ERROR_NOT_FOUND,
          "the counter has no value now; .NET sends its own only while counters are being recorded.");
  });
}

sonde_status sonde_register_counter(const sonde_counter* counter, sonde_read_counter read, void* data) {
  return api::call([&] {
    constexpr size_t kMaxText = 256;
    require(counter != nullptr && counter->name != nullptr && *counter->name != '\0',
            "a counter needs a name.");
    require(read != nullptr || data != nullptr, "a counter needs a function or an address to read.");
    require(counter->type <= SONDE_COUNTER_TIME_INTERVAL && counter->variance <= SONDE_COUNTER_CONSTANT,
            "the counter's type or variance is not one of the header's.");
    const bool is_text = counter->type == SONDE_COUNTER_STRING;
    require(!is_text || (counter->size != 0 && counter->size <= kMaxText),
            "a string's size is from 1 to 256 bytes.");
    const auto text = [](const char* given, const char* otherwise) {
      require(given == nullptr || std::strlen(given) <= kMaxText,
              "a counter's name, section, unit and tags have at most 256 bytes each.");
      return given != nullptr ? given : otherwise;
    };
    const record::Counter facts{.name = text(counter->name, ""),
                                .unit = text(counter->unit, ""),
                                .section = text(counter->section, "program"),
                                .tags = text(counter->tags, ""),
                                .type = static_cast<CounterType>(counter->type),
                                .variance = static_cast<Variance>(counter->variance),
                                .size = static_cast<uint32_t>(counter->size)};
    const auto read_it = [=](char* value, size_t size) {
      read != nullptr ? read(value, data) : void(std::memcpy(value, data, size));
      if (is_text) value[size - 1] = '\0';
      return true;
    };
    require(counters::add(facts, read_it),
            "there is such a counter already, or there are 16,384 counters; give it another name.");
  });
}
