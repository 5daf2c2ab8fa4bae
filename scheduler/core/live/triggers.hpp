#pragma once

// Fires that people ask for: triggers, backfills and reruns. Refusals are thrown as Error.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

Triggered trigger_jobs(State& state, TriggerCall call);
/// The job's fire with this key that has not started, if it is in memory.
Fire* find_waiting(const LiveJob& job, std::string_view key);
std::vector<RunId> backfill_job(State& state, LiveJob& job, Time from, Time to,
                                const std::string& actor);
RunId rerun_of(State& state, LiveJob& job, const Run& finished, const std::string& actor);

}  // namespace rota::core
