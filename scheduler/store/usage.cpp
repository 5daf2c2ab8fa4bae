#include "scheduler/store/usage.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "scheduler/store/flow_retention.hpp"
#include "scheduler/store/records.hpp"
#include "scheduler/store/revision_retention.hpp"

namespace rota::store {
namespace {

void count_runs(const Batch& batch, Overhead overhead, Ledger& added) {
  for (const auto* runs : {&batch.new_runs, &batch.changed_runs}) {
    for (const Run& run : *runs) {
      if (run.open) continue;
      added[run.group].history_bytes += overhead.row + std::ssize(run.group) +
                                        std::ssize(run.executor) + std::ssize(run.message) +
                                        std::ssize(run.details->key) +
                                        std::ssize(encode_details(run.details));
    }
  }
}

void count_logs(Database& db, const Batch& batch, Overhead overhead, Ledger& added) {
  std::unordered_map<RunId, std::int64_t> unclaimed;
  for (const LogChunk& chunk : batch.logs) {
    if (!chunk.text.empty()) unclaimed[chunk.run] += overhead.log_chunk + std::ssize(chunk.text);
  }
  // A log that grows changes its run, so the batch has nearly all of them.
  for (const auto* runs : {&batch.changed_runs, &batch.new_runs}) {
    for (const Run& run : *runs) {
      if (unclaimed.empty()) return;
      if (const auto log = unclaimed.extract(run.id)) added[run.group].log_bytes += log.mapped();
    }
  }
  for (const auto& [run, bytes] : unclaimed) {
    std::string group;
    db.query("SELECT group_name FROM runs WHERE id = $1", {run},
             [&](const sql::Row& row) { group = row.text(0); });
    added[group].log_bytes += bytes;
  }
}

const Table& group_usage_table() {
  static const Table table =
      Table::of("group_usage", "group_name:text history_bytes revision_bytes log_bytes pruned_to")
          .with(R"(ON CONFLICT (group_name) DO UPDATE SET
                     history_bytes = group_usage.history_bytes + excluded.history_bytes,
                     revision_bytes = group_usage.revision_bytes + excluded.revision_bytes,
                     log_bytes = group_usage.log_bytes + excluded.log_bytes,
                     pruned_to = GREATEST(group_usage.pruned_to, excluded.pruned_to))");
  return table;
}

}  // namespace

Overhead overhead_in(sql::Dialect dialect) {
  return dialect == sql::Dialect::sqlite ? Overhead{60, 40} : Overhead{256, 80};
}

GroupUsage& Ledger::operator[](std::string_view group) {
  const auto found = groups.find(group);
  return found != groups.end() ? found->second : groups[std::string(group)];
}

Ledger read_ledger(Database& db) {
  static const std::string statement =
      "SELECT " + group_usage_table().column_list() + " FROM group_usage";
  Ledger ledger;
  db.query(statement, {}, [&](const sql::Row& row) {
    ledger[row.text(0)] = {row.integer(1), row.integer(2), row.integer(3), row.integer(4)};
  });
  return ledger;
}

void add_to_ledger(Database& db, const Ledger& change) {
  Rows rows(db, group_usage_table());
  for (const auto& [group, usage] : change.groups) {
    rows.add({group, usage.history_bytes, usage.revision_bytes, usage.log_bytes, usage.pruned_to});
  }
  rows.flush();
}

Ledger count_batch(Database& db, const Batch& batch) {
  const Overhead overhead = overhead_in(db.dialect());
  Ledger added;
  count_runs(batch, overhead, added);
  count_logs(db, batch, overhead, added);
  count_flows(db, batch, added);
  count_revisions(db, batch, added);
  add_to_ledger(db, added);
  return added;
}

void convert_ledger(Database& from, Database& to) {
  const Overhead before = overhead_in(from.dialect());
  const Overhead after = overhead_in(to.dialect());
  // Both have the same rows, and SQLite would sort them all in memory.
  Database& postgres = from.dialect() == sql::Dialect::postgres ? from : to;
  Ledger change;
  postgres.query(
      "SELECT group_name, COUNT(*) FROM runs WHERE open IS NULL AND lane IS NULL GROUP BY 1", {},
      [&](const sql::Row& row) {
        change[row.text(0)].history_bytes = row.integer(1) * (after.row - before.row);
      });
  postgres.query(
      "SELECT COALESCE((SELECT group_name FROM runs WHERE id = run), ''), COUNT(*) FROM logs GROUP "
      "BY 1",
      {}, [&](const sql::Row& row) {
        change[row.text(0)].log_bytes = row.integer(1) * (after.log_chunk - before.log_chunk);
      });
  add_to_ledger(to, change);
}

std::int64_t fair_level(std::vector<std::int64_t> sizes, std::int64_t budget) {
  std::ranges::sort(sizes);
  std::int64_t sharers = std::ssize(sizes);
  for (const std::int64_t size : sizes) {
    if (size > budget / sharers) return budget / sharers;
    budget -= size;
    --sharers;
  }
  return std::numeric_limits<std::int64_t>::max();
}

Shares::Shares(const Ledger& ledger, std::int64_t GroupUsage::*bytes, std::int64_t budget) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(ledger.groups.size());
  for (const auto& [group, usage] : ledger.groups) sizes.push_back(usage.*bytes);
  level = fair_level(std::move(sizes), budget);
  for (const auto& [group, usage] : ledger.groups) {
    if (usage.*bytes > level) excess.emplace(group, usage.*bytes - level);
  }
}

}  // namespace rota::store
