#pragma once

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>
#include <functional>
#include <string>

namespace sonde {

// Writes one JSON object. Text must be valid UTF-8, as all of a profile's is.
class Json {
 public:
  Json() { writer_.StartObject(); }

  template <class Value>
  Json& value(const Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      writer_.Bool(value);
    } else if constexpr (std::is_floating_point_v<Value>) {
      std::isfinite(value) ? writer_.Double(value) : writer_.Null();
    } else if constexpr (std::is_signed_v<Value>) {
      writer_.Int64(value);
    } else if constexpr (std::is_unsigned_v<Value>) {
      writer_.Uint64(value);
    } else if constexpr (std::is_null_pointer_v<Value>) {
      writer_.Null();
    } else if constexpr (requires { value.has_value(); }) {
      value ? this->value(*value) : this->value(nullptr);
    } else {
      const std::string_view text(value);
      writer_.String(text.empty() ? "" : text.data(), text.size());
    }
    return *this;
  }
  template <class Value>
  Json& field(std::string_view key, const Value& value) {
    return this->value(key).value(value);
  }

  template <class Write>
  Json& object(Write write) {
    return writer_.StartObject(), write(), writer_.EndObject(), *this;
  }
  template <class Write>
  Json& object(std::string_view key, Write write) {
    return value(key).object(write);
  }
  template <class Write>
  Json& array(Write write) {
    return writer_.StartArray(), write(), writer_.EndArray(), *this;
  }
  template <class Write>
  Json& array(std::string_view key, Write write) {
    return value(key).array(write);
  }

  // An array of what `get` gives for each item.
  template <class Items, class Get = std::identity>
  Json& values(std::string_view key, const Items& items, Get get = {}) {
    return array(key, [&] {
      for (const auto& item : items) value(std::invoke(get, item));
    });
  }
  // An array of objects, whose fields `write` gives.
  template <class Items, class Write>
  Json& objects(std::string_view key, const Items& items, Write write) {
    return array(key, [&] {
      for (const auto& item : items) object([&] { write(item); });
    });
  }

  std::string finish() {
    writer_.EndObject();
    return std::string(buffer_.GetString(), buffer_.GetSize()) + "\n";
  }

 private:
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace sonde
