#pragma once

// The phases of a fire and of a run, and what must hold in each. check_phases() is these tables as
// code, and the simulation calls it at every step.
//
// A fire moves only along these arrows, and only in move_fire(), which keeps its job's lists and
// counts in step:
//
//   backlog ⇄ queued ⇄ admitted → started        and from each of them → ended
//      ▲                  ▲
//      └──────────────────┘
//
// Only a requested fire is ever in the backlog. One that goes back there for a retry ends, and its
// retry begins anew as the first run of a fire with the same id.
//
// A run's phase follows from its state and its attachment, so it cannot disagree with them:
//
//   phase         state     attachment   fire            waits in
//   in_backlog    pending   none         backlog         its lane
//   queued        pending   none         queued          its job's queue, as its fire
//   in_line       pending   none         admitted or     a line for an executor, a slot or a pool
//                                        started
//   backing_off   pending   none         started         its deadline
//   unsent        running   unsent       started         its executor's outbox
//   offered       running   offered      started         `offered`, or the outbox again
//   going         running   acknowledged started         nothing: a result or a deadline ends it
//   held          finished  was sent     any or none     its deadline; counts for `overlap`
//   unconfirmed   finished  was sent     any or none     its deadline; keeps its slot
//   retained      finished  none         any or none     the end of its fire, or its deadline
//   closed        finished  none         none            the next batch, with which it leaves
//   memory

#include "scheduler/core/live/state.hpp"

namespace rota::core {

enum class RunPhase : std::uint8_t {
  in_backlog,
  queued,
  in_line,
  backing_off,
  unsent,
  offered,
  going,
  held,
  unconfirmed,
  retained,
  closed,
};
constexpr auto names_of(RunPhase) {
  return std::to_array<std::string_view>({"in_backlog", "queued", "in_line", "backing_off",
                                          "unsent", "offered", "going", "held", "unconfirmed",
                                          "retained", "closed"});
}

RunPhase phase_of(const LiveRun& live);

/// To the back of the job's list for that phase. A new fire moves to `backlog` or `queued` first.
/// Throws std::logic_error for a move that has no arrow.
void move_fire(State& state, Fire& fire, FirePhase to);
/// The fire is leaving memory, so it can no longer be found by its key or its id.
void unlist_fire(State& state, const Fire& fire);

/// Throws std::logic_error, with the offending values. It holds whenever the agenda is empty.
void check_phases(const State& state);

}  // namespace rota::core
