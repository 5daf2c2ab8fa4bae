#include "scheduler/store/accounts.hpp"

#include "scheduler/store/sql.hpp"

namespace rota::store {
namespace {

constexpr std::string_view select_users =
    "SELECT name, password_hash, roles, created_at FROM users";

User user_from(const sql::Row& row) {
  return {std::string(row.text(0)), std::string(row.text(1)), Roles::parse(row.text(2)),
          from_millis(row.integer(3))};
}

}  // namespace

std::vector<User> load_users(Connection& db) {
  std::vector<User> users;
  db.query(std::string(select_users) + " ORDER BY name", {},
           [&](const sql::Row& row) { users.push_back(user_from(row)); });
  return users;
}

std::optional<User> find_user(Connection& db, std::string_view name) {
  std::optional<User> user;
  db.query(std::string(select_users) + " WHERE name = $1", {name},
           [&](const sql::Row& row) { user = user_from(row); });
  return user;
}

void save_user(Connection& db, const User& user) {
  db.execute(
      "INSERT INTO users (name, password_hash, roles, created_at) VALUES ($1, $2, $3, $4) "
      "ON CONFLICT (name) DO UPDATE SET password_hash = $2, roles = $3",
      {user.name, user.password_hash, user.roles.json(), to_millis(user.created_at)});
}

bool delete_user(Connection& db, std::string_view name) {
  return db.execute("DELETE FROM users WHERE name = $1", {name}) > 0;
}

std::vector<Token> load_tokens(Connection& db) {
  std::vector<Token> tokens;
  db.query("SELECT name, hash, roles, created_at, created_by, expires_at FROM tokens ORDER BY name",
           {}, [&](const sql::Row& row) {
             tokens.push_back({std::string(row.text(0)), std::string(row.text(1)),
                               Roles::parse(row.text(2)), from_millis(row.integer(3)),
                               std::string(row.text(4))});
             if (!row.is_null(5)) tokens.back().expires_at = from_millis(row.integer(5));
           });
  return tokens;
}

bool add_token(Connection& db, const Token& token) {
  std::optional<std::int64_t> expires_at;
  if (token.expires_at) expires_at = to_millis(*token.expires_at);
  return db.execute(
             "INSERT INTO tokens (name, hash, roles, created_at, created_by, expires_at) "
             "VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (name) DO NOTHING",
             {token.name, token.hash, token.roles.json(), to_millis(token.created_at),
              token.created_by, expires_at}) > 0;
}

bool delete_token(Connection& db, std::string_view name) {
  return db.execute("DELETE FROM tokens WHERE name = $1", {name}) > 0;
}

std::vector<Session> load_sessions(Connection& db) {
  std::vector<Session> sessions;
  db.query("SELECT hash, credential, expires_at FROM sessions", {}, [&](const sql::Row& row) {
    sessions.push_back(
        {std::string(row.text(0)), std::string(row.text(1)), from_millis(row.integer(2))});
  });
  return sessions;
}

void add_session(Connection& db, const Session& session, Time now) {
  db.execute(
      "DELETE FROM sessions WHERE expires_at <= $1 OR (credential = $2 AND hash NOT IN "
      "(SELECT hash FROM sessions WHERE credential = $2 ORDER BY expires_at DESC LIMIT 99))",
      {to_millis(now), session.credential});
  db.execute("INSERT INTO sessions (hash, credential, expires_at) VALUES ($1, $2, $3)",
             {session.hash, session.credential, to_millis(session.expires_at)});
}

void rebind_session(Connection& db, std::string_view hash, std::string_view credential) {
  db.execute("UPDATE sessions SET credential = $1 WHERE hash = $2", {credential, hash});
}

void delete_session(Connection& db, std::string_view hash) {
  db.execute("DELETE FROM sessions WHERE hash = $1", {hash});
}

}  // namespace rota::store
