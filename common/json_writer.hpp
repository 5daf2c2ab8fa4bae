#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/names.hpp"
#include "common/text.hpp"
#include "common/time.hpp"

namespace rota {

/// Streams JSON into a string, without building a tree. Invalid UTF-8 becomes U+FFFD.
///
///   JsonWriter json;
///   json.begin_object().field("id", 7).key("tags").begin_array().value("a").end_array();
///   return json.end_object().take();
class JsonWriter {
 public:
  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  JsonWriter& null() { return raw("null"); }
  JsonWriter& value(std::string_view text);
  JsonWriter& value(double number);
  JsonWriter& value(Time time) { return value(format_time(time)); }
  JsonWriter& value(Duration duration) { return value(format_duration(duration)); }
  JsonWriter& value(const TextMap& map);
  /// Appends text that is already JSON.
  JsonWriter& raw(std::string_view json);

  template <std::integral Integer>
  JsonWriter& value(Integer number) {
    if constexpr (std::is_same_v<Integer, bool>) {
      return raw(number ? "true" : "false");
    } else {
      return integer(static_cast<std::int64_t>(number));
    }
  }

  template <class Enum>
  std::enable_if_t<std::is_enum_v<Enum>, JsonWriter&> value(Enum choice) {
    return value(name_of(choice));
  }

  template <class T>
  JsonWriter& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : null();
  }

  template <class T>
  JsonWriter& value(const std::vector<T>& items) {
    begin_array();
    for (const T& item : items) value(item);
    return end_array();
  }

  template <class T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  /// Writes the field unless it has its type's default value: empty, zero, false or absent.
  template <class T>
  JsonWriter& field_if_set(std::string_view name, const T& content) {
    return content == T{} ? *this : field(name, content);
  }

  std::size_t size() const { return out_.size(); }
  std::string take() { return std::move(out_); }

 private:
  JsonWriter& integer(std::int64_t number);
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  void separate();

  std::string out_;
  bool after_value_ = false;
};

/// `text` with each invalid UTF-8 sequence replaced by U+FFFD.
std::string valid_utf8(std::string_view text);

}  // namespace rota
