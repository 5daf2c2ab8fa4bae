#pragma once

// The tables of users, API tokens and sessions.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/api/access/roles.hpp"
#include "scheduler/store/sql.hpp"

namespace rota::api {

/// The name of the token that ROTA_ADMIN_TOKEN gives, or that the first start generates.
inline constexpr std::string_view admin_token_name = "admin";

struct User {
  std::string name;
  std::string password_hash;
  Roles roles;
  Time created_at;
};

struct Token {
  std::string name;
  std::string hash;
  Roles roles;
  Time created_at;
  std::string created_by;
  std::optional<Time> expires_at;
};

struct Session {
  std::string hash;
  /// See Identity::credential.
  std::string credential;
  Time expires_at;
};

/// Refuses a name for a user or a token that would not be safe in a path or clear in the audit log.
void check_account_name(std::string_view name);

/// In order of name.
std::vector<User> load_users(sql::Connection& db);
std::optional<User> find_user(sql::Connection& db, std::string_view name);
/// Creates or replaces.
void save_user(sql::Connection& db, const User& user);
bool delete_user(sql::Connection& db, std::string_view name);

/// In order of name.
std::vector<Token> load_tokens(sql::Connection& db);
/// False if the name is taken.
bool add_token(sql::Connection& db, const Token& token);
bool delete_token(sql::Connection& db, std::string_view name);

std::vector<Session> load_sessions(sql::Connection& db);
/// Also removes the sessions that have expired, and the oldest past 100 of the same credential.
void add_session(sql::Connection& db, const Session& session, Time now);
/// Lets a session outlast a change of its user's password.
void rebind_session(sql::Connection& db, std::string_view hash, std::string_view credential);
void delete_session(sql::Connection& db, std::string_view hash);

}  // namespace rota::api
