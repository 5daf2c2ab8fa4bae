#include "scheduler/core/live/failures.hpp"

#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/journal.hpp"

namespace rota::core {
namespace {

constexpr std::size_t most_failures_kept = 256;

void forget_failures(LiveJob& job, Time due, bool of_other_times) {
  std::erase_if(job.status.marks.edit().failures, [&](const Failure& earlier) {
    return of_other_times || earlier.scheduled_at == due;
  });
}

void add_failure(LiveJob& job, Failure failure, FireKind kind) {
  forget_failures(job, failure.scheduled_at, kind != FireKind::replayed);
  std::vector<Failure>& failures = job.status.marks.edit().failures;
  if (failures.size() == most_failures_kept) failures.erase(failures.begin());
  failures.push_back(failure);
}

void forget_lateness(LiveJob& job, Time due, FireKind kind) {
  std::optional<Time>& late = job.status.marks.edit().late_due;
  if (kind != FireKind::replayed || late == due) late.reset();
}

void drop_empty_marks(LiveJob& job) {
  if (*job.status.marks == JobMarks()) job.status.marks = {};
}

}  // namespace

void note_outcome(State& state, LiveJob& job, const Run& deciding, FireKind kind) {
  note_recent(state, job, deciding.state);
  const Time due = deciding.scheduled_at;
  if (is_failure(deciding.state)) add_failure(job, {due, deciding.id}, kind);
  if (deciding.state == RunState::succeeded) {
    job.status.last_success_at = state.now.wall;
    if (job.status.marks.edited()) {
      forget_failures(job, due, kind != FireKind::replayed);
      // The first step of a flow does not settle whether that is late.
      if (deciding.flow == 0 || deciding.trigger == Trigger::flow) forget_lateness(job, due, kind);
      job.status.marks.edit().resumed_at.reset();
      drop_empty_marks(job);
    }
  }
  alert_outcome(state, job, deciding);
}

void note_flow_success(State& state, LiveJob& job, const Flow& flow) {
  if (job.status.marks.edited()) {
    forget_failures(job, flow.scheduled_at, false);
    forget_lateness(job, flow.scheduled_at, flow.kind);
    drop_empty_marks(job);
    touch(state, job);
  }
  alert_flow_success(state, job, flow);
}

void note_flow_timeout(State& state, LiveJob& job, const Flow& flow) {
  add_failure(job, {flow.scheduled_at, flow.id}, flow.kind);
  touch(state, job);
  alert_flow_timeout(state, job, flow);
}

}  // namespace rota::core
