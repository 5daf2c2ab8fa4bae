#pragma once

#ifndef ROTA_STORE_INTERNALS
#error "SQL stays in scheduler/store: add a function there that says what you need"
#endif

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "scheduler/store/connection.hpp"

namespace rota::sql {

enum class Dialect : std::uint8_t { sqlite, postgres };

/// A parameter. Text is borrowed for the length of the call.
using Value = std::variant<std::nullptr_t, std::int64_t, std::string_view>;

/// Lets a call list its parameters in braces, whatever their types.
struct Parameter : Value {
  using Value::Value;
  Parameter(const std::string& text) : Value(std::string_view(text)) {}
  Parameter(const char* text) : Value(std::string_view(text)) {}
  Parameter(int number) : Value(std::int64_t{number}) {}
  template <class T>
  Parameter(const std::optional<T>& maybe)
      : Value(maybe ? Parameter(*maybe) : Parameter(nullptr)) {}
};

/// One result row. Its text lasts until the callback returns.
class Row {
 public:
  virtual bool is_null(int column) const = 0;
  virtual std::int64_t integer(int column) const = 0;
  virtual std::string_view text(int column) const = 0;

 protected:
  ~Row() = default;
};

using RowVisitor = std::function<void(const Row&)>;

}  // namespace rota::sql

namespace rota::store {

/// A connection to either database, used by one thread at a time. Statements number their
/// parameters `$1`, `$2`, …, and are prepared once for each distinct text. Columns are 64-bit
/// integers or text, and times are epoch milliseconds. A failure of the database throws an Error
/// with Cause::unavailable, and a broken constraint one with Cause::conflict.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual sql::Dialect dialect() const = 0;
  /// Returns the number of rows that it changed.
  virtual std::int64_t run(std::string_view statement, std::span<const sql::Parameter> parameters,
                           const sql::RowVisitor& visit) = 0;

  std::int64_t execute(std::string_view statement,
                       std::initializer_list<sql::Parameter> parameters = {}) {
    return run(statement, {parameters.begin(), parameters.size()}, {});
  }
  void query(std::string_view statement, std::initializer_list<sql::Parameter> parameters,
             const sql::RowVisitor& visit) {
    run(statement, {parameters.begin(), parameters.size()}, visit);
  }
};

}  // namespace rota::store
