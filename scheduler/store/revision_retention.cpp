#include "scheduler/store/revision_retention.hpp"

#include <fmt/core.h>

#include "scheduler/store/select.hpp"

namespace rota::store {
namespace {

constexpr std::int32_t revisions_kept_for_each_job = 5;
constexpr std::int64_t revisions_per_step = 1024;

void add_revision_bytes(GroupUsage& usage, std::int64_t bytes) {
  usage.history_bytes += bytes;
  usage.revision_bytes += bytes;
}

}  // namespace

void count_revisions(Database& db, const Batch& batch, Ledger& added) {
  const auto add = [&](int sign) {
    return [&added, sign](Fields& row) {
      GroupUsage& usage = added[row.text()];
      add_revision_bytes(usage, sign * row.number());
    };
  };
  constexpr std::string_view returning = "RETURNING group_name, bytes";
  if (!batch.deleted_jobs.empty()) {
    Select(db)
        .where_in("job", batch.deleted_jobs)
        .run("DELETE FROM old_revisions", returning, add(-1));
  }
  std::vector<JobId> edited;
  for (const auto& [job, actor, new_revision] : batch.jobs) {
    if (new_revision && job.revision > revisions_kept_for_each_job) edited.push_back(job.id);
  }
  if (edited.empty()) return;
  Select(db)
      .where_in("id", edited)
      .run(fmt::format(R"(INSERT INTO old_revisions (job, revision, group_name, at, bytes)
        SELECT id, revisions.revision, group_name, at,
          {} + octet_length(actor) + octet_length(revisions.definition)
        FROM jobs JOIN revisions ON job = id AND revisions.revision <= jobs.revision - {}
          AND revisions.revision >
            COALESCE((SELECT MAX(revision) FROM old_revisions WHERE job = jobs.id), 0))",
                       overhead_in(db.dialect()).row, revisions_kept_for_each_job),
           returning, add(+1));
}

void remove_revisions(Database& db, std::string_view group, std::int64_t wanted, Ledger& change) {
  static const std::array tables{Table::of("old_revisions", "job revision"),
                                 Table::of("revisions", "job revision")};
  std::vector<sql::Parameter> keys;
  std::int64_t freed = 0;
  db.query(R"(SELECT job, revision, bytes FROM old_revisions WHERE group_name = $1
              ORDER BY at, job, revision LIMIT $2)",
           {group, revisions_per_step}, [&](const sql::Row& row) {
             if (freed >= wanted) return;
             keys.insert(keys.end(), {row.integer(0), row.integer(1)});
             freed += row.integer(2);
           });
  if (keys.empty()) return;
  for (const Table& table : tables) db.erase(table, keys);
  add_revision_bytes(change[group], -freed);
}

}  // namespace rota::store
