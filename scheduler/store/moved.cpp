#include "scheduler/store/moved.hpp"

#include <fmt/core.h>

namespace rota::store {

void mark_as_moved(Sqlite& db, const std::string& destination) {
  db.execute("CREATE TABLE IF NOT EXISTS moved (destination TEXT PRIMARY KEY)");
  db.execute("INSERT OR IGNORE INTO moved VALUES ($1)", {destination});
  db.execute("UPDATE installation SET backed_up_at = COALESCE(backed_up_at, $1)",
             {to_millis(wall_now())});
}

void refuse_if_moved(Sqlite& db, const std::filesystem::path& file, std::string_view allowed) {
  if (!query_integer(db, "SELECT 1 FROM sqlite_master WHERE name = 'moved'")) return;
  db.query("SELECT destination FROM moved", {}, [&](const sql::Row& row) {
    if (row.text(0) == allowed) return;
    throw Error(Cause::invalid,
                fmt::format("the installation in {0} was moved to {1}: give that as --database. To "
                            "take it back, stop the schedulers there and restore a backup of that "
                            "database. If it is lost, run: sqlite3 {0} 'DROP TABLE moved'",
                            file.string(), row.text(0)));
  });
}

}  // namespace rota::store
