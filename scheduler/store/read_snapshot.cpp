#include <future>

#include "scheduler/core/zone.hpp"
#include "scheduler/store/batches.hpp"
#include "scheduler/store/flow_store.hpp"
#include "scheduler/store/queries.hpp"
#include "scheduler/store/records.hpp"
#include "scheduler/store/salvage.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {
namespace {

std::vector<JobRow> read_jobs_after(Database& db, JobId id) {
  std::vector<JobRow> rows;
  db.query(select_jobs() + " WHERE id > $1 ORDER BY id LIMIT 4096", {id}, [&](const sql::Row& row) {
    Fields fields(row);
    rows.push_back(job_from(fields));
  });
  return rows;
}

std::vector<JobRow> decode_jobs(std::vector<JobRow> rows) {
  JsonDocument parser;
  for (JobRow& row : rows) row.decode(parser);
  return rows;
}

/// Decoding costs more than reading, so other threads do it meanwhile.
void read_jobs(Database& db, Snapshot& snapshot) {
  constexpr std::size_t decoders = 3;
  const auto count = query_integer(db, "SELECT COUNT(*) FROM job_statuses").value_or(0);
  snapshot.jobs.reserve(count);
  snapshot.job_statuses.reserve(count);
  std::deque<std::future<std::vector<JobRow>>> decoding;
  const auto take_oldest = [&] {
    for (JobRow& row : decoding.front().get()) {
      snapshot.jobs.push_back(std::move(row.job));
      snapshot.job_statuses.push_back(std::move(row.status));
    }
    decoding.pop_front();
  };
  for (JobId last = 0;;) {
    std::vector<JobRow> rows = read_jobs_after(db, last);
    if (rows.empty()) break;
    last = rows.back().job.id;
    if (decoding.size() == decoders) take_oldest();
    decoding.push_back(std::async(std::launch::async, decode_jobs, std::move(rows)));
  }
  while (!decoding.empty()) take_oldest();
}

void read_running_flows(Database& db, Snapshot& snapshot) {
  FlowReader reader(db);
  std::vector<FlowGraph>& graphs = snapshot.running_flows;
  for (const Flow& flow : read_rows(db, tables::flows(), flow_from,
                                    flow_state_is(RunState::running) + " ORDER BY id")) {
    if (std::optional<FlowGraph> graph = reader.find(flow.id, Outputs::passed_on)) {
      graphs.push_back(std::move(*graph));
    } else {
      snapshot.damaged_flows.push_back(flow);
    }
  }
  const auto is_step_of_running_flow = [&](const Run& run) {
    const Inputs& inputs = run.details->inputs;
    const auto graph = std::ranges::lower_bound(graphs, inputs.flow, {},
                                                [](const FlowGraph& each) { return each.flow.id; });
    return graph != graphs.end() && graph->flow.id == inputs.flow &&
           inputs.step < graph->flow.step_count && graph->at(inputs.step).fire == run.fire &&
           graph->at(inputs.step).state == RunState::running;
  };
  for (Run& run : snapshot.open_runs) {
    const bool needs_flow = run.details->inputs.flow != 0 && !is_finished(run.state);
    if (needs_flow && !is_step_of_running_flow(run)) run.details.edit().unreadable = true;
  }
}

}  // namespace

Snapshot read_snapshot(Database& db) {
  Snapshot snapshot;
  db.query(
      "SELECT name, epoch, next_job, next_run, next_sequence, clock, backed_up_at, created_at, "
      "epoch_jump, zone_rules FROM "
      "installation",
      {}, [&](const sql::Row& row) {
        Fields fields(row);
        snapshot.installation = fields.text();
        snapshot.epoch = fields.number();
        snapshot.counters = {fields.number(), fields.number(), fields.number(), fields.time()};
        snapshot.backed_up_at = fields.maybe_time();
        snapshot.created_at = fields.time();
        snapshot.notes = {fields.number(), fields.number()};
      });
  snapshot.groups = read_rows(db, tables::groups(), group_from, "TRUE ORDER BY name");
  snapshot.executors =
      read_rows(db, tables::executors(), executor_from, "TRUE ORDER BY group_name, id");
  snapshot.open_runs = read_rows(db, tables::runs(), run_from, "open IS NOT NULL ORDER BY id");
  read_jobs(db, snapshot);
  read_running_flows(db, snapshot);
  snapshot.pools = read_rows(db, tables::pools(), pool_from, "TRUE ORDER BY name");
  snapshot.lanes = read_rows(db, tables::lanes(), lane_from, "cancelled_at IS NULL ORDER BY id");
  snapshot.calendars = read_rows(db, tables::calendars(), calendar_from, "TRUE ORDER BY name");
  std::erase_if(snapshot.calendars, [](const auto& each) { return each.calendar.name.empty(); });
  snapshot.unmade_backfills = read_rows(db, tables::backfills(), backfill_from, "unmade <> ''");
  snapshot.staged = read_staging(db);
  mend_references(snapshot);
  if (const std::int64_t rules = Zone::fingerprint(); rules != snapshot.notes.zone_rules)
    snapshot.new_zone_rules = rules;
  return snapshot;
}

}  // namespace rota::store
