#pragma once

// Copying every table from one database to another, whatever the tables are.

#include <vector>

#include "scheduler/store/database.hpp"
#include "scheduler/store/maintenance.hpp"
#include "scheduler/store/sqlite.hpp"

namespace rota::store {

/// The tables of an installation, but for its lease and the mark of a move.
std::vector<Table> tables_in(Sqlite& db);

/// Replaces what `tables` hold in `to`, reads it back, and throws if any row differs. The caller
/// has a transaction open on each database.
std::vector<MovedTable> copy_tables(Database& from, Database& to, const std::vector<Table>& tables,
                                    const MoveProgress& progress);

}  // namespace rota::store
