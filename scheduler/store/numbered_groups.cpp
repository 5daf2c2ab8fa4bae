#include "scheduler/store/numbered_groups.hpp"

#include "scheduler/store/sql.hpp"

namespace rota::store {

std::vector<NumberedGroup> load_numbered_groups(Connection& db) {
  std::vector<NumberedGroup> groups;
  db.query("SELECT id, name, timezone FROM xxl_job_groups ORDER BY id", {},
           [&](const sql::Row& row) {
             groups.push_back({row.integer(0), std::string(row.text(1)), std::string(row.text(2))});
           });
  return groups;
}

void save_numbered_group(Connection& db, const NumberedGroup& group) {
  db.execute(
      "INSERT INTO xxl_job_groups (id, name, timezone) VALUES ($1, $2, $3) "
      "ON CONFLICT (id) DO UPDATE SET name = excluded.name, timezone = excluded.timezone",
      {group.id, group.name, group.timezone});
}

}  // namespace rota::store
