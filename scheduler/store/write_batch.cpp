#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "scheduler/store/batches.hpp"
#include "scheduler/store/records.hpp"
#include "scheduler/store/select.hpp"

namespace rota::store {
namespace {

/// The last item of each key, in order of key.
template <class Item, class Key>
std::vector<const Item*> last_of_each(const std::vector<Item>& items, Key key) {
  std::vector<const Item*> chosen;
  chosen.reserve(items.size());
  for (const Item& item : items) chosen.push_back(&item);
  const auto before = [&](const Item* a, const Item* b) { return key(*a) < key(*b); };
  if (!std::is_sorted(chosen.begin(), chosen.end(), before)) {
    std::stable_sort(chosen.begin(), chosen.end(), before);
  }
  const auto same = [&](const Item* a, const Item* b) { return key(*a) == key(*b); };
  chosen.erase(chosen.begin(), std::unique(chosen.rbegin(), chosen.rend(), same).base());
  return chosen;
}

template <class Item, class Key>
void put_latest(Database& db, const Table& table, const std::vector<Item>& items, Key key) {
  Rows rows(db, table);
  for (const Item* item : last_of_each(items, key)) add_row(rows, *item);
  rows.flush();
}

void delete_jobs(Database& db, const Batch& batch) {
  if (batch.deleted_jobs.empty()) return;
  const auto on_all = [&](std::string_view column, std::string_view head,
                          std::string_view tail = {}) {
    Select(db).where_in(column, batch.deleted_jobs).run(head, tail, [](Fields&) {});
  };
  on_all("id", R"(INSERT INTO deleted_jobs (id, name, last_run)
                  SELECT id, name, COALESCE(last_run, 0) FROM jobs LEFT JOIN job_statuses ON job = id)",
         "ON CONFLICT (id) DO NOTHING");
  // A job may have been made, or have run, in the batch that deletes it.
  static const Table table =
      Table::of("deleted_jobs", "id name:text last_run").with(R"(ON CONFLICT (id) DO UPDATE SET
          last_run = GREATEST(deleted_jobs.last_run, excluded.last_run))");
  std::map<JobId, RunId> newest;
  for (const JobId id : batch.deleted_jobs) newest[id] = 0;
  for (const Run& run : batch.new_runs) {
    if (const auto job = newest.find(run.job); job != newest.end()) job->second = run.id;
  }
  Rows rows(db, table);
  for (const auto& [job, run] : newest) rows.add({job, "", run});
  rows.flush();
  on_all("id", "DELETE FROM jobs");
  on_all("job", "DELETE FROM job_statuses");
  on_all("job", "DELETE FROM revisions");
}

void write_deletions(Database& db, const Batch& batch) {
  for (const std::string& name : batch.deleted_groups) {
    db.post("DELETE FROM groups WHERE name = $1", {name});
    db.post("DELETE FROM executors WHERE group_name = $1", {name});
  }
  delete_jobs(db, batch);
  for (const std::string& name : batch.deleted_pools)
    db.post("DELETE FROM pools WHERE name = $1", {name});
  for (const std::string& name : batch.deleted_calendars)
    db.post("DELETE FROM calendars WHERE name = $1", {name});
  for (const LaneId id : batch.deleted_lanes) db.post("DELETE FROM lanes WHERE id = $1", {id});
  for (const Executor& executor : batch.deleted_executors) {
    db.post("DELETE FROM executors WHERE group_name = $1 AND id = $2",
            {executor.group, executor.id});
  }
}

void write_jobs(Database& db, const std::vector<JobChange>& changes) {
  static const Table revisions_table =
      Table::of("revisions", "job revision at actor:text definition:text")
          .with("ON CONFLICT DO NOTHING");
  Rows jobs(db, tables::jobs());
  for (const JobChange* change : last_of_each(changes, [](auto& each) { return each.job.id; })) {
    add_row(jobs, change->job);
  }
  jobs.flush();
  Rows revisions(db, revisions_table);
  for (const auto& [job, actor, new_revision] : changes) {
    if (!new_revision) continue;
    revisions.add({job.id, job.revision, to_millis(job.updated_at), actor,
                   revisions.keep(encode_revision(*job.spec))});
  }
  revisions.flush();
}

void write_runs(Database& db, const std::vector<Run>& runs, bool changed) {
  const auto knows_backlog = [](const Run& run) {
    return run.accepted_at || !run.details->key.empty();
  };
  put_latest(db, tables::runs_to_write(changed, std::ranges::any_of(runs, knows_backlog)), runs,
             [](const Run& run) { return run.id; });
}

const Table& run_blocks_table() {
  static const Table table =
      Table::of("run_blocks",
                "block group_name:text executor:text first_run last_run earliest latest states")
          .with(R"(ON CONFLICT (block, group_name, executor) DO UPDATE SET
                     first_run = LEAST(run_blocks.first_run, excluded.first_run),
                     last_run = GREATEST(run_blocks.last_run, excluded.last_run),
                     earliest = LEAST(run_blocks.earliest, excluded.earliest),
                     latest = GREATEST(run_blocks.latest, excluded.latest),
                     states = run_blocks.states | excluded.states)");
  return table;
}

void write_run_blocks(Database& db, const Batch& batch) {
  struct Extent {
    RunId first, last;
    Time earliest, latest;
    std::int64_t states;
  };
  std::map<std::tuple<std::int64_t, std::string_view, std::string_view>, Extent> blocks;
  for (const auto* runs : {&batch.new_runs, &batch.changed_runs}) {
    for (const Run& run : *runs) {
      const Extent own{run.id, run.id, run.scheduled_at, run.scheduled_at, 1 << code_of(run.state)};
      Extent& all =
          blocks.try_emplace({run.id / ids_per_block, run.group, run.executor}, own).first->second;
      all = {std::min(all.first, own.first), std::max(all.last, own.last),
             std::min(all.earliest, own.earliest), std::max(all.latest, own.latest),
             all.states | own.states};
    }
  }
  Rows rows(db, run_blocks_table());
  for (const auto& [key, extent] : blocks) {
    rows.add({std::get<0>(key), std::get<1>(key), std::get<2>(key), extent.first, extent.last,
              to_millis(extent.earliest), to_millis(extent.latest), extent.states});
  }
  rows.flush();
}

void write_tallies(Database& db, const std::vector<Tally>& tallies) {
  static const Table table = [] {
    std::string columns = "span at group_name:text lateness_max";
    std::string clause =
        "ON CONFLICT (span, at, group_name) DO UPDATE SET "
        "lateness_max = GREATEST(tallies.lateness_max, excluded.lateness_max)";
    for (const char* sum : {"lateness_sum", "started", "succeeded", "failed", "timed_out",
                            "cancelled", "lost", "skipped"}) {
      columns += fmt::format(" {}", sum);
      clause += fmt::format(", {0} = tallies.{0} + excluded.{0}", sum);
    }
    return Table::of("tallies", columns).with(clause);
  }();
  std::map<std::tuple<std::int64_t, std::int64_t, std::string_view>, Tally> sums;
  for (const Tally& tally : tallies) {
    for (const Duration span : {minute_span, hour_span}) {
      add_tally(sums[{span.count(), to_millis(round_down(tally.minute, span)), tally.group}],
                tally);
    }
  }
  Rows rows(db, table);
  for (const auto& [key, sum] : sums) {
    rows.add({std::get<0>(key), std::get<1>(key), std::get<2>(key), sum.lateness_max.count(),
              sum.lateness_sum.count(), sum.started, sum.counts[RunState::succeeded],
              sum.counts[RunState::failed], sum.counts[RunState::timed_out],
              sum.counts[RunState::cancelled], sum.counts[RunState::lost],
              sum.counts[RunState::skipped]});
  }
  rows.flush();
}

void write_logs(Database& db, const std::vector<LogChunk>& chunks) {
  static const Table table =
      Table::of("logs", "run start content:bytes").with("ON CONFLICT DO NOTHING");
  Rows rows(db, table);
  for (const LogChunk& chunk : chunks) {
    if (!chunk.text.empty()) rows.add({chunk.run, chunk.offset, chunk.text});
  }
  rows.flush();
}

/// Lets searches in a job's new group find the runs that wait in its lanes.
void follow_moved_lanes(Database& db, const Batch& batch) {
  static const std::string statement =
      fmt::format(R"(
      INSERT INTO run_blocks ({0})
      SELECT block, $2, '', run_blocks.first_run, run_blocks.last_run, earliest, latest, states
      FROM lanes JOIN backlog_extents AS extent ON extent.job = lanes.job
        JOIN run_blocks ON block BETWEEN extent.first_run / {1} AND extent.last_run / {1}
      WHERE lanes.id = $1 AND lanes.group_name <> $2 AND run_blocks.group_name = lanes.group_name AND executor = ''
      {2})",
                  run_blocks_table().column_list(), ids_per_block, run_blocks_table().on_conflict);
  std::set<JobId> edited;
  for (const JobChange& change : batch.jobs) edited.insert(change.job.id);
  for (const Lane& lane : batch.lanes) {
    if (edited.contains(lane.job)) db.post(statement, {lane.id, lane.group});
  }
}

void write_lanes(Database& db, const Batch& batch) {
  if (!batch.lanes.empty()) follow_moved_lanes(db, batch);
  put_latest(db, tables::lanes(), batch.lanes, [](auto& lane) { return lane.id; });
  for (const auto& [lane, at, actor] : batch.lane_cancellations) {
    db.post("UPDATE lanes SET cancelled_at = $2, cancelled_by = $3 WHERE id = $1",
            {lane, to_millis(at), actor});
  }
}

void write_backlog_extents(Database& db, const Batch& batch) {
  static const Table table =
      Table::of("backlog_extents", "job first_run last_run").with(R"(ON CONFLICT (job) DO UPDATE SET
                     first_run = LEAST(backlog_extents.first_run, excluded.first_run),
                     last_run = GREATEST(backlog_extents.last_run, excluded.last_run))");
  if (batch.lane_changes.empty()) return;
  std::map<JobId, std::pair<RunId, RunId>> extents;
  for (const auto* runs : {&batch.new_runs, &batch.changed_runs}) {
    for (const Run& run : *runs) {
      if (run.lane == 0) continue;
      auto& [first, last] = extents.try_emplace(run.job, run.id, run.id).first->second;
      first = std::min(first, run.id);
      last = std::max(last, run.id);
    }
  }
  Rows rows(db, table);
  for (const auto& [job, extent] : extents) rows.add({job, extent.first, extent.second});
  rows.flush();
}

void write_membership(Database& db, const std::vector<MembershipChange>& changes) {
  Rows rows(db, tables::membership_changes());
  for (const MembershipChange& change : changes) add_row(rows, change);
  rows.flush();
}

void write_alerts(Database& db, const std::vector<Alert>& alerts) {
  static const Table table =
      Table::of("alerts",
                "channel:text event:text at group_name:text job job_name:text "
                "run executor:text cause:text repeats scheduled_at scheduled_date:text");
  Rows rows(db, table);
  for (const Alert& alert : alerts) {
    for (const std::string& channel : alert.channels) {
      rows.add({channel, name_of(alert.event), to_millis(alert.at), alert.group, alert.job,
                alert.job_name, alert.run, alert.executor, alert.cause, alert.repeats,
                millis_or_null(alert.scheduled_at), alert.scheduled_date});
    }
  }
  rows.flush();
}

}  // namespace

void write_batch(Database& db, const Batch& batch) {
  const auto id = [](const auto& item) { return item.id; };
  write_deletions(db, batch);
  put_latest(db, tables::groups(), batch.groups, [](auto& group) { return std::tie(group.name); });
  write_jobs(db, batch.jobs);
  put_latest(db, tables::executors(), batch.executors,
             [](auto& executor) { return std::tie(executor.group, executor.id); });
  write_flow_graphs(db, batch);
  put_latest(db, tables::flows(), batch.flows, id);
  put_latest(db, tables::flow_steps(), batch.flow_steps,
             [](auto& step) { return std::tie(step.flow, step.position); });
  put_latest(db, tables::item_results(), batch.item_results,
             [](auto& result) { return std::tie(result.flow, result.fan_out, result.index); });
  write_outputs(db, batch.outputs);
  put_latest(db, tables::backfills(), batch.backfills, [](auto& each) { return each.ref.id; });
  write_backfill_dates(db, batch);
  put_latest(db, tables::calendars(), batch.calendars,
             [](auto& stored) { return std::tie(stored.calendar.name); });
  put_latest(db, tables::job_statuses(), batch.job_statuses,
             [](auto& status) { return status.job; });
  write_runs(db, batch.changed_runs, true);
  write_runs(db, batch.new_runs, false);
  write_run_blocks(db, batch);
  write_logs(db, batch.logs);
  write_lanes(db, batch);
  write_backlog_extents(db, batch);
  put_latest(db, tables::pools(), batch.pools,
             [](auto& stored) { return std::tie(stored.pool.name); });
  put_latest(db, tables::idempotent_calls(), batch.idempotent_calls, id);
  write_staging(db, batch.staging);
  if (batch.notes) {
    db.post("UPDATE installation SET epoch_jump = $1, zone_rules = $2",
            {batch.notes->epoch_jump, batch.notes->zone_rules});
  }
  write_membership(db, batch.membership_changes);
  write_alerts(db, batch.alerts);
  write_tallies(db, batch.tallies);
}

}  // namespace rota::store
