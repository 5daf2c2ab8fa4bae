#include "scheduler/store/channels.hpp"

#include "scheduler/store/database.hpp"

namespace rota::store {

std::optional<std::string> find_channel_settings(Connection& db, std::string_view name) {
  std::optional<std::string> settings;
  db.query("SELECT settings FROM channels WHERE name = $1", {name},
           [&](const sql::Row& row) { settings = row.text(0); });
  return settings;
}

std::vector<std::string> list_channel_settings(Connection& db, std::string_view after,
                                               std::size_t limit) {
  std::vector<std::string> settings;
  db.query("SELECT settings FROM channels WHERE name > $1 ORDER BY name LIMIT $2",
           {after, static_cast<std::int64_t>(limit)},
           [&](const sql::Row& row) { settings.emplace_back(row.text(0)); });
  return settings;
}

std::int64_t count_channels(Connection& db) {
  return query_integer(db, "SELECT COUNT(*) FROM channels").value();
}

std::vector<std::string> borrowers_of_channel(Connection& db, std::string_view name) {
  std::vector<std::string> borrowers;
  db.query("SELECT name FROM channels WHERE via = $1 ORDER BY name LIMIT 10", {name},
           [&](const sql::Row& row) { borrowers.emplace_back(row.text(0)); });
  return borrowers;
}

void save_channel_settings(Connection& db, std::string_view name, std::string_view via,
                           std::string_view settings) {
  db.execute(
      "INSERT INTO channels (name, via, settings) VALUES ($1, $2, $3) "
      "ON CONFLICT (name) DO UPDATE SET via = excluded.via, settings = excluded.settings",
      {name, via, settings});
}

void delete_channel_settings(Connection& db, std::string_view name) {
  db.execute("DELETE FROM channels WHERE name = $1", {name});
}

}  // namespace rota::store
