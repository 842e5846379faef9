#pragma once

// Every counter of this process: its own, the runtime's and the program's. One stays once it is there.

#include <sonde.h>

#include <functional>

#include "recording/records.h"

namespace sonde::counters {

// Writes the value, as its type and size say. Returns false when there is none.
using Read = std::function<bool(char* value, size_t size)>;

struct Entry {
  record::Counter facts;  // its id is its index plus 1
  sonde_counter exported;
  Read read;
};

constexpr size_t kMaxCounters = 16384;

// Returns false if there is one by that section, name and tags, or there are too many.
bool add(record::Counter facts, Read read);
// A time if its unit is "us", and otherwise a uint64.
void add_number(record::Counter facts, std::function<uint64_t()> get);
// For a runtime that sends its values, which are doubles. `increment` adds to the last one.
void publish(record::Counter facts, double value, bool increment = false);
// Those of a listener that has stopped are no longer current.
void withdraw_published();
// `find` adds the runtime's new counters. It is called for one thread at a time.
void add_finder(void (*find)());

// Looks for new ones first.
size_t count();
// Null past the end.
const Entry* at(size_t index);

// Adds CPU time, memory and threads, and what Sonde itself costs.
void add_process_counters();

}  // namespace sonde::counters
