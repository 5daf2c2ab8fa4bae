#include "scheduler/core/live/backfills.hpp"

#include "common/error.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/repairs.hpp"
#include "scheduler/core/live/triggers.hpp"
#include "scheduler/core/zone.hpp"

namespace rota::core {
namespace {

// Each has a lane, and admission looks at all of a job's lanes.
constexpr std::int64_t most_backfills_of_job = 100;

RunDetails details_of_date(const State& state, BackfillRef backfill, const std::string& actor) {
  return {.actor = actor, .backfill = backfill, .not_before = state.now.wall};
}

void require_lane_for(const LiveJob& job, BackfillId id) {
  if (!job.backlog) return;
  const auto is_of_other = [id](const auto& lane) {
    return lane->lane.backfill.id != 0 && lane->lane.backfill.id != id && lane->lane.count > 0;
  };
  if (std::ranges::count_if(job.backlog->lanes, is_of_other) < most_backfills_of_job) return;
  throw Error(Cause::overloaded,
              Phrase("too_many_backfills",
                     "the job has {limit} backfills that wait; cancel some, or let them end",
                     most_backfills_of_job));
}

/// Returns whether that was the last of them.
bool make_fires(State& state, Backfill& backfill, std::size_t most) {
  LiveJob* job = state.find_job(backfill.job);
  if (job == nullptr) backfill.unmade.clear();
  for (; most > 0 && !backfill.unmade.empty(); --most, backfill.unmade.pop_back()) {
    fire_requested(state, *job, Trigger::backfill, backfill.unmade.back(),
                   details_of_date(state, backfill.ref, backfill.actor));
  }
  state.batch.backfills.push_back(backfill);
  state.shares.limited = state.shares.limited || !backfill.unmade.empty();
  return backfill.unmade.empty();
}

}  // namespace

BackfillId start_backfill(State& state, LiveJob& job, Backfill backfill) {
  backfill.total = std::ssize(backfill.unmade);
  if (backfill.total == 0) {
    throw Error(Cause::invalid,
                Phrase("backfill_empty", "the job has no due time from `from` to `to`"), "from");
  }
  std::int64_t fires = backfill.total;
  for (const auto& [id, other] : state.unmade_backfills)
    fires += other.group == job.spec().group ? std::ssize(other.unmade) : 0;
  require_room_for(*job.group, fires, details_of_date(state, {}, backfill.actor));
  require_lane_for(job, 0);

  const BackfillId id = backfill.ref.id = state.counters.next_sequence++;
  // Flows that start together would spend their time waiting for one another's steps.
  const JobOptions& options = *job.spec().options;
  if (backfill.ref.concurrency == 0 && options.flow_timeout && !options.flow_concurrency)
    backfill.ref.concurrency = 1;
  backfill.group = job.spec().group;
  backfill.name = job.spec().name;
  backfill.timezone = job.spec().schedule.zone().name();
  backfill.created_at = state.now.wall;
  std::ranges::reverse(backfill.unmade);
  if (!make_fires(state, backfill, state.pace.rows()))
    state.unmade_backfills.emplace(id, std::move(backfill));
  return id;
}

void continue_backfills(State& state) {
  // One at a time, since each rewrites its row.
  const auto first = state.unmade_backfills.begin();
  if (first != state.unmade_backfills.end() && make_fires(state, first->second, state.pace.rows()))
    state.unmade_backfills.erase(first);
}

bool cancel_backfill(State& state, JobId job_id, BackfillId id, const std::string& actor) {
  LiveJob* job = state.find_job(job_id);
  const std::int64_t waiting = job != nullptr ? cancel_backlog(state, *job, actor, id) : 0;
  std::set<RunId> flows;
  for (const auto& [flow, live] : state.flows) {
    if (live.graph.flow.backfill.id == id) flows.insert(flow);
  }
  for (const RunId flow : flows) cancel_flow(state, state.flows.at(flow), actor);
  return waiting > 0 || !flows.empty();
}

void repair_backfill_date(State& state, LiveJob& job, BackfillRef backfill,
                          const BackfillRepair& repair, const std::string& actor) {
  if (repair.flow) return rerun_flow(state, *repair.flow, std::nullopt, actor);
  RunDetails details = details_of_date(state, backfill, actor);
  require_room_for(*job.group, 1, details);
  require_lane_for(job, backfill.id);
  fire_requested(state, job, Trigger::backfill, repair.scheduled_at, std::move(details));
}

}  // namespace rota::core
