#include "scheduler/store/backfills.hpp"

#include <sstream>

#include "scheduler/store/batches.hpp"
#include "scheduler/store/select.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {
namespace {

constexpr std::int64_t dates_removed_in_step = 2048;

RunState state_of_date(RunState state) {
  if (is_failure(state)) return RunState::failed;
  return state == RunState::skipped ? RunState::cancelled : state;
}

/// The rows of a cancelled lane are changed a step at a time, and its dates with them.
std::string state_column(Connection& db, BackfillId id) {
  if (!query_integer(db, "SELECT id FROM lanes WHERE cancelled_at IS NOT NULL AND backfill = $1",
                     {id}))
    return "state";
  return fmt::format(
      R"(CASE WHEN {} AND (SELECT cancelled_at FROM runs JOIN lanes ON lanes.id = lane
                        WHERE runs.id = backfill_dates.fire) IS NOT NULL THEN {} ELSE state END)",
      state_is(RunState::pending), code_of(RunState::cancelled));
}

ListedBackfill with_dates(Connection& db, Backfill backfill) {
  ListedBackfill listed{std::move(backfill)};
  for (const RunState state : date_states) listed.dates[state] = 0;
  const BackfillId id = listed.backfill.ref.id;
  std::int64_t missing = listed.backfill.total;
  db.query(fmt::format("SELECT {}, COUNT(*) FROM backfill_dates WHERE backfill = $1 GROUP BY 1",
                       state_column(db, id)),
           {id}, [&](const sql::Row& row) {
             listed.dates[static_cast<RunState>(row.integer(0))] = row.integer(1);
             missing -= row.integer(1);
           });
  // If none is to come, its job was deleted while they were made.
  listed.dates[listed.backfill.unmade.empty() ? RunState::cancelled : RunState::pending] += missing;
  listed.backfill.unmade.clear();
  return listed;
}

}  // namespace

const Table& tables::backfills() {
  static const Table table =
      Table::of("backfills",
                "id concurrency job group_name:text name:text from_at to_at timezone:text "
                "actor:text created_at total unmade:text",
                "id", "unmade");
  return table;
}

void add_row(Rows& rows, const Backfill& backfill) {
  std::string unmade;
  Time previous;
  for (const Time due : backfill.unmade)
    unmade.append(fmt::format_int((due - std::exchange(previous, due)).count()).c_str()) += ' ';
  rows.add({backfill.ref.id, backfill.ref.concurrency, backfill.job, backfill.group, backfill.name,
            to_millis(backfill.from), to_millis(backfill.to), backfill.timezone, backfill.actor,
            to_millis(backfill.created_at), backfill.total, rows.keep(std::move(unmade))});
}

Backfill backfill_from(Fields& row) {
  Backfill backfill{{row.number(), row.number<std::int32_t>()},
                    row.number(),
                    std::string(row.text()),
                    std::string(row.text()),
                    row.time(),
                    row.time(),
                    std::string(row.text()),
                    std::string(row.text()),
                    row.time(),
                    row.number()};
  std::istringstream unmade{std::string(row.text())};
  for (std::int64_t due = 0, step = 0; unmade >> step;)
    backfill.unmade.push_back(from_millis(due += step));
  return backfill;
}

void write_backfill_dates(Database& db, const Batch& batch) {
  static const Table table = Table::of("backfill_dates", "backfill due fire has_flow state")
                                 .with(R"(ON CONFLICT (backfill, due) DO UPDATE SET
                   fire = excluded.fire, has_flow = excluded.has_flow, state = excluded.state
                   WHERE excluded.fire >= backfill_dates.fire)");
  std::map<std::pair<BackfillId, Time>, BackfillDate> dates;
  const auto note = [&](BackfillId backfill, const BackfillDate& date) {
    BackfillDate& latest = dates[{backfill, date.scheduled_at}];
    if (date.fire >= latest.fire) latest = date;
  };
  for (const auto* runs : {&batch.new_runs, &batch.changed_runs}) {
    for (const Run& run : *runs) {
      if (run.details->backfill.id != 0 && run.flow == 0 && run.id == run.fire)
        note(run.details->backfill.id, {run.scheduled_at, run.id, false, run.state});
    }
  }
  for (const Flow& flow : batch.flows) {
    if (flow.backfill.id == 0) continue;
    note(flow.backfill.id,
         {flow.scheduled_at, flow.id, true, flow.details->queued ? RunState::pending : flow.state});
  }
  Rows rows(db, table);
  for (const auto& [key, date] : dates) {
    rows.add({key.first, to_millis(key.second), date.fire, int{date.has_flow},
              code_of(state_of_date(date.state))});
  }
  rows.flush();
}

bool remove_old_backfill(Database& db) {
  const std::optional<BackfillId> id =
      query_integer(db, fmt::format(R"(
      SELECT id FROM backfills WHERE unmade = '' AND (
        SELECT 1 FROM backfill_dates WHERE backfill = backfills.id AND (state <= {} OR fire > GREATEST(
          (SELECT pruned_to FROM installation),
          COALESCE((SELECT pruned_to FROM group_usage WHERE group_name = backfills.group_name), 0)))
        LIMIT 1) IS NULL
      AND (SELECT 1 FROM flows WHERE backfill IS NOT NULL AND backfill = backfills.id
           AND state <> {} LIMIT 1) IS NULL
      ORDER BY id LIMIT 1)",
                                    code_of(RunState::running), code_of(RunState::succeeded)));
  if (!id) return false;
  const std::int64_t removed = db.execute(
      R"(DELETE FROM backfill_dates WHERE backfill = $1
         AND due IN (SELECT due FROM backfill_dates WHERE backfill = $1 ORDER BY due LIMIT $2))",
      {id, dates_removed_in_step});
  if (removed < dates_removed_in_step) db.post("DELETE FROM backfills WHERE id = $1", {id});
  return true;
}

RunState ListedBackfill::state() const {
  if (dates.at(RunState::pending) + dates.at(RunState::running) > 0) return RunState::running;
  if (dates.at(RunState::cancelled) > 0) return RunState::cancelled;
  return dates.at(RunState::failed) > 0 ? RunState::failed : RunState::succeeded;
}

std::optional<ListedBackfill> find_backfill(Connection& db, BackfillId id) {
  std::vector<Backfill> found = read_rows(db, tables::backfills(), backfill_from, "id = $1", {id});
  if (found.empty()) return std::nullopt;
  return with_dates(db, std::move(found.front()));
}

Page<ListedBackfill> list_backfills(Connection& db, const Groups& groups, std::optional<JobId> job,
                                    const Paging& paging) {
  constexpr std::int64_t most_dates_counted = 500'000;
  Page<Backfill> found = newest_first(
      Select(db).where_groups(groups).where_set("job = {}", job),
      fmt::format("SELECT id AS position, {} FROM backfills", tables::backfills().column_list()),
      "id", paging, backfill_from);
  Page<ListedBackfill> page{.next_cursor = std::move(found.next_cursor)};
  std::int64_t counted = 0;
  for (Backfill& backfill : found.items) {
    if (counted >= most_dates_counted) {
      page.next_cursor = std::to_string(backfill.ref.id);
      break;
    }
    counted += backfill.total;
    page.items.push_back(with_dates(db, std::move(backfill)));
  }
  return page;
}

Page<BackfillDate> list_backfill_dates(Connection& db, BackfillId id,
                                       const std::vector<RunState>& states, const Paging& paging) {
  const std::string state = state_column(db, id);
  Select select(db);
  select.where("backfill = {}", {id});
  if (!paging.cursor.empty()) select.where("due >= {}", {read_cursor_number(paging.cursor)});
  if (!states.empty()) select.where_state_among(state, states);
  Page<BackfillDate> page;
  select.run(fmt::format("SELECT due, fire, has_flow, {} FROM backfill_dates", state),
             "ORDER BY due LIMIT " + select.bind(rows_to_fetch(paging)), [&](Fields& row) {
               const BackfillDate date{row.time(), row.number(), row.number<bool>(),
                                       row.number<RunState>()};
               if (page.items.size() < paging.limit) return page.items.push_back(date);
               page.next_cursor = std::to_string(to_millis(date.scheduled_at));
             });
  return page;
}

}  // namespace rota::store
