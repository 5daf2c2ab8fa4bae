#include "scheduler/api/views/explanations.hpp"

#include <fmt/core.h>

namespace rota::api {
namespace {

std::string_view why_chosen(Route route) {
  switch (route) {
    case Route::consistent_hash:
      return "It owns the hash key on the ring";
    case Route::round_robin:
      return "It was next in turn";
    case Route::random:
      return "It was picked at random";
    case Route::first:
      return "It comes first by id";
    case Route::last:
      return "It comes last by id";
    case Route::least_frequently_used:
      return "It had run the job least often";
    case Route::least_recently_used:
      return "It had run the job least recently";
    case Route::least_loaded:
      return "It had the lowest load";
    case Route::failover:
      return "It was the first that was alive";
    case Route::busyover:
      return "It was the first that was not busy with the job";
    case Route::broadcast:
      break;
  }
  return "Every executor gets a shard";
}

}  // namespace

std::string explain_state(const Run& run) {
  if (!run.message.empty()) return run.message;
  switch (run.state) {
    case RunState::pending:
      return "About to start";
    case RunState::running:
      return "Running on " + run.executor;
    case RunState::succeeded:
      return "Succeeded";
    case RunState::failed:
      return run.exit_code ? fmt::format("Exited with code {}", *run.exit_code) : "Failed";
    case RunState::timed_out:
      return "Ran past its timeout";
    case RunState::cancelled:
      return "Cancelled";
    case RunState::lost:
      return "Its outcome is unknown";
    case RunState::skipped:
      break;
  }
  return "Skipped";
}

std::string explain_routing(const Run& run) {
  if (run.executor.empty()) return {};
  if (run.choice == Choice::requested) return "The trigger asked for it";
  if (run.choice == Choice::next) return "The route's first choice could not take the run";
  return std::string(why_chosen(run.route));
}

}  // namespace rota::api
