#include "recording/codec.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace sonde::record {
namespace {

template <class T>
concept Message = requires(T message) {
  message.fields();
};

template <class T>
void put(const T& value, std::string& out) {
  if constexpr (Message<T>) {
    const size_t start = out.size();
    size_t end = start;
    const auto put_field = [&](const auto& field) {
      const size_t at = out.size();
      put(field, out);
      if (out[at] != 0) end = out.size();
    };
    std::apply([&](const auto&... field) { (put_field(field), ...); }, value.fields());
    // A field that is zero or empty is the single byte 0, and readers supply those that trail.
    out.resize(end);
    std::string size;
    append_uleb(size, end - start);
    out.insert(start, size);
  } else if constexpr (std::is_same_v<T, double>) {
    append_uleb(out, std::bit_cast<uint64_t>(value));
  } else if constexpr (std::is_scalar_v<T>) {
    append_uleb(out, static_cast<uint64_t>(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    append_uleb(out, value.size());
    out += value;
  } else {
    append_uleb(out, value.size());
    for (const auto& item : value) put(item, out);
  }
}

template <class T>
[[gnu::always_inline]] inline void get(ByteReader& in, T& value) {
  const uint64_t number = in.uleb();
  if constexpr (Message<T>) {
    ByteReader body(in.take(number));
    std::apply([&](auto&... field) { ((body.done() ? void() : get(body, field)), ...); }, value.fields());
  } else if constexpr (std::is_same_v<T, double>) {
    value = std::bit_cast<double>(number);
  } else if constexpr (std::is_scalar_v<T>) {
    value = static_cast<T>(number);
    if (static_cast<uint64_t>(value) != number) throw Malformed("a number is out of range");
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.take(number);
  } else {
    if (number > std::min(kMaxListLength, in.rest().size())) throw Malformed("a list is too long");
    value.resize(number);
    for (auto& item : value) get(in, item);
  }
}

template <size_t Index = 0>
std::optional<Record> get_record(uint64_t type, ByteReader& in) {
  if constexpr (Index == std::variant_size_v<Record>) {
    in.skip(in.uleb());
    return std::nullopt;
  } else {
    if (type != Index + 1) return get_record<Index + 1>(type, in);
    std::variant_alternative_t<Index, Record> message;
    get(in, message);
    return message;
  }
}

}  // namespace

void encode(const Record& record, std::string& out) {
  append_uleb(out, record.index() + 1);
  std::visit([&](const auto& message) { put(message, out); }, record);
}

std::optional<Record> decode(ByteReader& in) { return get_record(in.uleb(), in); }

}  // namespace sonde::record
