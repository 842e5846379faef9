#pragma once

#include "agent/counters/registry.h"
#include "binary/byte_reader.h"
#include "code/definitions.h"

namespace sonde {

// Writes the value of every counter, a round at a time.
class CounterLog {
 public:
  void take_round(record::Time time, const Definitions::Write& write) {
    const size_t count = counters::count();
    for (size_t index = 0; index < count; ++index) {
      const counters::Entry& counter = *counters::at(index);
      if (index == defined_) write(counter.facts), ++defined_;
      std::string value(counter.facts.size, '\0');
      if (!counter.read(value.data(), value.size())) continue;
      const bool is_text = counter.facts.type == CounterType::string;
      write(record::CounterValue{counter.facts.id, time, is_text ? 0 : number(counter.facts.type, value),
                                 is_text ? value.substr(0, value.find('\0')) : ""});
    }
  }

 private:
  static double number(CounterType type, Bytes value) {
    switch (type) {
      case CounterType::int32: return read_at<int32_t>(value, 0);
      case CounterType::uint32: return read_at<uint32_t>(value, 0);
      case CounterType::uint64: return static_cast<double>(read_at<uint64_t>(value, 0));
      case CounterType::real: return read_at<double>(value, 0);
      default: return static_cast<double>(read_at<int64_t>(value, 0));
    }
  }

  size_t defined_ = 0;
};

}  // namespace sonde
