#pragma once

// Conditions on the column `state` of runs and flows. They hold literals, since a database uses a
// partial index only if it finds the index's own condition in the statement.

#include <fmt/core.h>

#include <string>

#include "scheduler/store/records.hpp"

namespace rota::store {

static_assert(code_of(RunState::succeeded) == 2, "the schema's partial indexes name this number");

inline std::string state_is(RunState state) { return fmt::format("state = {}", code_of(state)); }
inline std::string state_is_not(RunState state) {
  return fmt::format("state <> {}", code_of(state));
}

/// The condition of the indexes `runs_unsuccessful` and `runs_unsuccessful_by_job`.
inline std::string in_runs_unsuccessful() {
  return fmt::format("state > {}", code_of(RunState::succeeded));
}

/// Flows in this state, by way of the index `flows_unsuccessful` if it has them.
inline std::string flow_state_is(RunState state) {
  if (state == RunState::succeeded) return state_is(state);
  return state_is(state) + " AND " + state_is_not(RunState::succeeded);
}

inline constexpr std::string_view job_is_broken = R"(COALESCE(trouble, '') LIKE '%"broken":%')";

inline constexpr std::string_view job_is_failing = R"(COALESCE(marks, '') LIKE '%"failures":%')";
/// A job's last outcome, which is the lowest four bits of JobStatus::recent.
inline constexpr std::string_view last_outcome_of_job = "recent & 15";

}  // namespace rota::store
