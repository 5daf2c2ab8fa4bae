#include "scheduler/store/postgres_probe.hpp"

#include "scheduler/store/postgres.hpp"

namespace rota::store {
namespace {

constexpr Duration probe_patience = 2s;

/// The server is asked before and after, since it may be starting or stopping just now.
void check_admission(const std::string& url) {
  Postgres db(url, probe_patience);
  db.accept_read_only();
  if (db.is_server_away()) return;
  try {
    db.address();
  } catch (const Error&) {
    if (!db.is_server_away()) throw;
  }
}

/// A pooler may carry prepared statements along, but session settings would still be lost.
void check_own_sessions(Postgres& one, Postgres& other) {
  const auto session = [](Postgres& db) { return query_integer(db, "SELECT pg_backend_pid()"); };
  const auto first = session(one);
  if (session(one) != first || session(other) == first) throw pooler_error();
}

}  // namespace

std::optional<std::string> postgres_outage(const std::string& url) {
  Postgres one(url, probe_patience);
  Postgres other(url, probe_patience);
  try {
    one.address();
    other.address();
  } catch (const Error& error) {
    check_admission(url);
    return error.what();
  }
  check_own_sessions(one, other);
  return std::nullopt;
}

}  // namespace rota::store
