#include "scheduler/core/live/alerting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/zone.hpp"

namespace rota::core {
namespace {

constexpr Duration default_summary_interval = 1h;
// Trouble that returns within this time of a recovery is flapping. The next recovery then waits
// for as long a calm, so a job that fails every other run does not alert on every run.
constexpr Duration calm_period = 1min;

constexpr std::uint32_t bit_of(AlertEvent event) { return 1U << static_cast<unsigned>(event); }
// A recovery is never itself trouble, so its bit is free to say this.
constexpr std::uint32_t flapping_bit = bit_of(AlertEvent::recovered);

template <class T>
const std::optional<T>& rule(const LiveJob& job, std::optional<T> AlertRules::*setting) {
  const std::optional<T>& own = job.spec().options->alerts.*setting;
  return own ? own : job.group->group.alerts.*setting;
}

bool selects(const std::optional<std::vector<std::string>>& channels,
             const std::optional<std::vector<AlertEvent>>& events, AlertEvent event) {
  return channels && !channels->empty() &&
         (!events || std::ranges::find(*events, event) != events->end());
}

bool is_wanted(const LiveJob& job, AlertEvent event) {
  return selects(rule(job, &AlertRules::channels), rule(job, &AlertRules::events), event);
}

bool last_fire_succeeded(const LiveJob& job) {
  return static_cast<RunState>(job.status.recent & 15) == RunState::succeeded &&
         job.status.marks->failures.empty() && !job.status.marks->late_due;
}

/// The run and the due time that an alert is about, as far as it has them.
struct Subject {
  RunId run = 0;
  std::string executor;
  std::optional<Time> scheduled_at;
  std::string scheduled_date;
};

Subject subject_at(const LiveJob& job, Time due) {
  return {.scheduled_at = due,
          .scheduled_date = format_date(job.spec().schedule.zone().date_of(due))};
}

Subject subject_of(const Flow& flow) {
  return {
      .run = flow.id, .scheduled_at = flow.scheduled_at, .scheduled_date = flow.scheduled_date()};
}

Subject subject_of(const State& state, const LiveJob& job, const Run& run) {
  const auto flow = state.flows.find(run.flow);
  Subject subject = flow != state.flows.end() ? subject_of(flow->second.graph.flow)
                                              : subject_at(job, run.scheduled_at);
  subject.run = run.id;
  subject.executor = run.executor;
  return subject;
}

/// Successes do not end this trouble, since they go on while a backlog falls behind.
bool has_old_backlog(const LiveJob& job) { return job.backlog && job.backlog->too_old; }

/// Tells of the event, with the count of those held back since the last alert.
void raise(State& state, LiveJob& job, AlertEvent event, Subject subject, std::string cause) {
  Trouble& trouble = job.status.trouble.edit();
  if (is_wanted(job, event)) {
    state.batch.alerts.push_back({.event = event,
                                  .at = state.now.wall,
                                  .group = job.spec().group,
                                  .job = job.job.id,
                                  .job_name = job.spec().name,
                                  .run = subject.run,
                                  .executor = std::move(subject.executor),
                                  .cause = std::move(cause),
                                  .repeats = trouble.repeats,
                                  .channels = *rule(job, &AlertRules::channels),
                                  .scheduled_at = subject.scheduled_at,
                                  .scheduled_date = std::move(subject.scheduled_date)});
  }
  trouble.repeats = 0;
  trouble.last_alert_at = state.now.wall;
  touch(state, job);
}

void note_trouble(State& state, LiveJob& job, AlertEvent event, Subject subject,
                  std::string cause) {
  if (!is_wanted(job, event)) return;
  Trouble& trouble = job.status.trouble.edit();
  job.extras.edit().last_trouble_at = state.now.wall;
  if ((trouble.reported & bit_of(event)) != 0) {
    trouble.repeats += trouble.repeats < std::numeric_limits<std::int32_t>::max() ? 1 : 0;
    touch(state, job);
    JobExtras& extras = job.extras.edit();
    extras.last_trouble = event;
    extras.last_trouble_run = subject.run;
    extras.last_trouble_due = subject.scheduled_at;
    extras.last_trouble_date = std::move(subject.scheduled_date);
    extras.last_trouble_cause = std::move(cause);
  } else {
    if (trouble.reported == 0 && state.now.wall - trouble.last_alert_at < calm_period) {
      trouble.reported |= flapping_bit;
    }
    trouble.reported |= bit_of(event);
    raise(state, job, event, std::move(subject), std::move(cause));
  }
  plan_alert_check(state, job);
}

void note_trouble(State& state, LiveJob& job, AlertEvent event, const Run& run, std::string cause) {
  if (is_wanted(job, event))
    note_trouble(state, job, event, subject_of(state, job, run), std::move(cause));
}

void recover(State& state, LiveJob& job, Subject subject) {
  raise(state, job, AlertEvent::recovered, std::move(subject), "The job succeeded again");
  job.status.trouble.edit().reported = 0;
}

bool may_recover(const LiveJob& job) {
  return job.status.trouble->reported != 0 && job.status.marks->failures.empty() &&
         !job.status.marks->late_due && !has_old_backlog(job);
}

void note_success(State& state, LiveJob& job, Subject subject) {
  if ((job.status.trouble->reported & flapping_bit) == 0) recover(state, job, std::move(subject));
  plan_alert_check(state, job);
}

/// Whether its trouble is that of its flows, which a success of their first step does not end.
bool has_trouble_with_flows(const LiveJob& job) {
  const std::uint32_t reported = job.status.trouble->reported;
  return (reported & bit_of(AlertEvent::late)) != 0 ||
         ((reported & bit_of(AlertEvent::timed_out)) != 0 && job.spec().options->flow_timeout);
}

std::optional<Duration> longest_usual_lateness(const LiveJob& job) {
  const std::optional<Duration>& limit = rule(job, &AlertRules::late_after);
  return limit && is_wanted(job, AlertEvent::late) ? limit : std::nullopt;
}

std::optional<Time> late_time(const LiveJob& job) {
  const std::vector<Time>& awaited = job.status.marks->awaited;
  if (awaited.empty()) return std::nullopt;
  return awaited.front() + longest_usual_lateness(job).value_or(0ms);
}

void stop_awaiting(State& state, LiveJob& job, Time due) {
  if (job.status.marks->awaited.empty()) return;
  std::erase(job.status.marks.edit().awaited, due);
  touch(state, job);
  plan_alert_check(state, job);
}

void report_late(State& state, LiveJob& job) {
  const Time due = job.status.marks->awaited.front();
  stop_awaiting(state, job, due);
  if (const std::optional<Duration> limit = longest_usual_lateness(job)) {
    job.status.marks.edit().late_due = due;
    note_trouble(
        state, job, AlertEvent::late, subject_at(job, due),
        fmt::format("It has not succeeded within {} of its due time", format_duration(*limit)));
  }
}

void summarise(State& state, LiveJob& job) {
  const JobExtras& extras = *job.extras;
  if (extras.last_trouble) {
    const Subject latest{extras.last_trouble_run, "", extras.last_trouble_due,
                         extras.last_trouble_date};
    return raise(state, job, *extras.last_trouble, latest, extras.last_trouble_cause);
  }
  // A restart has forgotten the details.
  const auto first = std::countr_zero(job.status.trouble->reported & ~flapping_bit);
  raise(state, job, static_cast<AlertEvent>(first), {}, "The trouble goes on");
}

std::optional<Time> summary_time(const LiveJob& job) {
  const Trouble& trouble = *job.status.trouble;
  if (trouble.repeats == 0) return std::nullopt;
  return trouble.last_alert_at +
         rule(job, &AlertRules::summary_every).value_or(default_summary_interval);
}

std::optional<Time> recovery_time(const LiveJob& job) {
  const Trouble& trouble = *job.status.trouble;
  if ((trouble.reported & flapping_bit) == 0 || !last_fire_succeeded(job) || has_old_backlog(job) ||
      job.status.last_success_at < job.extras->last_trouble_at) {
    return std::nullopt;
  }
  return job.extras->last_trouble_at + calm_period;
}

std::optional<Time> no_success_time(const LiveJob& job) {
  const std::optional<Duration>& limit = rule(job, &AlertRules::no_success_within);
  if (!limit || job.spec().paused || !is_wanted(job, AlertEvent::no_success) ||
      (job.status.trouble->reported & bit_of(AlertEvent::no_success)) != 0) {
    return std::nullopt;
  }
  const Time watched_from = job.status.marks->resumed_at.value_or(job.job.created_at);
  return std::max(job.status.last_success_at.value_or(Time()), watched_from) + *limit;
}

void alert_group(State& state, const LiveGroup& live, AlertEvent event, const std::string& executor,
                 std::string cause) {
  const Group& group = live.group;
  if (!selects(group.alerts.channels, group.alerts.events, event)) return;
  state.batch.alerts.push_back({.event = event,
                                .at = state.now.wall,
                                .group = group.name,
                                .executor = executor,
                                .cause = std::move(cause),
                                .channels = *group.alerts.channels});
}

}  // namespace

void alert_outcome(State& state, LiveJob& job, const Run& deciding) {
  if (deciding.state == RunState::skipped) return alert_skipped(state, job, deciding);
  if (is_failure(deciding.state)) {
    const AlertEvent event = deciding.state == RunState::failed ? AlertEvent::failed
                             : deciding.state == RunState::lost ? AlertEvent::lost
                                                                : AlertEvent::timed_out;
    return note_trouble(state, job, event, deciding, deciding.message);
  }
  if (deciding.state != RunState::succeeded) return;
  if (deciding.flow == 0) stop_awaiting(state, job, deciding.scheduled_at);
  if (may_recover(job) && (deciding.flow == 0 || !has_flows(job) || !has_trouble_with_flows(job)))
    note_success(state, job, subject_of(state, job, deciding));
}

void alert_flow_success(State& state, LiveJob& job, const Flow& flow) {
  stop_awaiting(state, job, flow.scheduled_at);
  if (may_recover(job) && has_trouble_with_flows(job)) note_success(state, job, subject_of(flow));
}

void alert_flow_timeout(State& state, LiveJob& job, const Flow& flow) {
  note_trouble(state, job, AlertEvent::timed_out, subject_of(flow),
               "Its flow ran past flow_timeout, and is cancelled");
}

void await_success(State& state, LiveJob& job, Time due) {
  // With so many unanswered, the first of them will tell.
  constexpr std::size_t most_awaited = 256;
  if (!longest_usual_lateness(job) || job.status.marks->awaited.size() == most_awaited) return;
  job.status.marks.edit().awaited.push_back(due);
  plan_alert_check(state, job);
}

void alert_calendar_ending(State& state, const LiveGroup& group, const Calendar& calendar) {
  alert_group(state, group, AlertEvent::calendar_ending, "",
              fmt::format("The calendar {} has no dates after {}; add the next ones", calendar.name,
                          format_date(*calendar.covers_until())));
}

void alert_skipped(State& state, LiveJob& job, const Run& record) {
  // People did these themselves, or have been told of the upstream job.
  const Reason reason = record.reason;
  if (reason == Reason::paused || reason == Reason::job_changed || reason == Reason::upstream ||
      reason == Reason::maintenance)
    return;
  note_trouble(state, job, AlertEvent::skipped, record, record.message);
}

void alert_unable_to_start(State& state, LiveJob& job, const Run& waiting) {
  note_trouble(state, job, AlertEvent::skipped, waiting, waiting.message);
}

void alert_running_too_long(State& state, LiveJob& job, const Run& running, Duration limit) {
  note_trouble(state, job, AlertEvent::running_too_long, running,
               fmt::format("It has been running for more than {}", format_duration(limit)));
}

void alert_backlog_age(State& state, LiveJob& job) {
  if (!has_old_backlog(job)) return plan_alert_check(state, job);
  note_trouble(state, job, AlertEvent::backlog_too_old, Subject(),
               fmt::format("A fire has waited for more than {}, in a backlog of {}",
                           format_duration(*longest_usual_wait(job)), job.backlog->count));
}

void alert_broken(State& state, LiveJob& job, std::string cause) {
  note_trouble(state, job, AlertEvent::broken, Subject(), std::move(cause));
}

void alert_executor_gone(State& state, const LiveExecutor& executor) {
  LiveGroup& group = *executor.group;
  const std::string& id = executor.executor.id;
  if (!executor.left_cleanly && !executor.executor.drained) {
    alert_group(
        state, group, AlertEvent::executor_offline, id,
        fmt::format("It has been silent for {}", format_duration(state.settings.lost_after)));
  }
  if (!group.any_in_routing() && !group.jobs.empty() &&
      !std::exchange(group.reported_empty, true)) {
    alert_group(state, group, AlertEvent::no_executors, "", "No executor is left to run its jobs");
  }
}

std::optional<Duration> longest_usual_run(const LiveJob& job) {
  const std::optional<Duration>& limit = rule(job, &AlertRules::running_longer_than);
  return limit && is_wanted(job, AlertEvent::running_too_long) ? limit : std::nullopt;
}

std::optional<Duration> longest_usual_wait(const LiveJob& job) {
  const std::optional<Duration>& limit = rule(job, &AlertRules::backlog_older_than);
  return limit && is_wanted(job, AlertEvent::backlog_too_old) ? limit : std::nullopt;
}

void cancel_alert_check(State& state, LiveJob& job) {
  if (const std::optional<Time> planned = job.extras->alert_check_at) {
    state.alert_checks.erase({*planned, job.job.id});
    job.extras.edit().alert_check_at.reset();
  }
}

void plan_alert_check(State& state, LiveJob& job) {
  std::optional<Time> earliest;
  for (const auto& time :
       {summary_time(job), recovery_time(job), no_success_time(job), late_time(job)}) {
    if (time && !job.set_aside && (!earliest || *time < *earliest)) earliest = time;
  }
  if (earliest == job.extras->alert_check_at) return;
  cancel_alert_check(state, job);
  if (!earliest) return;
  job.extras.edit().alert_check_at = earliest;
  state.alert_checks.insert({*earliest, job.job.id});
}

void run_alert_checks(State& state) {
  const auto has_come = [&](std::optional<Time> time) { return time && *time <= state.now.wall; };
  while (!state.alert_checks.empty() && has_come(state.alert_checks.begin()->at)) {
    LiveJob& job = state.jobs.at(state.alert_checks.begin()->job);
    state.job_in_hand = job.job.id;
    cancel_alert_check(state, job);
    while (has_come(late_time(job))) report_late(state, job);
    if (has_come(recovery_time(job))) recover(state, job, {});
    if (has_come(summary_time(job))) summarise(state, job);
    if (has_come(no_success_time(job))) {
      const Duration limit = *rule(job, &AlertRules::no_success_within);
      note_trouble(state, job, AlertEvent::no_success, Subject(),
                   fmt::format("It has not succeeded for {}", format_duration(limit)));
    }
    plan_alert_check(state, job);
  }
}

void forget_future_alerts(State& state, LiveJob& job) {
  const Time now = state.now.wall;
  if (job.status.last_success_at > now) job.status.last_success_at = now;
  if (job.status.trouble->last_alert_at > now) job.status.trouble.edit().last_alert_at = now;
  if (job.status.marks->resumed_at > now) job.status.marks.edit().resumed_at = now;
  if (job.status.marks.edited())
    std::erase_if(job.status.marks.edit().awaited, [now](Time due) { return due > now; });
  if (job.extras->last_trouble_at > now) job.extras.edit().last_trouble_at = now;
  plan_alert_check(state, job);
}

}  // namespace rota::core
