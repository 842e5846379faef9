#include "formats/counters.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <span>

#include "binary/text.h"
#include "formats/json.h"

namespace sonde {
namespace {

struct Reading {
  const Profile::Counter& counter;
  uint32_t pid;
  Profile::Time time;
  double value;

  bool is_text() const { return counter.facts.type == CounterType::string; }
  const std::string& text() const { return counter.texts[static_cast<size_t>(value)]; }
  const char* variance() const {
    const Variance variance = counter.facts.variance;
    return variance == Variance::monotonic  ? "monotonic"
           : variance == Variance::constant ? "constant"
                                            : "variable";
  }
};

template <class Line>
std::string lines_by_time(const Profile& profile, const Counters& counters, Line line) {
  std::vector<std::array<uint64_t, 3>> order;
  for (size_t index = 0; index < counters.size(); ++index) {
    for (size_t i = 0; i < counters[index]->values.size(); ++i)
      order.push_back({counters[index]->values[i].first, index, i});
  }
  std::ranges::sort(order);
  std::string text;
  for (const auto& [time, index, i] : order) {
    const Profile::Counter& counter = *counters[index];
    text +=
        line(Reading{counter, profile.processes[counter.process].facts.pid, time, counter.values[i].second});
  }
  return text;
}

std::string escaped(std::string_view text, std::string_view special, char escape) {
  std::string out;
  for (const char c : text)
    out += special.find(c) == std::string_view::npos ? std::string{c} : std::string{escape, c};
  return out;
}

// A spreadsheet would run a cell that begins like a formula.
std::string csv_cell(const std::string& text) {
  const bool formula = trimmed(text).find_first_of("=+-@") == 0;
  if (!formula && text.find_first_of(",;\"") == std::string::npos) return text;
  return std::string(formula ? "\"'" : "\"") + escaped(text, "\"", '"') + "\"";
}

// Lower-case words with underscores. One that Prometheus's linter would take for a unit or a type joins the
// last.
std::string metric_words(const std::string& text) {
  static const std::set<std::string> kReserved = {"s",
                                                  "ms",
                                                  "us",
                                                  "ns",
                                                  "sec",
                                                  "b",
                                                  "kb",
                                                  "mb",
                                                  "gb",
                                                  "tb",
                                                  "pb",
                                                  "m",
                                                  "h",
                                                  "d",
                                                  "minutes",
                                                  "hours",
                                                  "days",
                                                  "weeks",
                                                  "bits",
                                                  "milliseconds",
                                                  "microseconds",
                                                  "nanoseconds",
                                                  "kilobytes",
                                                  "megabytes",
                                                  "counter",
                                                  "gauge",
                                                  "summary",
                                                  "histogram"};
  std::string spaced = folded(text);
  std::ranges::replace_if(
      spaced, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, ' ');
  std::string name;
  for (const std::string& word : split(spaced, ' '))
    name += (name.empty() || kReserved.contains(word) ? "" : "_") + word;
  return name.empty() || name[0] <= '9' ? "x" + name : name;
}

std::pair<std::string, double> base_unit(const std::string& unit) {
  static const std::map<std::string, std::pair<std::string, double>> kUnits = {
      {"s", {"_seconds", 1}},        {"ms", {"_seconds", 1e-3}}, {"us", {"_seconds", 1e-6}},
      {"100ns", {"_seconds", 1e-7}}, {"ns", {"_seconds", 1e-9}}, {"bytes", {"_bytes", 1}},
      {"By", {"_bytes", 1}},         {"B", {"_bytes", 1}},       {"MB", {"_bytes", 1e6}},
      {"%", {"_ratio", 0.01}},       {"fraction", {"_ratio", 1}}};
  const auto found = kUnits.find(unit);
  return found != kUnits.end() ? found->second : std::pair<std::string, double>("", 1);
}

std::string metric_name(const record::Counter& facts) {
  const bool has_prefix =
      facts.name.find('.') != std::string::npos && facts.name.find(' ') == std::string::npos;
  std::string name = metric_words(has_prefix ? facts.name : facts.section + " " + facts.name);
  const std::string unit = facts.type == CounterType::string ? "_info" : base_unit(facts.unit).first;
  if (!name.ends_with(unit)) name += unit;
  if (facts.variance == Variance::monotonic && facts.type != CounterType::string)
    return name.ends_with("_total") ? name : name + "_total";
  for (const char* suffix : {"_total", "_count", "_sum", "_bucket"}) {
    if (name.ends_with(suffix)) return name + "_value";
  }
  return name;
}

std::string metric_labels(const Reading& reading) {
  std::map<std::string, std::string> labels{{"pid", std::to_string(reading.pid)}};
  if (reading.is_text()) labels["value"] = reading.text();
  for (const std::string& tag : split(reading.counter.facts.tags, ',')) {
    const size_t equals = tag.find('=');
    std::string key = metric_words(tag.substr(0, equals));
    while (key == "le" || key == "quantile" || key == "series" || labels.contains(key)) key += "_tag";
    labels[key] = tag.substr(equals + 1);
  }
  std::string text;
  for (const auto& [key, value] : labels)
    text += fmt::format("{}{}=\"{}\"", text.empty() ? "" : ",", key, escaped(value, "\\\"", '\\'));
  return text;
}

}  // namespace

Counters find_counters(const Profile& profile, const std::vector<std::string>& parts) {
  Counters found;
  for (const Profile::Counter& counter : std::span(profile.counters).subspan(1)) {
    const std::string name = folded(counter.facts.section + " " + counter.full_name());
    const auto matches = [&](const std::string& part) {
      return name.find(folded(part)) != std::string::npos;
    };
    if (!counter.values.empty() && (parts.empty() || std::ranges::any_of(parts, matches)))
      found.push_back(&counter);
  }
  return found;
}

std::string counter_json_lines(const Profile& profile, const Counters& counters) {
  return lines_by_time(profile, counters, [](const Reading& reading) {
    const record::Counter& facts = reading.counter.facts;
    Json json;
    json.field("time", static_cast<double>(reading.time) / 1e6).field("pid", reading.pid);
    json.field("section", facts.section).field("name", facts.name).field("tags", facts.tags);
    const bool whole = std::abs(reading.value) < 0x1p62 && reading.value == std::trunc(reading.value);
    reading.is_text() ? json.field("value", reading.text())
    : whole           ? json.field("value", static_cast<int64_t>(reading.value))
                      : json.field("value", reading.value);
    return json.field("unit", facts.unit).field("variance", reading.variance()).finish();
  });
}

std::string counter_csv_rows(const Profile& profile, const Counters& counters) {
  return lines_by_time(profile, counters, [](const Reading& reading) {
    const record::Counter& facts = reading.counter.facts;
    return fmt::format("{}.{:06},{},{},{},{},{},{},{}\n", reading.time / 1'000'000, reading.time % 1'000'000,
                       reading.pid, csv_cell(facts.section), csv_cell(facts.name), csv_cell(facts.tags),
                       reading.is_text() ? csv_cell(reading.text()) : fmt::to_string(reading.value),
                       csv_cell(facts.unit), reading.variance());
  });
}

std::string counter_metrics(const Profile& profile, const Counters& counters) {
  struct Family {
    std::string help;
    std::map<std::string, double> series;
  };
  std::map<std::string, Family> families;
  for (const Profile::Counter* counter : counters) {
    const Reading last{*counter, profile.processes[counter->process].facts.pid, 0,
                       counter->values.back().second};
    Family& family = families[metric_name(counter->facts)];
    family.help = counter->facts.section + ": " + counter->facts.name;
    std::string labels = metric_labels(last);
    // Two names may differ only in their punctuation.
    if (family.series.contains(labels)) labels += fmt::format(",series=\"{}\"", family.series.size());
    family.series[labels] = last.is_text() ? 1 : last.value * base_unit(counter->facts.unit).second;
  }
  std::string text;
  for (const auto& [name, family] : families) {
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, escaped(family.help, "\\", '\\'),
                        name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, value] : family.series)
      text += fmt::format("{}{{{}}} {}\n", name, labels, value);
  }
  return text;
}

}  // namespace sonde
