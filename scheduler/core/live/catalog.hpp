#pragma once

// Creates, changes and deletes groups and jobs.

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

/// Creates or revises a job, whose group, pools and upstream jobs exist.
void put_revision(State& state, const Job& job, const std::string& actor);
/// It must have no dependants.
void remove_job(State& state, LiveJob& job);
/// Whether its `after` has a name or a group that an upstream job no longer has.
bool has_stale_names(const State& state, const LiveJob& job);
void refresh_upstream_names(State& state, LiveJob& job);

}  // namespace rota::core
