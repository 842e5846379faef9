#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sonde {

using Bytes = std::string_view;

// Thrown by every parser when its input breaks the format.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline Bytes bytes_at(uintptr_t address, size_t size) {
  return {reinterpret_cast<const char*>(address), size};
}

inline Bytes slice(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw Malformed("data ends early");
  return {bytes.data() + offset, size};
}

// A bounds-checked cursor over little-endian data that it does not own.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes, uint64_t offset = 0) : bytes_(bytes) { skip(offset); }

  bool done() const { return offset_ == bytes_.size(); }
  size_t offset() const { return offset_; }
  Bytes rest() const { return bytes_.substr(offset_); }

  Bytes take(uint64_t size) {
    const Bytes taken = slice(bytes_, offset_, size);
    offset_ += size;
    return taken;
  }
  void skip(uint64_t size) { take(size); }

  template <class T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  uint8_t u8() { return read<uint8_t>(); }
  uint16_t u16() { return read<uint16_t>(); }
  uint32_t u32() { return read<uint32_t>(); }
  uint64_t u64() { return read<uint64_t>(); }

  [[gnu::always_inline]] uint64_t uleb() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !done(); shift += 7) {
      const auto byte = static_cast<uint8_t>(bytes_[offset_++]);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    fail(done() ? "data ends early" : "a number is too long");
  }

  int64_t sleb() {
    const size_t first = offset_;
    const uint64_t value = uleb();
    const size_t bits = (offset_ - first) * 7;
    if (bits >= 64) return static_cast<int64_t>(value);
    return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
  }

  std::string_view c_string() {
    const Bytes text = take(rest().find('\0'));
    skip(1);
    return text;
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void fail(const char* cause) { throw Malformed(cause); }

  Bytes bytes_;
  size_t offset_ = 0;
};

template <class T>
T read_at(Bytes bytes, uint64_t offset) {
  return ByteReader(bytes, offset).read<T>();
}

inline void append_uleb(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

template <class T>
void append_raw(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace sonde
