#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/time.hpp"
#include "scheduler/store/database.hpp"

struct pg_conn;
struct pg_result;

namespace rota::store {

/// A pipelined connection. It connects when it is first used, and again after a failure, though
/// never in the middle of a transaction. It leaves a server that is read-only, since the address
/// may lead to the primary by the next try. No error of it shows the password.
class Postgres final : public Database {
 public:
  /// A statement fails when the server has been silent for `patience`, or when `give_up`, which
  /// is asked ten times a second while it waits, says so.
  Postgres(std::string url, Duration patience, std::function<bool()> give_up = {});

  sql::Dialect dialect() const override { return sql::Dialect::postgres; }
  std::int64_t run(std::string_view statement, std::span<const sql::Parameter> parameters,
                   const sql::RowVisitor& visit) override;
  void post(std::string_view statement, std::initializer_list<sql::Parameter> values) override;
  void put(const Table& table, std::span<const sql::Parameter> values) override;
  void erase(const Table& table, std::span<const sql::Parameter> values) override;
  bool aborted() const override;
  /// While this is off, post() and put() wait, and throw their own failures with the true cause.
  void hold_back(bool allowed) { holds_back_ = allowed; }
  /// Before the first use, for work that a standby can do.
  void accept_read_only() { needs_primary_ = false; }
  /// Connects, and returns the database's URL without user, password or options.
  std::string address();
  /// Whether no server is there, or one that is starting or stopping. It does not sign in.
  bool is_server_away() const;

 private:
  struct Close {
    void operator()(pg_conn* connection) const;
    void operator()(pg_result* result) const;
  };
  using Result = std::unique_ptr<pg_result, Close>;
  struct Arguments;

  void begin(Access access) override;
  void finish() noexcept override;
  void ensure_connected();
  void connect();
  void send(std::string_view statement, const Arguments& arguments);
  /// Waits for everything that has been sent, and returns the last result.
  Result collect(bool last_is_wanted);
  void collect_if_many();
  Result next_result();
  [[noreturn]] void drop(const std::string& reason);

  std::string url_;
  Duration patience_;
  std::function<bool()> give_up_;
  std::unique_ptr<pg_conn, Close> connection_;
  /// From a statement and the types of its parameters to its name on the server.
  std::unordered_map<std::string, std::string> prepared_;
  std::int64_t names_used_ = 0;
  /// One for each result to come: the key that it prepares, or else nothing.
  std::vector<std::string> awaited_;
  bool in_transaction_ = false;
  bool holds_back_ = true;
  bool needs_primary_ = true;
  /// The server has stopped waiting for its standby, and will report success all the same.
  bool unreplicated_ = false;
};

/// For a connection whose statements go to different sessions of the server.
Error pooler_error();

}  // namespace rota::store
