#include "scheduler/api/views/explanations.hpp"

#include <fmt/core.h>

#include "common/names.hpp"

namespace rota::api {
namespace {

std::string why_waiting(const Run& run) {
  switch (run.reason) {
    case Reason::overlap:
      return "waiting for an earlier run of the job to end";
    case Reason::no_slot:
      return "waiting for a free slot" + (run.executor.empty() ? "" : " on " + run.executor);
    case Reason::no_executor:
      return "waiting for an executor that can run it";
    case Reason::backoff:
      return "waiting to retry" +
             (run.details->not_before ? " at " + format_time(*run.details->not_before) : "");
    default:
      return "about to start";
  }
}

std::string_view why_skipped(Reason reason) {
  switch (reason) {
    case Reason::overlap:
      return "an earlier run of the job was still going";
    case Reason::no_slot:
      return "no executor had a free slot";
    case Reason::no_executor:
      return "no executor could run it";
    case Reason::misfire:
      return "it could not start within misfire_grace";
    case Reason::folded:
      return "it waited past misfire_grace, so a later fire runs in its place";
    case Reason::queue_full:
      return "the job already had max_queued fires waiting";
    case Reason::overload:
      return "the scheduler had too many unfinished runs";
    case Reason::paused:
      return "the job was paused";
    case Reason::job_changed:
      return "the job was changed";
    case Reason::upstream:
      return "an upstream job did not end as this one asks";
    case Reason::restored:
      return "the database was restored from a backup, so it may have run already";
    case Reason::none:
    case Reason::backoff:
      break;
  }
  return "it did not run";
}

std::string_view why_chosen(Route route) {
  switch (route) {
    case Route::consistent_hash:
      return "it owns the hash key on the ring";
    case Route::round_robin:
      return "it was next in turn";
    case Route::random:
      return "it was picked at random";
    case Route::first:
      return "it comes first by id";
    case Route::last:
      return "it comes last by id";
    case Route::least_frequently_used:
      return "it had run the job least often";
    case Route::least_recently_used:
      return "it had run the job least recently";
    case Route::least_loaded:
      return "it had the lowest load";
    case Route::failover:
      return "it was the first that was alive";
    case Route::busyover:
      return "it was the first that was not busy with the job";
    case Route::broadcast:
      break;
  }
  return "every executor gets a shard";
}

}  // namespace

std::string explain_state(const Run& run) {
  if (!run.message.empty()) return run.message;
  switch (run.state) {
    case RunState::pending:
      return why_waiting(run);
    case RunState::running:
      return "running on " + run.executor;
    case RunState::failed:
      return run.exit_code ? fmt::format("exited with code {}", *run.exit_code) : "failed";
    case RunState::timed_out:
      return "ran past its timeout";
    case RunState::lost:
      return "its executor went away, so the outcome is unknown";
    case RunState::skipped:
      return run.details->count > 1 ? fmt::format("{} due times skipped: {}", run.details->count,
                                                  why_skipped(run.reason))
                                    : fmt::format("skipped: {}", why_skipped(run.reason));
    case RunState::succeeded:
    case RunState::cancelled:
      break;
  }
  return std::string(name_of(run.state));
}

std::string explain_routing(const Run& run) {
  if (run.executor.empty()) return {};
  if (run.choice == Choice::requested) return "the trigger asked for it";
  if (run.choice == Choice::next) return "the route's first choice could not take the run";
  return std::string(why_chosen(run.route));
}

}  // namespace rota::api
