#pragma once

// The objects and references of record::HeapGraph. A heap is walked in address order and most references are
// near the one before, so each is a small difference: about 4 bytes an object and 2 a reference.

#include "binary/byte_reader.h"

namespace sonde::record {

struct HeapObject {
  uint64_t address;
  uint64_t size;
  uint64_t type;  // an index into the type names
  uint64_t reference_count;
};

// One for the writing of a graph, and one for its reading.
class HeapGraphCoder {
 public:
  void put(const HeapObject& object, std::string& out) {
    put_difference(object.address, next_object_, out);
    for (const uint64_t number : {object.size, object.type, object.reference_count}) append_uleb(out, number);
    next_object_ = after(object);
  }
  HeapObject get_object(ByteReader& in) {
    const HeapObject object{get_difference(in, next_object_), in.uleb(), in.uleb(), in.uleb()};
    next_object_ = after(object);
    return object;
  }

  void put_reference(uint64_t target, std::string& out) {
    put_difference(target, last_target_, out);
    last_target_ = target;
  }
  uint64_t get_reference(ByteReader& in) { return last_target_ = get_difference(in, last_target_); }

 private:
  // Objects are aligned to 8 bytes.
  static uint64_t after(const HeapObject& object) {
    return (object.address + object.size + 7) & ~uint64_t{7};
  }
  static void put_difference(uint64_t address, uint64_t from, std::string& out) {
    const int64_t words = static_cast<int64_t>(address - from) >> 3;
    append_uleb(out, static_cast<uint64_t>(words) << 1 ^ static_cast<uint64_t>(words >> 63));
  }
  static uint64_t get_difference(ByteReader& in, uint64_t from) {
    const uint64_t coded = in.uleb();
    return from + ((coded >> 1 ^ -(coded & 1)) << 3);
  }

  uint64_t next_object_ = 0;
  uint64_t last_target_ = 0;
};

}  // namespace sonde::record
