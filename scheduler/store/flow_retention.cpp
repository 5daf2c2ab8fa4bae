#include "scheduler/store/flow_retention.hpp"

#include <fmt/core.h>

#include "scheduler/store/select.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {
namespace {

constexpr std::int64_t leftover_steps_in_step = 512;

constexpr std::int64_t leftover_pieces_in_step = 64;

/// Deletes the flow's first rows in a table whose key is the flow, `owner` and `place`. Returns
/// whether it had any.
bool remove_some_rows(Database& db, std::string_view table, std::string_view owner,
                      std::string_view place, RunId flow, std::int64_t most) {
  return db.execute(fmt::format(R"(DELETE FROM {0} WHERE (flow, {1}, {2}) IN
                       (SELECT flow, {1}, {2} FROM {0} WHERE flow = $1 ORDER BY {1}, {2} LIMIT $2))",
                                table, owner, place),
                    {flow, most}) > 0;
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

void remove_flows(Database& db, const std::vector<RunId>& flows, Ledger& change) {
  const auto ignore = [](Fields&) {};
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

      .run("DELETE FROM flows", R"(RETURNING group_name, counted_bytes, id, shape, step_count,
              CASE WHEN details LIKE '%"has_stored_parts"%' THEN 1 ELSE 0 END)",
           [&](Fields& row) {
             GroupUsage& usage = change[row.text()];
             usage.history_bytes -= row.number();
             const RunId id = gone.emplace_back(row.number());
             shapes.push_back(row.number());
             const bool has_many_steps = row.number() > leftover_steps_in_step;
             (has_many_steps || row.number<bool>() ? large : small).push_back(id);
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
  if (remove_some_rows(db, "outputs", "run", "start", *flow, leftover_pieces_in_step) ||
      remove_some_rows(db, "item_results", "fan_out", "position", *flow,
                       4 * leftover_steps_in_step)) {
    return;
  }
  const auto first =
      query_integer(db, "SELECT MIN(position) FROM flow_steps WHERE flow = $1", {flow});
  if (!first) return db.post("DELETE FROM leftover_flows WHERE flow = $1", {flow});
  db.post("DELETE FROM flow_steps WHERE flow = $1 AND position < $2",
          {flow, *first + leftover_steps_in_step});
}

}  // namespace rota::store
