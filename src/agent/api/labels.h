#pragma once

// The process's label sets, and each thread's current one. They outlast sessions.

#include <sys/types.h>

#include "sampling/segments.h"

namespace sonde::labels {

// Null if the thread has never had labels.
const sampling::ThreadLabels* of_thread(pid_t thread);
std::vector<record::Label> spell(const sampling::Labels& labels);

}  // namespace sonde::labels
