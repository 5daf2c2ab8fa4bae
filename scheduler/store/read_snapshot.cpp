#include <future>

#include "scheduler/store/batches.hpp"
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
  db.query("SELECT id FROM flows WHERE " + flow_state_is(RunState::running) + " ORDER BY id", {},
           [&](const sql::Row& row) {
             snapshot.running_flows.push_back(find_flow(db, row.integer(0)).value());
           });
}

}  // namespace

Snapshot read_snapshot(Database& db) {
  Snapshot snapshot;
  db.query(
      "SELECT name, epoch, next_job, next_run, next_sequence, clock, backed_up_at FROM "
      "installation",
      {}, [&](const sql::Row& row) {
        Fields fields(row);
        snapshot.installation = fields.text();
        snapshot.epoch = fields.number();
        snapshot.counters = {fields.number(), fields.number(), fields.number(), fields.time()};
        snapshot.restored = fields.maybe_number().has_value();
      });
  snapshot.groups = read_rows(db, tables::groups(), group_from, "TRUE ORDER BY name");
  snapshot.executors =
      read_rows(db, tables::executors(), executor_from, "TRUE ORDER BY group_name, id");
  snapshot.open_runs = read_rows(db, tables::runs(), run_from, "open IS NOT NULL ORDER BY id");
  read_jobs(db, snapshot);
  read_running_flows(db, snapshot);
  snapshot.pools = read_rows(db, tables::pools(), pool_from, "TRUE ORDER BY name");
  snapshot.lanes = read_rows(db, tables::lanes(), lane_from, "cancelled_at IS NULL ORDER BY id");
  mend_references(snapshot);
  return snapshot;
}

}  // namespace rota::store
