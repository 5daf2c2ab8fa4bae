#include "scheduler/api/access/audit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace rota::api {
namespace {

constexpr std::int64_t routine_entries_kept = 1'000'000;
constexpr std::int64_t audit_prune_step = 1024;
constexpr std::size_t most_entries_a_statement = 64;

/// Adds a parameter and returns its placeholder.
std::string placeholder_for(std::vector<sql::Parameter>& parameters, sql::Parameter value) {
  parameters.push_back(value);
  return "$" + std::to_string(parameters.size());
}

/// Returns the highest id that the entries got.
std::int64_t insert_entries(sql::Connection& db, std::span<const AuditEntry> entries) {
  std::string statement =
      "INSERT INTO audit (at, actor, address, action, group_name, job, target, detail) VALUES ";
  std::vector<sql::Parameter> parameters;
  for (const AuditEntry& entry : entries) {
    const Action& action = entry.action;
    const char* separator = parameters.empty() ? "(" : "), (";
    for (const sql::Parameter& value : std::initializer_list<sql::Parameter>{
             to_millis(entry.at), entry.actor, entry.address, action.name, action.group, action.job,
             action.target, action.detail}) {
      statement.append(std::exchange(separator, ", ")).append(placeholder_for(parameters, value));
    }
  }
  std::int64_t last = 0;
  db.run(statement + ") RETURNING id", parameters,
         [&](const sql::Row& row) { last = std::max(last, row.integer(0)); });
  return last;
}

AuditEntry audit_entry_from(const sql::Row& row) {
  const auto text = [&](int column) { return std::string(row.text(column)); };
  return {{text(0), text(1), text(2), row.integer(3), text(4)},
          from_millis(row.integer(5)),
          text(6),
          text(7),
          row.integer(8)};
}

}  // namespace

void append_audit(sql::Connection& db, std::span<const AuditEntry> entries) {
  while (!entries.empty()) {
    // Powers of two keep the prepared statements few.
    const std::size_t count = std::bit_floor(std::min(entries.size(), most_entries_a_statement));
    const std::int64_t last = insert_entries(db, entries.first(count));
    entries = entries.subspan(count);
    if (last < routine_entries_kept || last % audit_prune_step >= static_cast<int>(count)) continue;
    // The stretches overlap, since a retried commit skips ids on PostgreSQL.
    const std::int64_t newest = last - routine_entries_kept;
    db.execute(
        "DELETE FROM audit WHERE id > $1 AND id <= $2 "
        "AND action IN ('job.trigger', 'session.create')",
        {newest - 64 * audit_prune_step, newest});
  }
}

void AuditWriter::add(Turn& turn, std::vector<AuditEntry> entries) {
  if (entries.empty()) return;
  if (!gathering_) {
    gathering_ = std::make_shared<std::vector<AuditEntry>>();
    turn.write([gathered = gathering_](sql::Connection& db) { append_audit(db, *gathered); });
  }
  for (AuditEntry& entry : entries) gathering_->push_back(std::move(entry));
}

store::Page<AuditEntry> list_audit(sql::Connection& db, const AuditFilter& filter,
                                   std::int64_t before, std::size_t limit) {
  std::vector<sql::Parameter> parameters{before, std::int64_t{0}, std::int64_t(limit) + 1};
  std::string conditions;
  if (filter.actor) conditions += " AND actor = " + placeholder_for(parameters, *filter.actor);
  if (filter.action) conditions += " AND action = " + placeholder_for(parameters, *filter.action);
  if (filter.job) conditions += " AND job = " + placeholder_for(parameters, *filter.job);
  if (filter.groups) {
    conditions += " AND group_name IN (NULL";
    for (const std::string& group : *filter.groups)
      conditions += ", " + placeholder_for(parameters, group);
    conditions += ")";
  }

  std::int64_t lowest = 0;
  if (!conditions.empty()) {
    db.query("SELECT id FROM audit WHERE id < $1 ORDER BY id DESC LIMIT 1 OFFSET 200000", {before},
             [&](const sql::Row& row) { lowest = row.integer(0); });
  }
  parameters[1] = lowest;

  store::Page<AuditEntry> page;
  db.run(fmt::format("SELECT action, group_name, target, job, detail, at, actor, address, id "
                     "FROM audit WHERE id < $1 AND id >= $2{} ORDER BY id DESC LIMIT $3",
                     conditions),
         parameters, [&](const sql::Row& row) { page.items.push_back(audit_entry_from(row)); });
  if (page.items.size() > limit) {
    page.items.pop_back();
    lowest = page.items.back().id;
  }
  if (lowest > 0) page.next_cursor = std::to_string(lowest);
  return page;
}

}  // namespace rota::api
