#include "scheduler/core/live/membership.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "scheduler/core/live/agenda.hpp"
#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/orders.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/restores.hpp"
#include "scheduler/core/live/routing.hpp"
#include "scheduler/core/live/shares.hpp"
#include "scheduler/core/live/step_outputs.hpp"

namespace rota::core {
namespace {

// Comparing what an executor holds takes time in the number of its runs.
constexpr Duration reconcile_interval = 1s;
// Containers come back under new names, so the list would otherwise only grow.
constexpr Duration forget_after = 7 * 24h;
constexpr std::size_t max_executors_in_group = 10'000;
// Room for the note that says where a log was cut.
constexpr std::int64_t log_allowance = 4096;

std::vector<LiveRun*> runs_on(LiveExecutor& executor) {
  std::vector<LiveRun*> runs;
  for (LiveRun& live : executor.runs) runs.push_back(&live);
  return runs;
}

void recall_unsent(State& state, LiveExecutor& executor) {
  for (auto next = executor.outbox.begin(); next != executor.outbox.end();) {
    LiveRun& live = *next++;
    if (live.is_unsent()) recall(state, live, {});
  }
}

/// Stores the executor in its new state, and moves it into or out of routing.
void change_state(State& state, LiveExecutor& live, ExecutorState to, const Phrase& cause) {
  Executor& executor = live.executor;
  const bool was_routed = std::exchange(executor.state, to) == ExecutorState::online;
  state.batch.executors.push_back(executor);
  if (was_routed == (to == ExecutorState::online)) return;

  state.batch.membership_changes.push_back({state.now.wall, executor.group, executor.id,
                                            !was_routed, cause.text, cause.code, cause.arguments});
  membership_changed(state, *live.group);
  if (was_routed) {
    recall_unsent(state, live);
  } else {
    live.group->reported_empty = false;
  }
}

ExecutorState present_state(const LiveExecutor& live) {
  const bool takes_runs = !live.executor.drained && live.presence != Presence::draining &&
                          live.executor.profile->problem.empty();
  return takes_runs ? ExecutorState::online : ExecutorState::draining;
}

Phrase cause_of_present_state(const LiveExecutor& live) {
  if (const std::string& problem = live.executor.profile->problem; !problem.empty())
    return {"unfit", "cannot run tasks: {problem}", problem};
  return present_state(live) == ExecutorState::online ? Phrase("connected", "connected")
                                                      : Phrase("draining", "draining");
}

enum class Doubt : std::uint8_t {
  /// An answer from an earlier leader may still reach it.
  stale_orders,
  none,
  /// It is a new or a departing incarnation, so nothing that is on its way will be started.
  starts_nothing_more,
};

/// Settles the runs that the executor turns out not to have.
void reconcile(State& state, LiveExecutor& executor, std::vector<RunId> holding, Doubt doubt) {
  std::ranges::sort(holding);
  for (LiveRun* live : runs_on(executor)) {
    if (!live->is_on(executor) || live->is_unsent()) continue;
    const bool finished = is_finished(live->run.state);
    if (std::ranges::binary_search(holding, live->run.id)) {
      live->attachment->stop_sent = false;  // A stop can get lost like any answer.
      // It is known to be going, so its hold does not run out.
      if (live->run.state == RunState::lost && !executor.connected) hold_again(state, *live);
      if (live->run.state == RunState::lost && live->run.details->held)
        retain_or_close(state, *live);
      if (finished || live->attachment->delivery == Delivery::acknowledged) continue;
      live->attachment->delivery = Delivery::acknowledged;
      unlink<InOrders>(*live);
    } else if (doubt == Doubt::starts_nothing_more) {
      confirm_gone(
          state, *live,
          Phrase("executor_restarted", "Its executor restarted, and does not know how it ended"));
    } else if (finished ? doubt == Doubt::none
                        : live->attachment->delivery == Delivery::acknowledged) {
      confirm_gone(
          state, *live,
          Phrase("executor_lost_run", "Its executor no longer has it, and reported no result"));
    }
  }
  executor.next_reconcile = state.now.steady + reconcile_interval;
}

/// Takes what an executor says that it has. Returns false for a heartbeat that was overtaken.
bool take_holdings(State& state, LiveExecutor& live, const Heartbeat& heartbeat) {
  const bool restarted = heartbeat.incarnation != live.executor.incarnation;
  if (!restarted && heartbeat.beat != 0 && heartbeat.beat <= live.last_beat) return false;
  live.last_beat = heartbeat.beat;

  const bool ours = heartbeat.installation.empty() || heartbeat.installation == state.installation;
  const std::vector<RunId> nothing;
  const std::vector<RunId>& holding = ours ? heartbeat.holding : nothing;
  const bool leaving = heartbeat.presence == Presence::leaving;
  take_strays(state, live, ours && !leaving ? heartbeat.lasting : std::vector<RunOfJob>());
  note_foreign_runs(state, live, leaving ? nothing : holding);
  if (restarted) {
    reconcile(state, live, holding, Doubt::starts_nothing_more);
    return true;
  }
  acknowledge(live, ours ? heartbeat.sequence : 0);
  if (!live.connected || leaving || state.now.steady >= live.next_reconcile) {
    const bool knows_us = ours && heartbeat.epoch == state.announced_epoch;
    reconcile(state, live, holding, knows_us ? Doubt::none : Doubt::stale_orders);
  }
  // Its last word is that it has not seen these.
  while (leaving && !live.outbox.empty()) recall(state, live.outbox.front(), {});
  return true;
}

LiveExecutor& find_or_add(State& state, LiveGroup& group, const Heartbeat& heartbeat,
                          Protocol protocol) {
  const auto found = group.executors.find(heartbeat.id);
  if (found == group.executors.end()) {
    if (group.executors.size() >= max_executors_in_group) {
      throw Error(Cause::overloaded, Phrase("too_many_executors",
                                            "a group has at most {most} executors; forget some "
                                            "that are offline",
                                            max_executors_in_group));
    }
    LiveExecutor& added = group.executors[heartbeat.id];
    added.group = &group;
    added.executor = {.group = group.group.name,
                      .id = heartbeat.id,
                      .protocol = protocol,
                      .joined_at = state.now.wall};
    return added;
  }
  const Executor& known = found->second.executor;
  const bool same_process =
      known.incarnation == heartbeat.incarnation || known.incarnation == heartbeat.replaces;
  if (known.protocol != protocol ||
      (capabilities_of(protocol).reports_holdings && found->second.connected && !same_process)) {
    throw Error(
        Cause::conflict,
        Phrase("executor_id_taken",
               "group {group} already has an executor with the id \"{id}\", at {address}; set --id "
               "to a name of its own",
               known.group, known.id, known.address));
  }
  return found->second;
}

void append_log(State& state, LiveRun& live, LogChunk chunk) {
  const std::int64_t known = live.run.log_size - chunk.offset;
  const std::int64_t end = chunk.offset + std::ssize(chunk.text);
  if (chunk.offset > max_log_bytes + log_allowance || end <= live.run.log_size ||
      end > max_log_bytes + log_allowance) {
    return;
  }
  if (known > 0) {
    // Offsets that fall inside a character would leave text that a database refuses.
    const std::size_t whole = utf8_prefix(chunk.text, static_cast<std::size_t>(known)).size();
    if (whole != static_cast<std::size_t>(known)) return;
    chunk.text.erase(0, whole);
    chunk.offset += known;
  }
  live.run.log_size = end;
  touch(state, live);
  state.batch.logs.push_back(std::move(chunk));
}

void note_progress(State& state, LiveRun& live, Progress progress) {
  if (live.run.state != RunState::running) return;
  live.run.details.edit().progress = progress.percent;
  set_message(live.run, Phrase::verbatim(std::move(progress.message)));
  touch(state, live);
}

void give_up_on(State& state, LiveExecutor& executor) {
  executor.given_up = true;
  const Phrase message(
      "executor_silent",
      "Its executor was silent for {silence}, so it may or may not have run to the end",
      format_duration(state.settings.lost_after));
  for (LiveRun* live : runs_on(executor)) {
    if (live->run.state == RunState::running) finish_run(state, *live, RunState::lost, message);
  }
  alert_executor_gone(state, executor);
}

}  // namespace

void take_heartbeat(State& state, LiveGroup& group, const Heartbeat& heartbeat, Protocol protocol,
                    std::string_view address) {
  const std::size_t known = group.executors.size();
  LiveExecutor& live = find_or_add(state, group, heartbeat, protocol);
  check_for_rollback(state, live, heartbeat, group.executors.size() > known);
  Executor& executor = live.executor;
  if (capabilities_of(protocol).reports_holdings && !take_holdings(state, live, heartbeat)) return;
  live.last_seen = state.now.steady;
  live.given_up = false;
  executor.last_heartbeat_at = state.now.wall;
  state.next_silence_check =
      std::min(state.next_silence_check, state.now.steady + state.settings.offline_after);

  const bool restarted =
      capabilities_of(protocol).reports_holdings && executor.incarnation != heartbeat.incarnation;
  const bool reshaped = *executor.profile != heartbeat.profile;
  if (restarted) executor.incarnation = heartbeat.incarnation;
  if (restarted || executor.state == ExecutorState::offline) executor.joined_at = state.now.wall;
  if (reshaped) {
    executor.profile = heartbeat.profile;
    membership_changed(state, group);
  }
  // A start must be committed together with the incarnation that gets it, or after a crash the
  // earlier one could be sent it too.
  if (restarted || reshaped) recall_unsent(state, live);
  live.presence = heartbeat.presence;
  live.left_cleanly = heartbeat.presence == Presence::leaving;
  if (!std::exchange(live.connected, true)) {
    executor.address = address;
    resume_lines_of(state, live);
    await_results(state, live, state.now.steady);
    end_roll_call_if_whole(state, group);
    // Orders from before a restart of the scheduler have no commit left to announce them.
    state.ready[static_cast<std::size_t>(protocol)].insert(live.key());
  }
  if (live.left_cleanly && heartbeat.reloading && !restarted && !reshaped && live.in_routing()) {
    // Its runs wait for it, as they do after a restart of the scheduler.
    live.connected = live.left_cleanly = false;
    return recall_unsent(state, live);
  }
  if (live.left_cleanly) {
    live.connected = false;
    return change_state(state, live, ExecutorState::offline, Phrase("shut_down", "shut down"));
  }
  const ExecutorState to = present_state(live);
  if (restarted || reshaped || to != executor.state) {
    change_state(state, live, to, cause_of_present_state(live));
  }
}

bool take_report(State& state, Report& report, std::size_t& done, bool in_parts) {
  // However many executors a group has, each gets somewhere.
  constexpr std::size_t fewest_rows = 4;
  LiveGroup* group = state.find_group(report.group);
  const bool is_foreign = !report.installation.empty() && report.installation != state.installation;
  if (group == nullptr || is_foreign) return true;
  if (LiveExecutor* sender =
          report.receiving ? state.find_executor(report.group, report.id) : nullptr;
      sender != nullptr && sender->connected) {
    sender->last_seen = state.now.steady;
  }
  const std::size_t logs = report.logs.size();
  const std::size_t before_progress = logs + report.outputs.size();
  const std::size_t before_results = before_progress + report.progress.size();
  for (std::size_t rows = 0; done < before_results + report.results.size(); ++done) {
    if (in_parts && rows >= fewest_rows && !has_share(state, *group, Work::reports)) return false;
    const auto take = [&](auto& item, std::size_t bytes, auto accept) {
      LiveRun* live = state.find_open_run(item.run);
      if (live == nullptr || live->run.state == RunState::pending ||
          live->run.executor != report.id || live->run.group != report.group) {
        return;
      }
      const std::size_t cost = rows_to_store(live->run) + bytes / bytes_like_a_row +
                               (live->run.flow == 0         ? 0
                                : live->run.shard_total > 1 ? rows_of_item - 1
                                                            : rows_of_step - 1);
      use_share(state, *group, Work::reports, cost);
      rows += cost;
      accept(state, *live, std::move(item));
    };
    if (done < logs) {
      take(report.logs[done], report.logs[done].text.size(), append_log);
    } else if (done < before_progress) {
      take(report.outputs[done - logs], report.outputs[done - logs].text.size(), append_output);
    } else if (done < before_results) {
      take(report.progress[done - before_progress], 0, note_progress);
    } else {
      Result& result = report.results[done - before_results];
      take(result, result.message.size() + 2 * result.output.size(), accept_result);
    }
  }
  return true;
}

void disconnect(State& state, LiveExecutor& executor, const Phrase& cause) {
  executor.connected = false;
  note_foreign_runs(state, executor, {});
  if (executor.executor.state == ExecutorState::offline) return;
  change_state(state, executor, ExecutorState::offline, cause);
  end_roll_call_if_whole(state, *executor.group);
}

void wind_down(State& state) {
  for (auto& [name, group] : state.groups) {
    for (auto& [id, executor] : group.executors) {
      executor.connected = false;
      recall_unsent(state, executor);
    }
  }
}

void set_drained(State& state, LiveExecutor& live, bool drained) {
  if (std::exchange(live.executor.drained, drained) == drained) return;
  const bool offline = live.executor.state == ExecutorState::offline;
  change_state(state, live, offline ? ExecutorState::offline : present_state(live),
               drained ? Phrase("drained", "drained") : Phrase("undrained", "undrained"));
}

void forget_executor(State& state, LiveExecutor& executor) {
  for (LiveRun* live : runs_on(executor))
    confirm_gone(state, *live, Phrase("executor_removed", "Its executor was removed"));
  take_strays(state, executor, {});
  LiveGroup& group = *executor.group;
  membership_changed(state, group);
  settle(state);  // The agenda may point at it.
  const ExecutorKey key = executor.key();
  state.batch.deleted_executors.push_back({.group = key.group, .id = key.id});
  group.executors.erase(key.id);
  membership_changed(state, group);
}

void check_silence(State& state) {
  const Settings& settings = state.settings;
  state.next_silence_check = Tick::max();
  const auto has_passed = [&](const LiveExecutor& executor, Duration silence) {
    const Tick at = executor.last_seen + silence;
    if (at > state.now.steady) state.next_silence_check = std::min(state.next_silence_check, at);
    return at <= state.now.steady;
  };
  for (auto& [name, group] : state.groups) {
    for (auto next = group.executors.begin(); next != group.executors.end();) {
      LiveExecutor& executor = (next++)->second;
      if (!has_passed(executor, settings.offline_after)) continue;
      disconnect(state, executor, Phrase("went_silent", "went silent"));
      if (!executor.given_up && has_passed(executor, settings.lost_after))
        give_up_on(state, executor);
      if (!executor.strays.empty() &&
          has_passed(executor, settings.lost_after + settings.lost_hold))
        take_strays(state, executor, {});
      if (executor.given_up && !executor.executor.drained && has_passed(executor, forget_after)) {
        forget_executor(state, executor);
      }
    }
  }
}

}  // namespace rota::core
