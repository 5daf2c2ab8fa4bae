#pragma once

// The tables of users, API tokens and sessions.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/core/roles.hpp"
#include "scheduler/store/connection.hpp"

namespace rota::store {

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
  /// The digest of the token, or of the password hash, that opened it.
  std::string credential;
  Time expires_at;
};

/// In order of name.
std::vector<User> load_users(Connection& db);
std::optional<User> find_user(Connection& db, std::string_view name);
/// Creates or replaces.
void save_user(Connection& db, const User& user);
bool delete_user(Connection& db, std::string_view name);

/// In order of name.
std::vector<Token> load_tokens(Connection& db);
/// False if the name is taken.
bool add_token(Connection& db, const Token& token);
bool delete_token(Connection& db, std::string_view name);

std::vector<Session> load_sessions(Connection& db);
/// Also removes the sessions that have expired, and the oldest past 100 of the same credential.
void add_session(Connection& db, const Session& session, Time now);
/// Lets a session outlast a change of its user's password.
void rebind_session(Connection& db, std::string_view hash, std::string_view credential);
void delete_session(Connection& db, std::string_view hash);

}  // namespace rota::store
