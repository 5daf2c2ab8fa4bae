#include "scheduler/store/audit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "scheduler/store/select.hpp"

namespace rota::store {
namespace {

constexpr std::int64_t routine_entries_kept = 1'000'000;
constexpr std::int64_t audit_prune_step = 1024;
constexpr std::size_t most_entries_a_statement = 64;

/// `count` is a power of two.
const std::string& insertion_of(std::size_t count) {
  static const auto statements = [] {
    constexpr std::size_t columns = 8;
    std::vector<std::string> all;
    std::string values;
    for (std::size_t i = 0; i < most_entries_a_statement * columns; ++i) {
      values += fmt::format("{}${}", i == 0 ? "(" : i % columns == 0 ? "), (" : ", ", i + 1);
      if ((i + 1) % columns != 0 || !std::has_single_bit((i + 1) / columns)) continue;
      all.push_back(
          "INSERT INTO audit (at, actor, address, action, group_name, job, target, detail) "
          "VALUES " +
          values + ") RETURNING id");
    }
    return all;
  }();
  return statements.at(std::countr_zero(count));
}

/// Returns the highest id that the entries got.
std::int64_t insert_entries(Connection& db, std::span<const AuditEntry> entries) {
  std::vector<sql::Parameter> parameters;
  for (const AuditEntry& entry : entries) {
    const AuditAction& action = entry.action;
    parameters.insert(parameters.end(),
                      {to_millis(entry.at), entry.actor, entry.address, action.name, action.group,
                       action.job, action.target, action.detail});
  }
  std::int64_t last = 0;
  db.run(insertion_of(entries.size()), parameters,
         [&](const sql::Row& row) { last = std::max(last, row.integer(0)); });
  return last;
}

AuditEntry audit_entry_from(Fields& row) {
  const auto text = [&] { return std::string(row.text()); };
  return {{text(), text(), text(), row.number(), text()}, row.time(), text(), text(), row.number()};
}

}  // namespace

void append_audit(Connection& db, std::span<const AuditEntry> entries) {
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
        "AND action IN ('job.trigger', 'backlog.cancel_keys', 'session.create')",
        {newest - 64 * audit_prune_step, newest});
  }
}

Page<AuditEntry> list_audit(Connection& db, const AuditFilter& filter, std::int64_t before,
                            std::size_t limit) {
  std::int64_t lowest = 0;
  if (filter.groups || filter.actor || filter.action || filter.job) {
    lowest = query_integer(
                 db, "SELECT id FROM audit WHERE id < $1 ORDER BY id DESC LIMIT 1 OFFSET 200000",
                 {before})
                 .value_or(0);
  }
  Select select(db);
  select.where("id < {} AND id >= {}", {before, lowest}).where_groups(filter.groups);
  select.where_set("actor = {}", filter.actor).where_set("action = {}", filter.action);
  select.where_set("job = {}", filter.job);
  Page<AuditEntry> page;
  select.run("SELECT action, group_name, target, job, detail, at, actor, address, id FROM audit",
             "ORDER BY id DESC LIMIT " + select.bind(rows_to_fetch({limit})),
             [&](Fields& row) { page.items.push_back(audit_entry_from(row)); });
  if (page.items.size() > limit) {
    page.items.pop_back();
    lowest = page.items.back().id;
  }
  if (lowest > 0) page.next_cursor = std::to_string(lowest);
  return page;
}

}  // namespace rota::store
