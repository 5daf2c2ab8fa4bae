#include "scheduler/core/backlog.hpp"

namespace rota {
namespace {

Phrase explain_lane(Reason reason) {
  switch (reason) {
    case Reason::paused:
      return waits_for_resumption();
    case Reason::no_slot:
      return {"backlog_waits_for_slot", "Waiting behind other fires of the job for a free slot"};
    case Reason::no_executor:
      return {"backlog_waits_for_executor",
              "Waiting behind other fires of the job for an executor"};
    case Reason::pool:
      return {"backlog_waits_for_pool", "Waiting behind other fires of the job for a pool"};
    case Reason::overload:
      return {"backlog_overloaded", "Waiting for some of the group's unfinished runs to end"};
    case Reason::flows:
      return waits_for_earlier_flows();
    case Reason::maintenance:
      return waits_for_maintenance();
    case Reason::backfill:
      return {"backlog_waits_for_backfill", "Waiting for earlier dates of the backfill to end"};
    case Reason::broken:
      return {"backlog_of_broken_job", "Waiting for the job, which is broken, to be edited"};
    default:
      return waits_for_earlier_run();
  }
}

}  // namespace

Phrase LaneCancellation::message() const {
  return actor.empty() ? Phrase("job_deleted", "The job was deleted") : cancelled_by(actor);
}

void explain_waiting(Run& run, const Lane& lane, Time now) {
  if (!is_timed(lane.kind) || due_time_of(run) <= now) {
    run.reason = lane.reason;
    return set_message(run, explain_lane(lane.reason));
  }
  const std::string time = format_time(due_time_of(run));
  if (is_delayed(lane.kind)) {
    run.reason = Reason::delayed;
    return set_message(run, {"waits_until", "Waiting until {time}", time});
  }
  run.reason = Reason::backoff;
  set_message(run, {"retries_at", "Waiting until {time} for attempt {attempt}", time, run.attempt});
}

void apply_cancellation(Run& run, const LaneCancellation& cancellation) {
  run.state = RunState::cancelled;
  run.reason = Reason::none;
  run.lane = 0;
  run.open = false;
  run.finished_at = cancellation.at;
  set_message(run, cancellation.message());
}

}  // namespace rota
