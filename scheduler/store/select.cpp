#include "scheduler/store/select.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <unordered_map>

#include "common/json_writer.hpp"

namespace rota::store {

std::string Select::bind(sql::Parameter value) {
  if (const auto* text = std::get_if<std::string_view>(&value)) value = texts_.emplace_back(*text);
  values_.push_back(value);
  return fmt::format("${}", values_.size());
}

Select& Select::where(std::string_view condition, std::initializer_list<sql::Parameter> values) {
  std::string text(condition);
  for (const sql::Parameter& value : values) text.replace(text.find("{}"), 2, bind(value));
  conditions_.append(conditions_.empty() ? "" : " AND ").append(text);
  return *this;
}

Select& Select::where_contains(std::string_view column, std::string_view part) {
  const char* find = db_.dialect() == sql::Dialect::sqlite ? "instr" : "strpos";
  return where(fmt::format("{}({}, {}) > 0", find, column, bind(part)));
}

std::string Select::bind_list(const std::vector<std::int64_t>& numbers) {
  const std::string list = fmt::format("{}", fmt::join(numbers, ","));
  if (db_.dialect() == sql::Dialect::sqlite)
    return fmt::format("json_each({})", bind("[" + list + "]"));
  return fmt::format("unnest(CAST({} AS BIGINT[])) AS value", bind("{" + list + "}"));
}

Select& Select::where_in(std::string_view column, const std::vector<std::int64_t>& numbers) {
  const std::string values = "SELECT value FROM " + bind_list(numbers);
  return where(db_.dialect() == sql::Dialect::sqlite
                   ? fmt::format("{} IN ({})", column, values)
                   : fmt::format("{} = ANY (ARRAY({}))", column, values));
}

Select& Select::where_state_among(std::string_view column, const std::vector<RunState>& states) {
  return where(
      fmt::format("({} >> CAST({} AS INTEGER)) & 1 = 1", bind(state_bits(states)), column));
}

Select& Select::where_groups(const Groups& groups, std::string_view column) {
  if (!groups) return *this;
  if (groups->size() == 1) return where(std::string(column) + " = {}", {groups->front()});
  return where(std::string(column) +
                   (db_.dialect() == sql::Dialect::sqlite
                        ? " IN (SELECT value FROM json_each({}))"
                        : " = ANY (ARRAY(SELECT json_array_elements_text(CAST({} AS json))))"),
               {JsonWriter().value(*groups).take()});
}

std::string Select::take_conditions() {
  return conditions_.empty() ? "TRUE" : std::exchange(conditions_, {});
}

void Select::run(std::string_view head, std::string_view tail,
                 const std::function<void(Fields&)>& visit) {
  db_.run(fmt::format("{} WHERE {} {}", head, take_conditions(), tail), values_,
          [&](const sql::Row& row) {
            Fields fields(row);
            visit(fields);
          });
}

std::int64_t state_bits(const std::vector<RunState>& states) {
  std::int64_t bits = 0;
  for (const RunState state : states) bits |= 1 << code_of(state);
  return bits;
}

std::string indexed_by(const Connection& db, std::string_view index) {
  if (db.dialect() != sql::Dialect::sqlite) return {};
  return index.empty() ? " NOT INDEXED" : fmt::format(" INDEXED BY {}", index);
}

void refuse_cursor() {
  throw Error(Cause::invalid,
              Phrase("bad_cursor", "must be the next_cursor of the page before, in the same list"),
              "cursor");
}

std::int64_t read_cursor_number(std::string_view text) {
  std::int64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) refuse_cursor();
  return number;
}

std::int64_t highest_id(const Paging& paging) {
  return paging.cursor.empty() ? std::numeric_limits<std::int64_t>::max()
                               : read_cursor_number(paging.cursor);
}

std::int64_t rows_to_fetch(const Paging& paging) {
  return static_cast<std::int64_t>(paging.limit) + 1;
}

std::size_t count_for_page(Connection& db, const BulkyRows& rows,
                           const std::vector<std::int64_t>& keys) {
  // SQLite reads a text to measure it, so it is asked about few rows beyond the page's end.
  constexpr std::ptrdiff_t keys_in_step = 100;
  if (keys.size() <= 1) return keys.size();
  const std::string head =
      db.dialect() == sql::Dialect::sqlite
          ? fmt::format("SELECT {}, length(CAST({} AS BLOB)) FROM {}", rows.key, rows.column,
                        rows.table)
          : fmt::format("SELECT {}, octet_length({}) FROM {}", rows.key, rows.column, rows.table);
  std::unordered_map<std::int64_t, std::size_t> sizes;
  std::size_t bytes = 0;
  auto key = keys.begin();
  for (; key != keys.end() && bytes < full_page_bytes; bytes += sizes[*key++]) {
    if ((key - keys.begin()) % keys_in_step != 0) continue;
    const std::vector step(key, key + std::min(keys_in_step, keys.end() - key));
    Select(db)
        .where_set("job = {}", rows.job)
        .where_in(rows.key, step)
        .run(head, "", [&](Fields& row) {
          const std::int64_t found = row.number();
          sizes[found] = row.number<std::size_t>();
        });
  }
  return static_cast<std::size_t>(key - keys.begin());
}

}  // namespace rota::store
