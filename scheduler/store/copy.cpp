#include "scheduler/store/copy.hpp"

#include <fmt/core.h>

#include "scheduler/store/postgres_values.hpp"

namespace rota::store {
namespace {

/// The same for the same rows in any order.
struct Digest {
  std::int64_t rows = 0;
  std::size_t sum = 0;

  void add(const Table& table, const sql::Row& row) {
    std::string text;
    for (int i = 0; i < std::ssize(table.columns); ++i) {
      if (row.is_null(i)) {
        text += "null ";
      } else if (table.columns[i].type == ColumnType::text) {
        const std::string value = wire::storable(row.text(i));
        text.append(std::to_string(value.size())).append(":").append(value);
      } else {
        text.append(std::to_string(row.text(i).size())).append(":").append(row.text(i));
      }
    }
    ++rows;
    sum += std::hash<std::string>()(text);
  }

  bool operator==(const Digest&) const = default;
};

/// Visits every row, in bounded memory.
void scan_table(Database& db, const Table& table, const sql::RowVisitor& visit) {
  const std::string select = fmt::format("SELECT {} FROM {}", table.column_list(), table.name);
  if (db.dialect() == sql::Dialect::sqlite) return db.query(select, {}, visit);
  const bool bulky = table.columns.back().type == ColumnType::bytes;
  db.execute(fmt::format("DECLARE all_{} NO SCROLL CURSOR FOR {}", table.name, select));
  for (bool more = true; std::exchange(more, false);) {
    db.query(fmt::format("FETCH {} FROM all_{}", bulky ? 64 : 4096, table.name), {},
             [&](const sql::Row& row) {
               more = true;
               visit(row);
             });
  }
  db.execute("CLOSE all_" + table.name);
}

void copy_row(const Table& table, const sql::Row& row, Rows& rows) {
  std::vector<sql::Parameter> values;
  values.reserve(table.columns.size());
  for (int i = 0; i < std::ssize(table.columns); ++i) {
    if (row.is_null(i)) {
      values.emplace_back(nullptr);
    } else if (table.columns[i].type == ColumnType::integer) {
      values.emplace_back(row.integer(i));
    } else {
      values.emplace_back(rows.keep(std::string(row.text(i))));
    }
  }
  rows.add(values);
}

}  // namespace

std::vector<Table> tables_in(Sqlite& db) {
  std::vector<Table> tables;
  db.query(R"(SELECT t.name, c.name, c.type FROM sqlite_master AS t, pragma_table_info(t.name) AS c
              WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'
                AND t.name NOT IN ('lease', 'moved')
              ORDER BY t.name, c.cid)",
           {}, [&](const sql::Row& row) {
             if (tables.empty() || tables.back().name != row.text(0)) {
               tables.push_back({std::string(row.text(0))});
             }
             const bool is_number = row.text(2) == "INTEGER" || row.text(2) == "BIGINT";
             const ColumnType type = is_number               ? ColumnType::integer
                                     : row.text(2) == "BLOB" ? ColumnType::bytes
                                                             : ColumnType::text;
             tables.back().columns.push_back({std::string(row.text(1)), type});
           });
  return tables;
}

std::vector<MovedTable> copy_tables(Database& from, Database& to, const std::vector<Table>& tables,
                                    const MoveProgress& progress) {
  std::int64_t total = 0;
  for (const Table& table : tables) {
    total += query_integer(from, "SELECT COUNT(*) FROM " + table.name).value();
  }
  const auto count = [&](std::string_view stage, std::int64_t& done) {
    if ((++done % 4096 == 0 || done == total) && progress) progress(stage, done, total);
  };

  std::int64_t copied = 0;
  std::vector<Digest> originals;
  for (const Table& table : tables) {
    to.execute("DELETE FROM " + table.name);
    Digest& digest = originals.emplace_back();
    Rows rows(to, table);
    scan_table(from, table, [&](const sql::Row& row) {
      digest.add(table, row);
      copy_row(table, row, rows);
      count("copying", copied);
    });
    rows.flush();
  }

  std::int64_t compared = 0;
  std::vector<MovedTable> moved;
  for (const Table& table : tables) {
    Digest copy;
    scan_table(to, table, [&](const sql::Row& row) {
      copy.add(table, row);
      count("comparing", compared);
    });
    if (copy != originals[moved.size()]) {
      throw Error(
          Cause::internal,
          fmt::format("the copy of the table {} differs from the original, so it was undone",
                      table.name));
    }
    moved.push_back({table.name, copy.rows});
  }
  return moved;
}

}  // namespace rota::store
