#include "scheduler/store/maintenance.hpp"

#include <fmt/core.h>

#include "scheduler/store/copy.hpp"
#include "scheduler/store/data_folder.hpp"
#include "scheduler/store/migrations.hpp"
#include "scheduler/store/moved.hpp"
#include "scheduler/store/postgres.hpp"
#include "scheduler/store/sqlite.hpp"
#include "scheduler/store/usage.hpp"

namespace rota::store {
namespace {

constexpr Duration maintenance_patience = 10min;

std::filesystem::path existing_database(const Options& options) {
  std::filesystem::path file = options.data / database_file;
  std::error_code error;
  if (std::filesystem::exists(file, error)) return file;
  throw Error(Cause::not_found,
              error
                  ? fmt::format("cannot read {}: {}", file.string(), error.message())
                  : fmt::format("there is no {}: give the scheduler's data folder", file.string()),
              "data");
}

/// Connects beside the scheduler, if one runs.
std::unique_ptr<Database> connect_to_installation(const Options& options, Access access) {
  std::unique_ptr<Database> db;
  if (options.database.empty()) {
    const std::filesystem::path file = existing_database(options);
    FolderLock(file).try_take();
    auto sqlite = std::make_unique<Sqlite>(file);
    sqlite->set_patience(30s);
    refuse_if_moved(*sqlite, file);
    db = std::move(sqlite);
  } else {
    auto postgres = std::make_unique<Postgres>(options.database, maintenance_patience);
    if (access == Access::read) postgres->accept_read_only();
    db = std::move(postgres);
  }
  if (applied_migrations(*db).empty()) {
    throw Error(Cause::not_found, "the database holds no Rota installation");
  }
  return db;
}

void copy_from_postgres(Database& source, const std::filesystem::path& file) {
  Sqlite copy(file);
  migrate(copy);
  if (applied_migrations(copy) != applied_migrations(source)) {
    throw Error(Cause::conflict,
                "the database is from an older Rota: back it up with that version");
  }
  source.transact(Access::read, [&] {
    copy.transact(Access::write, [&] {
      copy_tables(source, copy, tables_in(copy), {});
      convert_ledger(source, copy);
    });
  });
}

void write_backup(Database& source, const std::filesystem::path& file) {
  const Time taken_at = wall_now();
  create_private_file(file);
  if (source.dialect() == sql::Dialect::sqlite) {
    source.execute("VACUUM INTO $1", {file.string()});
  } else {
    copy_from_postgres(source, file);
  }
  // This commit also syncs the whole file.
  Sqlite(file).execute("UPDATE installation SET backed_up_at = COALESCE(backed_up_at, $1)",
                       {to_millis(taken_at)});
}

/// Makes the ids that PostgreSQL hands out go on from those that SQLite has.
void continue_sequences(Sqlite& from, Postgres& to) {
  from.query("SELECT name, seq FROM sqlite_sequence WHERE seq > 0", {}, [&](const sql::Row& row) {
    to.execute(R"(SELECT setval(pg_get_serial_sequence($1, attname), $2) FROM pg_attribute
                  WHERE attrelid = CAST($1 AS regclass) AND attidentity <> '')",
               {row.text(0), row.integer(1)});
  });
}

}  // namespace

std::int64_t backup(const Options& options, const std::filesystem::path& target) {
  const std::unique_ptr<Database> source = connect_to_installation(options, Access::read);
  std::error_code error;
  if (std::filesystem::exists(target, error)) {
    throw Error(Cause::conflict, fmt::format("{} exists: name a new file", target.string()));
  }
  // An unmarked copy must never have the name of a backup.
  const std::filesystem::path partial =
      std::filesystem::absolute(fmt::format("{}.partial-{}", target.string(), random_token(4)));
  try {
    write_backup(*source, partial);
    std::filesystem::rename(partial, target);
  } catch (const std::exception& failure) {
    std::filesystem::remove(partial, error);
    throw Error(Cause::unavailable,
                fmt::format("cannot write the backup {}: {}", target.string(), failure.what()));
  }
  sync_folder(partial.parent_path());
  return static_cast<std::int64_t>(std::filesystem::file_size(target));
}

std::vector<MovedTable> move_to_postgres(const Options& options, const MoveProgress& progress) {
  const std::filesystem::path file = existing_database(options);
  Postgres to(options.database, maintenance_patience);
  FolderLock lock(file);
  lock.take();
  Sqlite from(file);
  const std::string destination = to.address();
  refuse_if_moved(from, file, destination);
  migrate(from);
  migrate(to);
  std::vector<MovedTable> moved;
  // The mark is committed before the copy is, so no crash leaves two that would start.
  to.transact(Access::write, [&] {
    from.transact(Access::write, [&] {
      if (!query_integer(to, "SELECT 1 FROM installation WHERE epoch = 0 FOR UPDATE")) {
        throw Error(Cause::conflict, "already holds an installation: give an empty one",
                    "database");
      }
      moved = copy_tables(from, to, tables_in(from), progress);
      continue_sequences(from, to);
      convert_ledger(from, to);
      mark_as_moved(from, destination);
    });
  });
  for (const MovedTable& table : moved) to.execute("ANALYZE " + table.name);
  return moved;
}

void write_directly(const Options& options, const std::function<void(Connection&)>& work) {
  const std::unique_ptr<Database> db = connect_to_installation(options, Access::write);
  db->transact(Access::write, [&] { work(*db); });
}

}  // namespace rota::store
