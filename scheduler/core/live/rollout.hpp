#pragma once

// Makes planned changes to jobs. A large apply would hold up every start for as long as its batch
// takes, so it is checked, stored aside and then made, each a part at a time. It is accepted in one
// commit between the last two, and from there a new leader would finish it.

#include "scheduler/core/live/plan.hpp"

namespace rota::core {

/// Adds a change, and returns roughly how many rows it will write.
std::size_t add_change(const State& state, Rollout& rollout, Job change);

/// Throws an `overloaded` Error while an apply is under way.
void require_no_rollout(const State& state);
/// The part of Scheduler::look_up() that concerns edits. It moves a proposal on.
bool is_edits_turn(State& state, const Lookup& lookup);
/// Takes a finished plan, and makes its changes or the first of them.
void accept_plan(State& state, Proposal& proposal, Planner& planner);
void resume_rollout(State& state, StagedApply staged);
/// For a single edit. Others wait for the next batch if it took long, as a walk up a long chain
/// does.
void check_at_once(State& state, Planner& planner);
/// Frees the room that an apply took before it was refused.
void clear_dropped_proposal(State& state);
/// Has the job's `after` take the present names of its upstream jobs, in its turn.
void refresh_names_later(State& state, JobId job);
/// Makes a batch's worth of the changes that are left.
void continue_rollout(State& state);
/// Whether a flow of the job would now start with half of an apply's graph.
bool is_being_rewired(const State& state, const LiveJob& job);

}  // namespace rota::core
