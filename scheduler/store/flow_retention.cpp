#include "scheduler/store/flow_retention.hpp"

#include <fmt/core.h>

#include "scheduler/store/select.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {
namespace {

constexpr std::int64_t leftover_steps_in_step = 512;

std::string has_runs(std::string_view fire) {
  // The subqueries give values, since PostgreSQL may answer an EXISTS by hashing a whole table.
  return fmt::format(R"(COALESCE((SELECT 1 FROM runs WHERE runs.id = {0}),
                                 (SELECT 1 FROM runs WHERE runs.fire = {0} LIMIT 1)) IS NOT NULL)",
                     fire);
}

}  // namespace

void count_flows(Database& db, const Batch& batch, Ledger& added) {
  std::vector<RunId> ended;
  std::vector<RunId> ended_again;
  for (const Flow& flow : batch.flows) {
    if (!is_finished(flow.state)) continue;
    ended.push_back(flow.id);
    if (flow.reruns > 0) ended_again.push_back(flow.id);
  }
  if (ended.empty()) return;
  const auto add = [&](int sign) {
    return [&added, sign](Fields& row) {
      GroupUsage& usage = added[row.text()];
      usage.history_bytes += sign * row.number();
    };
  };
  if (!ended_again.empty())
    Select(db)
        .where_in("id", ended_again)
        .run("SELECT group_name, counted_bytes FROM flows", "", add(-1));
  Select(db)
      .where_in("id", ended)
      .run(fmt::format("UPDATE flows SET counted_bytes = {} * (1 + step_count) + text_bytes",
                       overhead_in(db.dialect()).row),
           "RETURNING group_name, counted_bytes", add(+1));
}

void remove_flows(Database& db, std::vector<RunId> flows, const std::vector<RunId>& rerun_fires,
                  Ledger& change) {
  const auto ignore = [](Fields&) {};
  if (!rerun_fires.empty()) {
    Select(db)
        .where_in("fire", rerun_fires)
        .where("NOT " + has_runs("flow_readers.fire"))
        .run("DELETE FROM flow_readers", "RETURNING flow",
             [&](Fields& row) { flows.push_back(row.number()); });
  }
  if (flows.empty()) return;
  std::vector<RunId> gone;
  std::vector<RunId> small;
  std::vector<std::int64_t> shapes;
  static const Table leftovers_table =
      Table::of("leftover_flows", "flow").with("ON CONFLICT DO NOTHING");
  std::vector<RunId> large;
  Select(db)
      .where_in("id", flows)
      .where(state_is_not(RunState::running))
      .where("(SELECT 1 FROM runs WHERE runs.flow = flows.id LIMIT 1) IS NULL")
      .where("(SELECT 1 FROM flow_readers WHERE flow = flows.id LIMIT 1) IS NULL")
      .run("DELETE FROM flows", "RETURNING group_name, counted_bytes, id, shape, step_count",
           [&](Fields& row) {
             GroupUsage& usage = change[row.text()];
             usage.history_bytes -= row.number();
             const RunId id = gone.emplace_back(row.number());
             shapes.push_back(row.number());
             (row.number() <= leftover_steps_in_step ? small : large).push_back(id);
           });
  if (gone.empty()) return;
  Select(db).where_in("flow", small).run("DELETE FROM flow_steps", "", ignore);
  Select(db).where_in("flow", gone).run("DELETE FROM flow_resets", "", ignore);
  Select(db)
      .where_in("id", shapes)
      .where("(SELECT 1 FROM flows WHERE shape = flow_shapes.id LIMIT 1) IS NULL")
      .run("DELETE FROM flow_shapes", "", ignore);
  Rows leftovers(db, leftovers_table);
  for (const RunId id : large) leftovers.add({id});
  leftovers.flush();
}

bool has_leftover_steps(Database& db) {
  return query_integer(db, "SELECT MIN(flow) FROM leftover_flows").has_value();
}

void remove_leftover_steps(Database& db) {
  const auto flow = query_integer(db, "SELECT MIN(flow) FROM leftover_flows");
  const auto first =
      query_integer(db, "SELECT MIN(position) FROM flow_steps WHERE flow = $1", {flow});
  if (!first) return db.post("DELETE FROM leftover_flows WHERE flow = $1", {flow});
  db.post("DELETE FROM flow_steps WHERE flow = $1 AND position < $2",
          {flow, *first + leftover_steps_in_step});
}

}  // namespace rota::store
