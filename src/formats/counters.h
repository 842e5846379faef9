#pragma once

#include "profile/profile.h"

namespace sonde {

enum class CounterFormat : uint8_t { table, json_lines, csv, prometheus };

using Counters = std::vector<const Profile::Counter*>;

// Those that have values, and any of `parts` in their section or name, in any case. With no parts, all.
Counters find_counters(const Profile& profile, const std::vector<std::string>& parts);

// A line for each value, in order of time.
std::string counter_json_lines(const Profile& profile, const Counters& counters);
constexpr const char* kCounterCsvHeader = "time,pid,section,name,tags,value,unit,variance\n";
std::string counter_csv_rows(const Profile& profile, const Counters& counters);
// The last value of each, in Prometheus's text format and base units.
std::string counter_metrics(const Profile& profile, const Counters& counters);

}  // namespace sonde
