#pragma once

// Work on an installation from outside its scheduler. Each function throws an Error that says what
// is wrong, and refuses a data folder or database that holds no installation.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/store/connection.hpp"
#include "scheduler/store/store.hpp"

namespace rota::store {

/// The SQLite file's name in the data folder.
inline constexpr std::string_view database_file = "rota.db";

/// Writes a consistent copy of either kind of database to a new SQLite file, while the scheduler
/// runs or not, and returns its size in bytes. To restore it, make it the only file named
/// `rota.db*` in a data folder.
std::int64_t backup(const Options& options, const std::filesystem::path& target);

struct MovedTable {
  std::string name;
  std::int64_t rows = 0;
};

/// Called as rows are copied, and again as they are compared. `stage` is "copying" or "comparing".
using MoveProgress =
    std::function<void(std::string_view stage, std::int64_t done, std::int64_t total)>;

/// Copies every table from the stopped SQLite installation in `options.data` to the unused
/// PostgreSQL database `options.database`, all or nothing, and compares every row. From then
/// on the file is refused, except for another try at the same move.
std::vector<MovedTable> move_to_postgres(const Options& options, const MoveProgress& progress);

/// Runs `work` in a durable transaction, while the scheduler runs or not. It must leave the core's
/// tables alone.
void write_directly(const Options& options, const std::function<void(Connection&)>& work);

}  // namespace rota::store
