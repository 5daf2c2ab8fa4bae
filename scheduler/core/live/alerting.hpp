#pragma once

// Decides which events become alerts. A job in trouble gives one alert for each kind of event,
// then summaries, then one recovery.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// A fire has ended as `deciding` did.
void alert_outcome(State& state, LiveJob& job, const Run& deciding);
/// The job is the flow's first.
void alert_flow_success(State& state, LiveJob& job, const Flow& flow);
void alert_flow_timeout(State& state, LiveJob& job, const Flow& flow);
/// For `late_after`: this due time of the job has come.
void await_success(State& state, LiveJob& job, Time due);
void alert_calendar_ending(State& state, const LiveGroup& group, const Calendar& calendar);
void alert_skipped(State& state, LiveJob& job, const Run& record);
void alert_unable_to_start(State& state, LiveJob& job, const Run& waiting);
void alert_running_too_long(State& state, LiveJob& job, const Run& running, Duration limit);
/// The backlog has become too old, or has ceased to be.
void alert_backlog_age(State& state, LiveJob& job);
void alert_broken(State& state, LiveJob& job, std::string cause);
/// The executor has been offline for `lost_after`.
void alert_executor_gone(State& state, const LiveExecutor& executor);

/// The job's `running_longer_than`, if anyone would be told.
std::optional<Duration> longest_usual_run(const LiveJob& job);
/// Likewise its `backlog_older_than`.
std::optional<Duration> longest_usual_wait(const LiveJob& job);

/// Works out when the job next needs a summary, a recovery or a look at its successes.
void plan_alert_check(State& state, LiveJob& job);
void cancel_alert_check(State& state, LiveJob& job);
void run_alert_checks(State& state);
/// After the clock has been put back: what it stamped must not silence alerts until then.
void forget_future_alerts(State& state, LiveJob& job);

}  // namespace rota::core
