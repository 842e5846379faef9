#pragma once

#include "recording/records.h"

namespace sonde {

// Where the records of one or more agents go. Streams are numbered from 1.
class Destination {
 public:
  virtual ~Destination() = default;
  virtual void add(uint32_t stream, const record::Record& record) = 0;
  virtual void end(uint32_t /*stream*/) {}
  // At least once a second, and after the last stream has ended.
  virtual void flush() {}
};

}  // namespace sonde
