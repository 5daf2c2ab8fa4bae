#pragma once

// What the read functions share: building a statement from a filter, and paging.

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/store/queries.hpp"
#include "scheduler/store/records.hpp"

namespace rota::store {

/// The conditions of a statement, and their parameters.
class Select {
 public:
  explicit Select(Connection& db) : db_(db) {}
  Select(const Select&) = delete;
  Select& operator=(const Select&) = delete;

  /// Adds a parameter, copying any text, and returns its placeholder.
  std::string bind(sql::Parameter value);
  /// Adds the numbers, and returns a table for a FROM that has them in its column `value`.
  std::string bind_list(const std::vector<std::int64_t>& numbers);
  /// `condition` has a `{}` for each value.
  Select& where(std::string_view condition, std::initializer_list<sql::Parameter> values = {});
  template <class T>
  Select& where_set(std::string_view condition, const std::optional<T>& value) {
    return value ? where(condition, {*value}) : *this;
  }
  Select& where_contains(std::string_view column, std::string_view part);
  Select& where_in(std::string_view column, const std::vector<std::int64_t>& numbers);
  Select& where_state_among(std::string_view column, const std::vector<RunState>& states);
  Select& where_groups(const Groups& groups, std::string_view column = "group_name");

  /// The conditions so far, which it forgets.
  std::string take_conditions();
  /// Runs `head`, a WHERE with the conditions, and `tail`.
  void run(std::string_view head, std::string_view tail, const std::function<void(Fields&)>& visit);

 private:
  Connection& db_;
  std::string conditions_;
  std::vector<sql::Parameter> values_;
  std::deque<std::string> texts_;
};

/// A bit for each state, by its number.
std::int64_t state_bits(const std::vector<RunState>& states);

/// The hint that keeps SQLite, which has no statistics here, on an index. Empty means the table's.
std::string indexed_by(const Connection& db, std::string_view index);

[[noreturn]] void refuse_cursor();
std::int64_t read_cursor_number(std::string_view text);
/// For a list that runs from the highest id down: the highest that this page may have.
std::int64_t highest_id(const Paging& paging);
/// One more than the page holds, which shows whether there is another.
std::int64_t rows_to_fetch(const Paging& paging);

/// Rows that can be large, and the column that makes them so.
struct BulkyRows {
  std::string_view table;
  std::string_view key;
  std::string_view column;
  /// Narrows the table to the rows that `key` tells apart.
  std::optional<JobId> job;
};
/// How many of `keys`, from the first, make a page. Only sizes are fetched, since PostgreSQL's
/// client holds the whole result of a statement.
std::size_t count_for_page(Connection& db, const BulkyRows& rows,
                           const std::vector<std::int64_t>& keys);

/// Reads one page, from the highest `key` down. `head` selects `key`, then what `read` reads.
template <class Item>
Page<Item> newest_first(Select& select, std::string_view head, const std::string& key,
                        const Paging& paging, Item (*read)(Fields&)) {
  Page<Item> page;
  select.where(key + " <= {}", {highest_id(paging)});
  select.run(head, "ORDER BY " + key + " DESC LIMIT " + select.bind(rows_to_fetch(paging)),
             [&](Fields& row) {
               const std::int64_t id = row.number();
               if (page.items.size() < paging.limit) {
                 page.items.push_back(read(row));
               } else {
                 page.next_cursor = std::to_string(id);
               }
             });
  return page;
}

}  // namespace rota::store
