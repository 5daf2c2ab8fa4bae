#include "scheduler/store/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cctype>
#include <cerrno>
#include <system_error>

#include "common/error.hpp"

namespace rota::store {
namespace {

class SqliteRow final : public sql::Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  bool is_null(int column) const override {
    return sqlite3_column_type(statement_, column) == SQLITE_NULL;
  }
  std::int64_t integer(int column) const override {
    return sqlite3_column_int64(statement_, column);
  }
  std::string_view text(int column) const override {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {bytes ? bytes : "", static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

int bind_value(sqlite3_stmt* statement, int index, const sql::Value& value, ColumnType type) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  const auto* text = std::get_if<std::string_view>(&value);
  if (!text) return sqlite3_bind_null(statement, index);
  const char* bytes = text->empty() ? "" : text->data();
  return type == ColumnType::bytes
             ? sqlite3_bind_blob64(statement, index, bytes, text->size(), SQLITE_STATIC)
             : sqlite3_bind_text64(statement, index, bytes, text->size(), SQLITE_STATIC,
                                   SQLITE_UTF8);
}

/// To SQLite `$2` is a name, numbered by where it first appears. `?2` is a number.
std::string with_numbered_parameters(std::string_view statement) {
  std::string text(statement);
  bool quoted = false;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    quoted ^= text[i] == '\'';
    const bool numbered = std::isdigit(static_cast<unsigned char>(text[i + 1])) != 0;
    if (!quoted && text[i] == '$' && numbered) text[i] = '?';
  }
  return text;
}

template <class Prefer>
void pick_integer(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const bool first = sqlite3_value_type(values[1]) == SQLITE_NULL ||
                     (sqlite3_value_type(values[0]) != SQLITE_NULL &&
                      Prefer{}(sqlite3_value_int64(values[0]), sqlite3_value_int64(values[1])));
  sqlite3_result_value(context, values[first ? 0 : 1]);
}

void count_octets(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  if (sqlite3_value_type(values[0]) == SQLITE_NULL) return;
  sqlite3_result_int(context, sqlite3_value_bytes(values[0]));
}

/// Adds PostgreSQL's functions that the shared statements use.
void add_functions(sqlite3* handle) {
  const auto add = [&](const char* name, int count, auto* function) {
    sqlite3_create_function(handle, name, count, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr,
                            function, nullptr, nullptr);
  };
  add("least", 2, pick_integer<std::less<>>);
  add("greatest", 2, pick_integer<std::greater<>>);
  add("octet_length", 1, count_octets);
}

Error cannot_use(const std::filesystem::path& file, std::string_view reason) {
  return {Cause::unavailable,
          Phrase("sqlite_unavailable", "cannot use the database {file}: {reason}", file.string(),
                 reason)};
}

}  // namespace

DiskFull::DiskFull(const std::filesystem::path& file)
    : Error(cannot_use(file, "the disk is full")) {}

void Sqlite::Close::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
void Sqlite::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Sqlite::Sqlite(std::filesystem::path file) : file_(std::move(file)) {
  // Memory statistics put one lock around the allocations of every connection.
  [[maybe_unused]] static const int once = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(std::filesystem::absolute(file_).c_str(), &handle,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  check(code);
  set_patience(usual_patience);
  add_functions(handle);
  for (const char* setting : {"synchronous = FULL", "temp_store = MEMORY", "secure_delete = OFF"}) {
    configure(setting);
  }
}

void Sqlite::configure(const std::string& setting) {
  check(sqlite3_exec(handle(), ("PRAGMA " + setting).c_str(), nullptr, nullptr, nullptr));
}

void Sqlite::set_patience(Duration patience) {
  sqlite3_busy_timeout(handle(), static_cast<int>(patience.count()));
}

void Sqlite::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return;
  std::string reason = sqlite3_errmsg(handle());
  switch (code) {
    case SQLITE_CONSTRAINT:
      throw data_refused(Cause::conflict, reason);
    case SQLITE_TOOBIG:
      throw data_refused(Cause::too_large, reason);
    case SQLITE_ERROR:
    case SQLITE_RANGE:
    case SQLITE_MISMATCH:
      throw Error(Cause::internal, Phrase("sqlite_refused_statement",
                                          "SQLite refused a statement: {reason}", reason));
    case SQLITE_CORRUPT:
      throw damage_error(fmt::format("{}: {}", file_.string(), reason));
    case SQLITE_BUSY:
      reason = "another program holds its write lock";
      break;
    case SQLITE_FULL:
      throw DiskFull(file_);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      if (const int number = sqlite3_system_errno(handle())) {
        if (number == ENOSPC || number == EDQUOT) throw DiskFull(file_);
        reason += " (" + std::generic_category().message(number) + ")";
      }
      break;
    default:
      break;
  }
  throw cannot_use(file_, reason);
}

sqlite3_stmt* Sqlite::prepared(std::string_view key, const std::function<std::string()>& text) {
  if (const auto found = statements_.find(key); found != statements_.end()) {
    return found->second.get();
  }
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v3(handle(), text().c_str(), -1, SQLITE_PREPARE_PERSISTENT, &statement,
                           nullptr));
  statements_.emplace(key, statement);
  return statement;
}

void Sqlite::step_through(sqlite3_stmt* statement, const sql::RowVisitor& visit) {
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> reset(statement, sqlite3_reset);
  const SqliteRow row(statement);
  int code = SQLITE_OK;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    if (visit) visit(row);
  }
  check(code);
}

std::int64_t Sqlite::run(std::string_view statement, std::span<const sql::Parameter> parameters,
                         const sql::RowVisitor& visit) {
  sqlite3_stmt* compiled = prepared(statement, [&] { return with_numbered_parameters(statement); });
  int index = 0;
  for (const sql::Value& value : parameters) {
    check(bind_value(compiled, ++index, value, ColumnType::text));
  }
  step_through(compiled, visit);
  return sqlite3_stmt_readonly(compiled) != 0 ? 0 : sqlite3_changes(handle());
}

sqlite3_stmt* Sqlite::inserter(const Table& table, std::size_t rows) {
  return prepared(
      fmt::format("{} {} {} {}", rows, table.name, table.columns.size(), table.on_conflict), [&] {
        std::string row = "(?";
        for (std::size_t i = 1; i < table.columns.size(); ++i) row += ",?";
        std::string values = row + ")";
        for (std::size_t i = 1; i < rows; ++i) values.append(",").append(row).append(")");
        // Any failure undoes the transaction, so SQLite need not be able to undo the statement.
        return fmt::format("INSERT OR FAIL INTO {} ({}) VALUES {} {}", table.name,
                           table.column_list(), values, table.on_conflict);
      });
}

void Sqlite::put(const Table& table, std::span<const sql::Parameter> values) {
  // A statement opens a cursor on every index, which costs more than a row does.
  for (const std::size_t rows : {32, 1}) {
    const std::size_t count = rows * table.columns.size();
    if (values.size() < count) continue;
    sqlite3_stmt* statement = inserter(table, rows);
    for (; values.size() >= count; values = values.subspan(count)) {
      for (std::size_t i = 0; i < count;) {
        for (const Column& column : table.columns) {
          const sql::Value& value = values[i++];
          check(bind_value(statement, static_cast<int>(i), value, column.type));
        }
      }
      step_through(statement, {});
    }
  }
}

void Sqlite::erase(const Table& table, std::span<const sql::Parameter> values) {
  sqlite3_stmt* statement = prepared("erase " + table.name, [&] {
    std::string marks = "?";
    for (std::size_t i = 1; i < table.columns.size(); ++i) marks += ",?";
    return fmt::format("DELETE FROM {} WHERE ({}) = ({})", table.name, table.column_list(), marks);
  });
  for (auto value = values.begin(); value != values.end(); step_through(statement, {})) {
    int index = 0;
    for (const Column& column : table.columns)
      check(bind_value(statement, ++index, *value++, column.type));
  }
}

bool Sqlite::aborted() const { return sqlite3_get_autocommit(handle()) != 0; }

void Sqlite::begin(Access access) {
  if (const bool lazy = access == Access::lazy_write; lazy != lazy_) {
    configure(lazy ? "synchronous = NORMAL" : "synchronous = FULL");
    lazy_ = lazy;
  }
  execute(access == Access::read ? "BEGIN" : "BEGIN IMMEDIATE");
}

void Sqlite::finish() noexcept {
  if (!aborted()) sqlite3_exec(handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  if (statements_.size() > max_prepared_statements) statements_.clear();
}

}  // namespace rota::store
