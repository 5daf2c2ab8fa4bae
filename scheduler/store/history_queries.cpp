// Logs, flows, membership changes and charts.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "scheduler/store/queries.hpp"
#include "scheduler/store/select.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {

LogChunk read_log(Connection& db, RunId run, std::int64_t offset, std::size_t max_bytes) {
  LogChunk log{run, offset};
  const auto first = query_integer(db, R"(SELECT COALESCE(
      (SELECT start FROM (SELECT start, length(content) AS size FROM logs
                          WHERE run = $1 AND start <= $2 ORDER BY start DESC LIMIT 1) AS chunk
       WHERE start + size > $2),
      (SELECT MIN(start) FROM logs WHERE run = $1 AND start > $2)))",
                                   {run, offset});
  if (!first) return log;
  log.offset = std::max(offset, *first);
  const std::int64_t end =
      log.offset + static_cast<std::int64_t>(std::min<std::size_t>(max_bytes, max_log_bytes));
  db.query(
      "SELECT start, content FROM logs WHERE run = $1 AND start >= $2 AND start < $3 ORDER BY "
      "start",
      {run, *first, end}, [&](const sql::Row& row) {
        const std::int64_t reached = log.offset + std::ssize(log.text);
        const std::int64_t known = reached - row.integer(0);
        const std::string_view content = row.text(1);
        if (known < 0 || known >= std::ssize(content)) return;
        log.text.append(content.substr(known, end - reached));
      });
  return log;
}

Page<Flow> list_flows(Connection& db, const FlowFilter& filter, const Paging& paging) {
  Select select(db);
  select.where_groups(filter.groups).where_set("job = {}", filter.job);
  if (filter.state) select.where(flow_state_is(*filter.state));
  select.where_set("backfill IS NOT NULL AND backfill = {}", filter.backfill);
  const std::string columns = tables::flows().column_list();
  return newest_first(select,
                      fmt::format("SELECT id AS position, {}, '' FROM flows",
                                  columns.substr(0, columns.rfind(','))),
                      "id", paging, flow_from);
}

Page<MembershipChange> list_membership_changes(Connection& db, const Groups& groups,
                                               const Paging& paging) {
  return newest_first(Select(db).where_groups(groups),
                      fmt::format("SELECT id, {} FROM membership_changes",
                                  tables::membership_changes().column_list()),
                      "id", paging, membership_change_from);
}

std::vector<Tally> chart(Connection& db, const Groups& groups, Time from, Time to, Duration step) {
  constexpr std::int64_t most_steps = 10'000;
  if (step < minute_span || step % minute_span != 0s) {
    throw Error(Cause::invalid,
                Phrase("step_not_whole_minutes", "must be a whole number of minutes"), "step");
  }
  const Time start = round_down(from, step);
  if (to - start > most_steps * step) {
    throw Error(Cause::invalid,
                Phrase("too_many_steps", "gives more than 10,000 steps: use a longer one"), "step");
  }
  std::vector<Tally> series;
  if (from >= to) return series;
  for (Time at = start; at < to; at += step) series.push_back({.minute = at});

  Select select(db);
  select.where("span = {}", {(step % hour_span == 0s ? hour_span : minute_span).count()});
  select.where("at >= {} AND at < {}", {to_millis(start), to_millis(series.back().minute + step)});
  select.where_groups(groups).run(
      R"(SELECT at, SUM(succeeded), SUM(failed), SUM(timed_out), SUM(cancelled), SUM(lost),
           SUM(skipped), SUM(started), SUM(lateness_sum), MAX(lateness_max) FROM tallies)",
      "GROUP BY at", [&](Fields& row) {
        Tally& sum = series[(row.time() - start) / step];
        add_tally(sum, {.counts = row.counts(),
                        .started = row.number(),
                        .lateness_sum = Duration(row.number()),
                        .lateness_max = Duration(row.number())});
      });
  return series;
}

Usage usage(Connection& db) {
  Usage used;
  db.query("SELECT SUM(history_bytes), SUM(log_bytes) FROM group_usage", {},
           [&](const sql::Row& row) {
             used = {row.integer(0), row.integer(1)};
           });
  return used;
}

std::optional<std::int64_t> room_left(Connection& db) {
  std::optional<std::int64_t> room;
  if (db.dialect() != sql::Dialect::sqlite) return room;
  db.query(
      "SELECT file, freelist_count * page_size FROM pragma_database_list, pragma_freelist_count, "
      "pragma_page_size WHERE name = 'main'",
      {}, [&](const sql::Row& row) {
        std::error_code failure;
        const auto disk = std::filesystem::space(row.text(0), failure);
        if (!failure) room = static_cast<std::int64_t>(disk.available) + row.integer(1);
      });
  return room;
}

std::string peer_secret(Connection& db) {
  std::string secret;
  db.query("SELECT peer_secret FROM installation", {},
           [&](const sql::Row& row) { secret = row.text(0); });
  return secret;
}

}  // namespace rota::store
