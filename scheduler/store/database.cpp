#include "scheduler/store/database.hpp"

#include <fmt/core.h>

#include <sstream>

namespace rota::store {

Table Table::of(std::string name, std::string_view columns, std::string_view key,
                std::string_view first_replaced) {
  Table table{std::move(name)};
  std::string replaced;
  std::istringstream words{std::string(columns)};
  for (std::string word; words >> word;) {
    Column column{word.substr(0, word.find(':'))};
    if (word.ends_with(":text")) column.type = ColumnType::text;
    if (word.ends_with(":bytes")) column.type = ColumnType::bytes;
    if (!replaced.empty() || column.name == first_replaced) {
      replaced += fmt::format("{0}{1} = excluded.{1}", replaced.empty() ? "" : ", ", column.name);
    }
    table.columns.push_back(std::move(column));
  }
  if (!key.empty())
    table.on_conflict = fmt::format("ON CONFLICT ({}) DO UPDATE SET {}", key, replaced);
  return table;
}

Table Table::with(std::string conflict_clause) && {
  on_conflict = std::move(conflict_clause);
  return std::move(*this);
}

std::string Table::column_list() const {
  std::string list;
  for (const Column& column : columns) list.append(list.empty() ? "" : ", ").append(column.name);
  return list;
}

void Database::transact(Access access, const std::function<void()>& work) {
  try {
    begin(access);
    work();
    execute("COMMIT");
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

void Rows::add(std::span<const sql::Parameter> row) {
  // Few enough to stay in the processor's cache, and many enough to spread a statement's cost.
  constexpr std::size_t rows_at_once = 1024;
  constexpr std::size_t bytes_at_once = 1 << 20;
  values_.insert(values_.end(), row.begin(), row.end());
  if (values_.size() >= rows_at_once * row.size() || kept_bytes_ >= bytes_at_once) flush();
}

std::string_view Rows::keep(std::string text) {
  kept_bytes_ += text.size();
  return kept_.emplace_back(std::move(text));
}

void Rows::flush() {
  if (!values_.empty()) db_.put(table_, values_);
  values_.clear();
  kept_.clear();
  kept_bytes_ = 0;
}

Error data_refused(Cause cause, std::string_view reason) {
  return {cause, Phrase("database_refused_data", "{reason}", reason)};
}

Error damage_error(std::string_view reason) {
  return {Cause::unavailable,
          Phrase("database_damaged", "the database is damaged: {reason}", reason)};
}

bool is_damage(const Error& error) { return error.phrase().code == "database_damaged"; }

std::optional<std::int64_t> query_integer(Connection& db, std::string_view statement,
                                          std::initializer_list<sql::Parameter> values) {
  std::optional<std::int64_t> found;
  db.query(statement, values, [&](const sql::Row& row) {
    if (!found && !row.is_null(0)) found = row.integer(0);
  });
  return found;
}

}  // namespace rota::store
