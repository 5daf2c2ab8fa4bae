#include "scheduler/store/flow_retention.hpp"

#include <fmt/core.h>

#include "scheduler/store/select.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {

void count_flows(Database& db, const Batch& batch, Ledger& added) {
  std::vector<RunId> ended;
  for (const Flow& flow : batch.flows) {
    if (is_finished(flow.state)) ended.push_back(flow.id);
  }
  if (ended.empty()) return;
  const auto add = [&](int sign) {
    return [&added, sign](Fields& row) {
      GroupUsage& usage = added[row.text()];
      usage.history_bytes += sign * row.number();
    };
  };
  // A flow that was rerun has ended before.
  Select(db)
      .where_in("id", ended)
      .run("SELECT group_name, counted_bytes FROM flows", "AND counted_bytes > 0", add(-1));
  Select(db)
      .where_in("id", ended)
      .run(fmt::format(R"(UPDATE flows SET counted_bytes = {0} + octet_length(name) + COALESCE(
        (SELECT SUM({0} + octet_length(step.name) + octet_length(message) + octet_length(output) +
                    octet_length(edges))
         FROM flow_steps AS step WHERE flow = flows.id), 0))",
                       overhead_in(db.dialect()).row),
           "RETURNING group_name, counted_bytes", add(+1));
}

void remove_flows(Database& db, RunId first, RunId last, Ledger& change) {
  // A flow that has ended goes with its first run.
  static const std::string gone = "flows.id BETWEEN $1 AND $2 AND flows." +
                                  state_is_not(RunState::running) +
                                  " AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = flows.id)";
  db.post(fmt::format("DELETE FROM flow_steps WHERE flow IN (SELECT id FROM flows WHERE {})", gone),
          {first, last});
  db.query(fmt::format("DELETE FROM flows WHERE {} RETURNING group_name, counted_bytes", gone),
           {first, last},
           [&](const sql::Row& row) { change[row.text(0)].history_bytes -= row.integer(1); });
}

}  // namespace rota::store
