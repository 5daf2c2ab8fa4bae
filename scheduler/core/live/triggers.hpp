#pragma once

// Fires that people ask for: triggers, backfills and reruns. Refusals are thrown as Error.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

Triggered trigger_job(State& state, LiveJob& job, TriggerRequest request);
std::vector<Run> backfill_job(State& state, LiveJob& job, Time from, Time to,
                              const std::string& actor);
Run rerun_of(State& state, LiveJob& job, const Run& finished, const std::string& actor);

}  // namespace rota::core
