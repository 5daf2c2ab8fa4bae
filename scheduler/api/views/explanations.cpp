#include "scheduler/api/views/explanations.hpp"

namespace rota::api {
namespace {

Phrase why_chosen(Route route) {
  switch (route) {
    case Route::consistent_hash:
      return {"chosen_by_hash", "It owns the hash key on the ring"};
    case Route::round_robin:
      return {"chosen_in_turn", "It was next in turn"};
    case Route::random:
      return {"chosen_at_random", "It was picked at random"};
    case Route::first:
      return {"chosen_as_first", "It comes first by id"};
    case Route::last:
      return {"chosen_as_last", "It comes last by id"};
    case Route::least_frequently_used:
      return {"chosen_as_least_frequent", "It had run the job least often"};
    case Route::least_recently_used:
      return {"chosen_as_least_recent", "It had run the job least recently"};
    case Route::least_loaded:
      return {"chosen_as_least_loaded", "It had the lowest load"};
    case Route::failover:
      return {"chosen_as_alive", "It was the first that was alive"};
    case Route::busyover:
      return {"chosen_as_idle", "It was the first that was not busy with the job"};
    case Route::broadcast:
      break;
  }
  return {"chosen_by_broadcast", "Every executor gets a shard"};
}

}  // namespace

Phrase explain_state(const Run& run) {
  if (!run.message.empty()) {
    Phrase stored = Phrase::verbatim(run.message);
    stored.code = run.details->message_code;
    stored.arguments = run.details->message_arguments;
    return stored;
  }
  switch (run.state) {
    case RunState::pending:
      return {"run_about_to_start", "About to start"};
    case RunState::running:
      return {"run_running", "Running on {executor}", run.executor};
    case RunState::succeeded:
      return {"run_succeeded", "Succeeded"};
    case RunState::failed:
      if (!run.exit_code) return {"run_failed", "Failed"};
      return {"run_exited", "Exited with code {exit_code}", *run.exit_code};
    case RunState::timed_out:
      return {"run_past_timeout", "Ran past its timeout"};
    case RunState::cancelled:
      return {"run_cancelled", "Cancelled"};
    case RunState::lost:
      return {"run_outcome_unknown", "Its outcome is unknown"};
    case RunState::skipped:
      break;
  }
  return {"run_skipped", "Skipped"};
}

Phrase explain_routing(const Run& run) {
  if (run.executor.empty()) return {};
  if (run.choice == Choice::requested) return {"chosen_by_trigger", "The trigger asked for it"};
  if (run.choice == Choice::next)
    return {"chosen_as_next", "The route's first choice could not take the run"};
  return why_chosen(run.route);
}

}  // namespace rota::api
