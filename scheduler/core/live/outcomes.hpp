#pragma once

// How runs and fires end: results, retries, cancellation, timeouts and losses.
//
// A run can finish here while it may still be going there. It then stays attached to its executor
// and is *held*, so that it counts for `overlap`, until the end is confirmed or the hold runs out.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Finishes an unfinished run, then retries it or ends its fire. A run that is still attached is
/// held for at most `hold`.
void finish_run(State& state, LiveRun& live, RunState outcome, Phrase message,
                Duration hold = Duration::max());
Phrase replaced_by(RunId newer);
void cancel_run(State& state, LiveRun& live, Phrase message);
/// Cancels the runs of this Fire alone, though it may stand for one item of many.
void cancel_runs_of(State& state, Fire& fire, const Phrase& message);
void cancel_fire(State& state, Fire& fire, const Phrase& message);
/// Ends a fire as `worst` did, with all that follows from that.
void conclude_fire(State& state, Fire& fire, const Run& worst, StepOutput output);
/// The Fire has ended, so its runs close unless they have business of their own.
void let_runs_go(State& state, Fire& fire);
/// Puts the fire back into the backlog as its retry, unless more of it than that is still needed.
/// Returns whether it did. See put_in_backlog() for `despite_pause`.
bool shelve_retry(State& state, Fire& fire, bool despite_pause);
/// Tells its executor to stop a lost run. Returns false if it is not lost, or cannot be going.
bool stop_lost(State& state, LiveRun& live);
/// A lost run has turned out to be going, perhaps after its hold ran out.
void hold_again(State& state, LiveRun& live);
/// The executor certainly does not have the run any more. If it was running, it is lost.
void confirm_gone(State& state, LiveRun& live, Phrase message);
/// Takes what the run's own executor says of it.
void accept_result(State& state, LiveRun& live, Result result);

/// Ends a hold before its time.
void release_hold(State& state, LiveRun& live);
/// Closes a finished run, or sets the deadline up to which it is kept.
void retain_or_close(State& state, LiveRun& live, Duration hold = Duration::max());
/// Sets a running run's deadline, to `earliest` or later.
void watch_running(State& state, LiveRun& live, Tick earliest);
/// The executor could deliver no results before `from`. A run that ended in time must not be timed
/// out while its result is on the way.
void await_results(State& state, LiveExecutor& executor, Tick from);
void meet_deadline(State& state, LiveRun& live);

}  // namespace rota::core
