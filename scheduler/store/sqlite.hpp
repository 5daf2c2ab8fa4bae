#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <unordered_map>

#include "common/time.hpp"
#include "scheduler/store/database.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace rota::store {

/// The disk had no room for a transaction. Its cause is `unavailable`.
struct DiskFull : Error {
  explicit DiskFull(const std::filesystem::path& file);
};

class Sqlite final : public Database {
 public:
  static constexpr Duration usual_patience = 1s;

  /// The file must exist.
  explicit Sqlite(std::filesystem::path file);

  sql::Dialect dialect() const override { return sql::Dialect::sqlite; }
  std::int64_t run(std::string_view statement, std::span<const sql::Parameter> parameters,
                   const sql::RowVisitor& visit) override;
  void post(std::string_view statement, std::initializer_list<sql::Parameter> values) override {
    execute(statement, values);
  }
  void put(const Table& table, std::span<const sql::Parameter> values) override;
  void erase(const Table& table, std::span<const sql::Parameter> values) override;
  bool aborted() const override;

  /// Runs `PRAGMA setting`. Many take effect as they are compiled, so they are never cached.
  void configure(const std::string& setting);
  /// How long to wait for a lock that another connection holds.
  void set_patience(Duration patience);
  sqlite3* handle() const { return handle_.get(); }

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Close>;

  void begin(Access access) override;
  void finish() noexcept override;
  sqlite3_stmt* prepared(std::string_view key, const std::function<std::string()>& text);
  sqlite3_stmt* inserter(const Table& table, std::size_t rows);
  void step_through(sqlite3_stmt* statement, const sql::RowVisitor& visit);
  void check(int code) const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, Close> handle_;
  std::unordered_map<std::string, Statement, TextHash, std::equal_to<>> statements_;
  bool lazy_ = false;
};

}  // namespace rota::store
