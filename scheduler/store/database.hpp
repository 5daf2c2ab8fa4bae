#pragma once

// What the store needs of a database beyond Connection. Private to this folder.

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"
#include "scheduler/store/sql.hpp"

namespace rota::store {

enum class ColumnType : std::uint8_t { integer, text, bytes };

struct Column {
  std::string name;
  ColumnType type = ColumnType::integer;
};

/// How rows are put into a table in bulk.
struct Table {
  std::string name;
  std::vector<Column> columns;
  /// An `ON CONFLICT` clause, or nothing.
  std::string on_conflict;

  /// `columns` is like "id name:text content:bytes". With a `key`, a row whose key is stored
  /// replaces the columns from `first_replaced` on.
  static Table of(std::string name, std::string_view columns, std::string_view key = {},
                  std::string_view first_replaced = {});
  Table with(std::string conflict_clause) &&;

  /// "id, name, content"
  std::string column_list() const;
};

enum class Access : std::uint8_t {
  /// Sees one moment of the database.
  read,
  write,
  /// Its commit does not wait for the disk, so a crash may undo it.
  lazy_write,
};

class Database : public Connection {
 public:
  /// Runs a statement whose result is not needed. It may be held back until the next run(), which
  /// then throws its failure as Cause::unavailable.
  virtual void post(std::string_view statement, std::initializer_list<sql::Parameter> values) = 0;
  /// Like post(). `values` holds row after row, and no key twice.
  virtual void put(const Table& table, std::span<const sql::Parameter> values) = 0;
  /// Like put(), for a table whose columns are its key: deletes those rows.
  virtual void erase(const Table& table, std::span<const sql::Parameter> values) = 0;
  /// Whether an error has left the transaction good for nothing but rolling back.
  virtual bool aborted() const = 0;

  /// Commits what `work` does, or rolls it back if that throws.
  void transact(Access access, const std::function<void()>& work);

 protected:
  /// Filters combine into many statements, so the cache starts afresh past this size.
  static constexpr std::size_t max_prepared_statements = 500;

  virtual void begin(Access access) = 0;
  /// Ends the transaction, rolling back if it has not been committed.
  virtual void finish() noexcept = 0;
};

/// Gathers rows for Database::put().
class Rows {
 public:
  Rows(Database& db, const Table& table) : db_(db), table_(table) {}

  /// Text must last until flush().
  void add(std::initializer_list<sql::Parameter> row) { add(std::span(row.begin(), row.size())); }
  void add(std::span<const sql::Parameter> row);
  std::size_t width() const { return table_.columns.size(); }
  /// Makes text last long enough for the next add().
  std::string_view keep(std::string text);
  void flush();

 private:
  Database& db_;
  const Table& table_;
  std::vector<sql::Parameter> values_;
  std::deque<std::string> kept_;
  std::size_t kept_bytes_ = 0;
};

/// The Error for data that a database will not take, with the database's own `reason`.
Error data_refused(Cause cause, std::string_view reason);

/// The Error for a page that cannot be read. Other pages may be in order.
Error damage_error(std::string_view reason);
bool is_damage(const Error& error);

/// The first column of the first row, unless there is none or it is null.
std::optional<std::int64_t> query_integer(Connection& db, std::string_view statement,
                                          std::initializer_list<sql::Parameter> values = {});

/// Lets a map with std::string keys be searched with a view.
struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

}  // namespace rota::store
