#pragma once

#include "binary/byte_reader.h"
#include "recording/codec.h"

namespace sonde::api {

// One session's records, for its profiles. Under `sonde record --paused` a session has many starts, and a
// profile needs the samples of only the last, but the names from all of them.
class Journal {
 public:
  void add(Bytes records) {
    // Days of samples at the usual rate. A program that never stops must not lose all of its memory to them.
    constexpr size_t kMaxSize = 256 << 20;
    for (ByteReader in(records); !in.done();) {
      const size_t start = in.offset();
      const record::Record record = record::decode(in).value();
      const Bytes bytes = records.substr(start, in.offset() - start);
      if (const auto* progress = std::get_if<record::Progress>(&record)) {
        progress_ = *progress;
      } else if (!is_timed(record)) {
        if (definitions_.size() < kMaxSize) definitions_ += bytes;
      } else if (timed_.size() < kMaxSize) {
        timed_ += bytes;
      } else if (const auto* samples = std::get_if<record::Samples>(&record)) {
        lost_ += samples->samples.size();
      }
    }
  }

  void forget_samples() {
    timed_ = std::string();
    lost_ = 0;
    cpu_before_ = progress_.process_cpu;
  }

  // A whole stream, though the session may go on.
  std::string records() const {
    std::string all = definitions_ + timed_;
    if (lost_ != 0) record::encode(record::Loss{LossCause::buffers_full, lost_}, all);
    record::Progress last = progress_;
    last.process_cpu -= std::min(cpu_before_, last.process_cpu);
    last.finished = true;
    record::encode(last, all);
    return all;
  }

 private:
  static bool is_timed(const record::Record& record) {
    using record::Census, record::CounterValue, record::Loss, record::Marker, record::Samples;
    return std::holds_alternative<Samples>(record) || std::holds_alternative<Marker>(record) ||
           std::holds_alternative<Census>(record) || std::holds_alternative<CounterValue>(record) ||
           std::holds_alternative<Loss>(record);
  }

  std::string definitions_;
  std::string timed_;
  record::Progress progress_;
  uint64_t cpu_before_ = 0;
  uint64_t lost_ = 0;
};

}  // namespace sonde::api
