#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/error.hpp"
#include "common/names.hpp"
#include "common/phrases.hpp"
#include "common/text.hpp"
#include "common/time.hpp"

namespace rota {

/// One value of a JsonDocument, which must outlive it and the views that it returns.
/// Every accessor checks the type, and throws an Error that carries the value's path.
class JsonValue {
 public:
  bool is_null() const;
  bool is_text() const;
  bool is_integer() const;
  bool is_array() const;
  bool is_object() const;

  bool boolean() const;
  std::int64_t integer(std::int64_t min = 0,
                       std::int64_t max = std::numeric_limits<std::int64_t>::max()) const;
  double number() const;
  std::string_view view() const;
  /// Text that is safe to store and to hand to a process: bounded, and without NUL.
  std::string text(std::size_t max_bytes = 65536) const;
  /// `max_bytes` is for each value.
  TextMap text_map(std::size_t max_bytes = 65536) const;
  Time time() const;
  Duration duration() const;

  template <class Enum>
  Enum choice() const {
    if (const auto value = from_name<Enum>(view())) return *value;
    fail(phrases::not_a_choice(list_names<Enum>()));
  }

  /// The member, unless it is absent or null.
  std::optional<JsonValue> find(std::string_view key) const;
  /// The member, which is required.
  JsonValue at(std::string_view key) const;
  /// Refuses a member that is not listed, or that appears twice.
  void allow_only(std::initializer_list<std::string_view> keys) const;
  void each_member(const std::function<void(std::string_view, JsonValue)>& visit) const;

  /// The number of items in an array.
  std::size_t size() const;
  void each_item(const std::function<void(JsonValue)>& visit) const;

  /// The value as compact JSON.
  std::string dump() const;
  /// Where the value is, such as `jobs[3].name`. It searches the document: use it for errors.
  std::string path() const;
  [[noreturn]] void fail(Phrase phrase) const;

  /// Calls `read`, and puts this value's path on an Error that it throws.
  template <class Read>
  auto checked(Read read) const {
    try {
      return read();
    } catch (const Error& error) {
      throw error.within(path());
    }
  }

 private:
  friend class JsonDocument;
  friend struct JsonAccess;
  std::array<std::uintptr_t, 2> element_{};  // Opaque, so that the parser's header stays private.
};

/// Parsed JSON. Parsing again reuses the buffers and invalidates earlier values.
class JsonDocument {
 public:
  static constexpr std::size_t max_depth = 32;

  JsonDocument();
  JsonDocument(JsonDocument&&) noexcept;
  JsonDocument& operator=(JsonDocument&&) noexcept;
  ~JsonDocument();

  /// Throws an Error that says where the text is malformed. A leading BOM is ignored.
  JsonValue parse(std::string_view text);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace rota
