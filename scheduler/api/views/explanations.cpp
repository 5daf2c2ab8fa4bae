#include "scheduler/api/views/explanations.hpp"

namespace rota::api {
namespace {

Phrase why_chosen(Route route) {
  switch (route) {
    case Route::consistent_hash:
      return Phrase("chosen_by_hash", "It owns the hash key on the ring");
    case Route::round_robin:
      return Phrase("chosen_in_turn", "It was next in turn");
    case Route::random:
      return Phrase("chosen_at_random", "It was picked at random");
    case Route::first:
      return Phrase("chosen_as_first", "It comes first by id");
    case Route::last:
      return Phrase("chosen_as_last", "It comes last by id");
    case Route::least_frequently_used:
      return Phrase("chosen_as_least_frequent", "It had run the job least often");
    case Route::least_recently_used:
      return Phrase("chosen_as_least_recent", "It had run the job least recently");
    case Route::least_loaded:
      return Phrase("chosen_as_least_loaded", "It had the lowest load");
    case Route::failover:
      return Phrase("chosen_as_alive", "It was the first that was alive");
    case Route::busyover:
      return Phrase("chosen_as_idle", "It was the first that was not busy with the job");
    case Route::broadcast:
      break;
  }
  return Phrase("chosen_by_broadcast", "Every executor gets a shard");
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
      return Phrase("run_about_to_start", "About to start");
    case RunState::running:
      return Phrase("run_running", "Running on {executor}", run.executor);
    case RunState::succeeded:
      return Phrase("run_succeeded", "Succeeded");
    case RunState::failed:
      if (!run.exit_code) return Phrase("run_failed", "Failed");
      return Phrase("run_exited", "Exited with code {exit_code}", *run.exit_code);
    case RunState::timed_out:
      return Phrase("run_past_timeout", "Ran past its timeout");
    case RunState::cancelled:
      return Phrase("run_cancelled", "Cancelled");
    case RunState::lost:
      return Phrase("run_outcome_unknown", "Its outcome is unknown");
    case RunState::skipped:
      break;
  }
  return Phrase("run_skipped", "Skipped");
}

Phrase explain_routing(const Run& run) {
  if (run.executor.empty()) return {};
  if (run.choice == Choice::requested)
    return Phrase("chosen_by_trigger", "The trigger asked for it");
  if (run.choice == Choice::next)
    return Phrase("chosen_as_next", "The route's first choice could not take the run");
  return why_chosen(run.route);
}

}  // namespace rota::api
