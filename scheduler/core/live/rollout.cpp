#include "scheduler/core/live/rollout.hpp"

#include "common/error.hpp"
#include "scheduler/core/live/calendars.hpp"
#include "scheduler/core/live/catalog.hpp"
#include "scheduler/core/live/pools.hpp"

namespace rota::core {
namespace {

// Checking a job or an edge is so many times quicker than a row.
constexpr std::size_t checks_in_row = 8;

std::size_t rows_of(const State& state, const Job& change) {
  const auto stored = state.jobs.find(change.id);
  const std::size_t fires = stored == state.jobs.end() ? 0 : stored->second.open_fires;
  return fires + rows_to_store(change.spec ? *change.spec : JobSpec());
}

std::size_t rows_of_text(const Job& change) {
  return change.spec ? size_of(*change.spec) / bytes_like_a_row : 0;
}

bool needs_staging(const State& state, const Proposal& proposal) {
  const Planner& planner = *proposal.planner;
  return !proposal.request.dry_run && planner.rollout.changes.size() > 1 &&
         (proposal.staged > 0 || planner.rows > state.pace.rows());
}

/// Once accepted it must be seen through, and a disk that it filled would stop every group.
void require_room_for(const Proposal& proposal) {
  // Its text is in the stored copy, the job and the revision, and a row may waste half of its
  // pages.
  constexpr std::size_t copies = 5;
  std::size_t bytes = 0;
  for (const Job& change : proposal.planner->rollout.changes) {
    if (change.spec) bytes += bytes_like_a_row + copies * size_of(*change.spec);
  }
  if (!proposal.room || std::cmp_less_equal(bytes, *proposal.room)) return;
  throw Error(Cause::unavailable,
              Phrase("no_room_for_apply",
                     "this apply may need {needed} MiB of disk, and {left} MiB are left",
                     (bytes >> 20) + 1, *proposal.room >> 20));
}

void stage_next(State& state, Proposal& proposal) {
  const JobChanges& changes = proposal.planner->rollout.changes;
  Staging& staging = state.batch.staging;
  if (proposal.staged == 0) require_room_for(proposal);
  // An earlier proposal may have been dropped half way.
  if (proposal.staged == 0) staging = {.clears = true};
  for (std::size_t rows = 0; proposal.staged < changes.size() && rows < state.pace.rows();) {
    // A job's text costs as much here as anywhere, but the rest is no more than one row.
    rows += 1 + rows_of_text(staging.adds.emplace_back(changes[proposal.staged++]));
  }
  staging.added = proposal.staged;
}

/// Returns whether it is ready to be accepted.
bool prepare_proposal(State& state, Proposal& proposal) {
  if (!proposal.planner) proposal.planner = std::make_shared<Planner>(state, proposal);
  if (!proposal.planner->advance(checks_in_row * state.pace.rows())) return false;
  if (!needs_staging(state, proposal)) return true;
  if (proposal.staged == proposal.planner->rollout.changes.size()) return true;
  stage_next(state, proposal);
  return false;
}

/// Only damage to the database can take away what a stored change was checked against.
bool has_all_it_names(State& state, const JobSpec& spec) {
  const std::string& calendar = spec.schedule.calendar_name();
  return state.find_group(spec.group) != nullptr &&
         (calendar.empty() || state.find_calendar(calendar) != nullptr) &&
         std::ranges::all_of(spec.options->pools,
                             [&](const std::string& name) { return state.find_pool(name); }) &&
         std::ranges::all_of(spec.options->after,
                             [&](const Upstream& each) { return state.find_job(each.job); });
}

/// Makes the next change or a part of it, and returns roughly how many rows that wrote.
std::size_t make_next_change(State& state, Rollout& rollout) {
  const Job& change = rollout.changes[rollout.done];
  LiveJob* job = state.find_job(change.id);
  if (change.spec) {
    ++rollout.done;
    // After a crash it may have been made already.
    const bool is_due = job == nullptr || job->job.revision < change.revision;
    if (!is_due || !has_all_it_names(state, *change.spec)) return 1;
    const std::size_t rows = rows_of(state, change);
    put_revision(state, change, rollout.actor);
    return rows;
  }
  std::vector<JobId>& path = rollout.deleting;
  if (job == nullptr) {
    ++rollout.done;
    return 1;
  }
  // Its dependants are to go too, and go first, so that no job ever names one that is missing.
  job = path.empty() ? job : state.find_job(path.back());
  if (!job->extras->dependants.empty()) {
    path.push_back(*job->extras->dependants.begin());
    return 1;
  }
  if (!path.empty()) path.pop_back();
  const std::size_t rows =
      rows_of(state, {.id = job->job.id}) + job->spec().options->after.size() / 16;
  remove_job(state, *job);
  return rows;
}

}  // namespace

std::size_t add_change(const State& state, Rollout& rollout, Job change) {
  static const std::vector<Upstream> none;
  const auto stored = state.jobs.find(change.id);
  const auto& before = stored != state.jobs.end() ? stored->second.spec().options->after : none;
  const auto& after = change.spec ? change.spec->options->after : none;
  for (const auto* edges : {&before, &after}) {
    if (before == after) break;
    for (const Upstream& upstream : *edges) {
      rollout.rewired_jobs.insert(upstream.job);
      rollout.rewired_groups.insert(upstream.group);
    }
  }
  return rows_of(state, rollout.changes.emplace_back(std::move(change)));
}

void check_at_once(State& state, Planner& planner) {
  constexpr std::size_t rows_at_a_time = 64;
  while (!planner.advance(checks_in_row * rows_at_a_time)) state.shares.edit_rows += rows_at_a_time;
}

void require_no_rollout(const State& state) {
  if (!state.rollout && state.proposal.expired()) return;
  throw Error(Cause::overloaded,
              Phrase("apply_under_way", "a large apply is under way; try again in a moment"));
}

bool is_edits_turn(State& state, const Lookup& lookup) {
  const std::shared_ptr<Proposal>& own = lookup.proposal;
  if (own && own->accepted) return !state.rollout || state.rollout->source != own.get();
  const std::shared_ptr<Proposal> holder = state.proposal.lock();
  bool may_go =
      !state.rollout && (!holder || holder == own) && state.shares.edit_rows <= state.pace.rows();
  if (may_go && own) {
    state.proposal.reset();  // In case it is refused.
    may_go = prepare_proposal(state, *own);
    if (!may_go) state.proposal = own;
    if (own->staged > 0) state.staged_proposal = own;
    state.shares.limited = state.shares.limited || !may_go;
  }
  state.wants_batch = state.wants_batch || !may_go;
  return may_go;
}

void accept_plan(State& state, Proposal& proposal, Planner& planner) {
  proposal.accepted = true;
  ApplyRequest& request = proposal.request;
  if (request.dry_run) return;
  for (Group& group : request.groups) put_group(state, std::move(group));
  for (Pool& pool : request.pools) put_pool(state, std::move(pool));
  state.counters.next_job = planner.next_job_id();
  Rollout& rollout = state.rollout.emplace(std::move(planner.rollout));
  for (Calendar& calendar : request.calendars) put_calendar(state, std::move(calendar));
  rollout.source = &proposal;
  rollout.actor = request.actor;
  rollout.is_staged = proposal.staged > 0;
  if (rollout.is_staged) state.batch.staging.accepted_by = request.actor;
  if (rollout.is_staged) state.staged_proposal.reset();
  continue_rollout(state);
}

void resume_rollout(State& state, StagedApply staged) {
  if (!staged.accepted_by) {
    state.batch.staging.clears = !staged.changes.empty();
    return;
  }
  Rollout& rollout = state.rollout ? *state.rollout : state.rollout.emplace();
  rollout.actor = std::move(*staged.accepted_by);
  rollout.is_staged = true;
  for (Job& change : staged.changes) add_change(state, rollout, std::move(change));
  state.wants_batch = true;
}

void refresh_names_later(State& state, JobId job) {
  (state.rollout ? *state.rollout : state.rollout.emplace()).stale_names.push_back(job);
  state.wants_batch = true;
}

void clear_dropped_proposal(State& state) {
  if (!state.staged_proposal || !state.staged_proposal->expired()) return;
  state.staged_proposal.reset();
  state.batch.staging = {.clears = true};
  state.wants_batch = true;
}

void continue_rollout(State& state) {
  if (!state.rollout) return;
  Rollout& rollout = *state.rollout;
  std::size_t rows = 0;
  const auto has_room = [&] { return rows < state.pace.rows(); };
  while (rollout.done < rollout.changes.size() && (has_room() || !rollout.is_staged))
    rows += make_next_change(state, rollout);
  for (; !rollout.stale_names.empty() && has_room(); rollout.stale_names.pop_back()) {
    if (LiveJob* job = state.find_job(rollout.stale_names.back())) {
      rows += rows_to_store(job->spec());
      refresh_upstream_names(state, *job);
    }
  }
  for (; !rollout.stale_due_times.empty() && has_room();
       rollout.stale_due_times.pop_back(), ++rows) {
    if (LiveJob* job = state.find_job(rollout.stale_due_times.back())) follow_calendar(state, *job);
  }
  if (rollout.done == rollout.changes.size() && rollout.stale_names.empty() &&
      rollout.stale_due_times.empty()) {
    if (rollout.is_staged) state.batch.staging = {.clears = true};
    return state.rollout.reset();
  }
  // A resumed rollout counts from another beginning, and leaves the copy until the end.
  if (rollout.is_staged && rollout.source != nullptr) state.batch.staging.done = rollout.done;
  state.wants_batch = state.shares.limited = true;
}

bool is_being_rewired(const State& state, const LiveJob& job) {
  if (!state.rollout) return false;
  const Rollout& rollout = *state.rollout;
  return rollout.rewired_jobs.contains(job.job.id) ||
         (!job.extras->dependants.empty() && rollout.rewired_groups.contains(job.spec().group));
}

}  // namespace rota::core
