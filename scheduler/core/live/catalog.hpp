#pragma once

// Creates, changes and deletes groups and jobs.

#include "scheduler/core/live/plan.hpp"
#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Throws an Error if the group is new and has no token.
void check_group(State& state, const Group& group);
LiveGroup& put_group(State& state, Group group);
/// It must have no jobs.
void delete_group(State& state, LiveGroup& group);

/// Enters a job under its id, its name and its group. Nothing is scheduled or stored.
LiveJob& enter_job(State& state, Job job);
/// Marks the job as broken, so that nothing of it starts, and back.
void set_aside(State& state, LiveJob& job, Phrase cause);
void take_up_again(State& state, LiveJob& job);
/// Adds the job to the dependants of its upstream jobs.
void link_upstream(State& state, const LiveJob& job);

/// What carrying out the completed plan gives: its jobs in order, then its deletions.
std::vector<Applied> preview_plan(const State& state, Plan& plan);
void carry_out(State& state, const Plan& plan, const std::vector<Applied>& changes,
               const std::string& actor);

}  // namespace rota::core
