#pragma once

// Fires that people ask for: triggers and reruns. Refusals are thrown as Error.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

Triggered trigger_jobs(State& state, TriggerCall call);
/// The job's fire with this key that has not started, if it is in memory.
Fire* find_waiting(const LiveJob& job, std::string_view key);
/// Refuses unless the group's backlog has room for so many fires like this one.
void require_room_for(const LiveGroup& group, std::int64_t fires, const RunDetails& details);
/// For a run that is in no flow.
RunId rerun_of(State& state, LiveJob& job, const Run& finished, const std::string& actor);

}  // namespace rota::core
