#pragma once

#include <set>
#include <string>

#include "scheduler/store/database.hpp"

namespace rota::store {

/// The names of the migrations that the database has had, which are none if it is new. Refuses one
/// that this version does not know, or another program's database, and writes nothing.
std::set<std::string> applied_migrations(Database& db);

/// Brings the schema up to date, all or nothing. Several processes may do so at once.
void migrate(Database& db);

}  // namespace rota::store
