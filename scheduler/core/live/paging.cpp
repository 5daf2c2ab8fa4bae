#include "scheduler/core/live/paging.hpp"

#include "common/error.hpp"
#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/expiry.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/items.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/phases.hpp"
#include "scheduler/core/live/restores.hpp"
#include "scheduler/core/live/shares.hpp"
#include "scheduler/core/live/skips.hpp"

namespace rota::core {
namespace {

// Fires are read this long before they are due, so that they start on time.
constexpr Duration read_ahead = 2s;
constexpr Duration window_check_interval = 1s;
constexpr std::int64_t widest_window = 8192;
constexpr std::int64_t most_bytes_in_window = 8 << 20;

/// Each read is a query. The groups share these equally, as they do the rows.
constexpr std::size_t reads_in_batch = 256;

std::int64_t widest_window_of(const Lane& lane) {
  return std::clamp<std::int64_t>(
      most_bytes_in_window * lane.count / std::max<std::int64_t>(lane.bytes, 1), smallest_window,
      widest_window);
}

/// On average, and by its size.
std::size_t rows_of_fire(const Lane& lane) {
  return 1 + static_cast<std::size_t>(lane.bytes / std::max<std::int64_t>(lane.count, 1)) /
                 bytes_like_a_row;
}

/// Each key may bring a waiting fire into memory, all at once.
void refuse_too_many_large_fires(State& state, const std::vector<JobKey>& keys) {
  constexpr std::int64_t most_bytes = 64 << 20;
  std::map<JobId, std::int64_t> counts;
  for (const JobKey& key : keys) ++counts[key.job];
  std::int64_t bytes = 0;
  for (const auto& [id, count] : counts) {
    const LiveJob* job = state.find_job(id);
    if (job == nullptr || !job->backlog || job->backlog->count == 0) continue;
    bytes += job->backlog->bytes / job->backlog->count * std::min(count, job->backlog->count);
  }
  if (bytes <= most_bytes) return;
  throw Error(
      Cause::too_large,
      Phrase("keys_of_large_fires",
             "these keys may name waiting fires of over {limit} bytes; send fewer in a call",
             most_bytes));
}

Time horizon_of(const State& state, const Lane& lane) {
  return is_timed(lane.kind) ? state.now.wall + read_ahead : Time::max();
}

void want_read(State& state, LiveLane& lane, LaneOrder order) {
  if (std::exchange(lane.reading[static_cast<std::size_t>(order)], true)) return;
  state.wanted_reads[lane.lane.group].emplace_back(lane.lane.id, order);
}

void add_lane_changes(Batch& batch, RunId run, const Filing& filing, bool enters) {
  if (filing.lane == 0) return;
  batch.lane_changes.push_back({filing.lane, LaneOrder::by_due_time, {filing.due, run}, enters});
  if (!filing.expires_at) return;
  batch.lane_changes.push_back(
      {filing.lane, LaneOrder::by_expiry, {*filing.expires_at, run}, enters});
}

/// Tells the store where the run now is in the backlog, if that has changed.
void file_run(State& state, LiveRun& live) {
  Run& run = live.run;
  LiveLane* lane = live.fire != nullptr ? live.fire->lane : nullptr;
  Filing filing;
  if (lane != nullptr && lane->resident) {
    explain_waiting(run, lane->lane, state.now.wall);
  } else if (lane != nullptr) {
    filing = {lane->lane.id, due_time_of(run), run.details->expires_at};
  }
  if (filing == live.waiting->filing) return;
  add_lane_changes(state.batch, run.id, live.waiting->filing, false);
  add_lane_changes(state.batch, run.id, filing, true);
  live.waiting.edit().filing = filing;
  run.lane = filing.lane;
  if (!filing.expires_at) return;
  std::optional<Time>& first = lane->lane.first_expiry;
  first = std::min(first.value_or(Time::max()), *filing.expires_at);
}

void evict(State& state, LiveLane& lane, LiveRun& live) {
  const Position position = position_of(live);
  lane.unloaded_from = lane.unloaded() == 0 ? position : std::min(lane.unloaded_from, position);
  --lane.loaded_count;
  live.LineLink::unlink();
  unlist_fire(state, *live.fire);
  live.evicted = true;
  watch_expiry(state, live);
  if (!live.dirty) state.runs.erase(RunId{live.run.id});
}

void trim_to_window(State& state, LiveLane& lane) {
  const Time horizon = horizon_of(state, lane.lane);
  while (!lane.loaded.empty()) {
    LiveRun& last = *lane.loaded.rbegin();
    const bool follows_gap = lane.unloaded() > 0 && position_of(last) >= lane.unloaded_from;
    if (!follows_gap && lane.loaded_count <= lane.window && last.rank.due <= horizon) return;
    evict(state, lane, last);
  }
}

/// Returns whether the lane goes on.
bool move_lane_to_batch(State& state, LiveLane& lane) {
  if (lane.lane.count == 0) {
    if (lane.stored) state.batch.deleted_lanes.push_back(lane.lane.id);
    state.lanes.erase(lane.lane.id);
    return false;
  }
  const bool changed = std::exchange(lane.dirty, false);
  if (lane.resident) return true;
  trim_to_window(state, lane);
  if (!changed) return true;
  lane.lane.head = head_of(lane);
  lane.stored = true;
  state.batch.lanes.push_back(lane.lane);
  return true;
}

/// Returns how many rows it asked for.
std::size_t add_read(State& state, LiveLane& lane, LaneOrder order, std::size_t most) {
  LaneRead read{.lane = lane.lane.id, .order = order};
  std::int64_t wanted = widest_window_of(lane.lane);
  if (order == LaneOrder::by_due_time) {
    read.from = lane.unloaded_from;
    read.until = horizon_of(state, lane.lane);
    wanted = std::min(lane.window - lane.loaded_count, lane.unloaded());
  } else {
    read.from = {*lane.lane.first_expiry};
    read.until = state.now.wall;
  }
  if (wanted <= 0 || lane.unloaded() == 0) {
    lane.reading[static_cast<std::size_t>(order)] = false;
    return 0;
  }
  read.limit =
      std::clamp<std::size_t>(most / rows_of_fire(lane.lane), 1, static_cast<std::size_t>(wanted));
  return std::min(most,
                  state.batch.questions.reads.emplace_back(read).limit * rows_of_fire(lane.lane));
}

/// Returns whether some group used up its share.
bool move_reads_to_batch(State& state) {
  bool limited = false;
  const std::size_t groups = state.wanted_reads.size();
  for (auto group = state.wanted_reads.begin(); group != state.wanted_reads.end();) {
    auto& wanted = group->second;
    std::size_t rows = std::max<std::size_t>(state.pace.rows() / groups, smallest_window);
    for (std::size_t reads = 0; !wanted.empty() && rows > 0 && reads <= reads_in_batch / groups;
         ++reads) {
      const auto [id, order] = wanted.front();
      wanted.pop_front();
      const auto lane = state.lanes.find(id);
      if (lane != state.lanes.end()) rows -= add_read(state, *lane->second, order, rows);
    }
    limited = limited || rows == 0;
    group = wanted.empty() ? state.wanted_reads.erase(group) : std::next(group);
  }
  return limited;
}

void load_waiting_run(State& state, LiveLane& lane, Run run) {
  LiveJob& job = *lane.job;
  const std::optional<Time> expiry = run.details->expires_at;
  LiveRun& live = state.runs[run.id];
  live.stored = true;
  live.waiting.edit().filing = {lane.lane.id, due_time_of(run), expiry};
  live.run = std::move(run);
  live.run.group = lane.lane.group;  // The job may have moved since.
  // It is counted again as it enters.
  const std::int64_t bytes = waiting_bytes(*live.run.details);
  count_waiting(state, job, -1, -bytes);
  --lane.lane.count;
  lane.lane.bytes -= bytes;
  Fire& fire = make_fire(job, live, kind_of(live.run));
  move_fire(state, fire, FirePhase::backlog);
  enter_lane(state, lane, fire);
  watch_expiry(state, live);

  if (may_have_run(lane.lane, live.run)) {
    lane.ran_dry = true;
    skip_run(state, live, Reason::restored);
  }
}

void end_read(State& state, LiveLane& lane, const Answers::ReadEnd& end) {
  lane.reading[static_cast<std::size_t>(end.order)] = false;
  if (end.order == LaneOrder::by_expiry) {
    // Those that the read gave expire now, unless the clock has just been put back.
    lane.lane.first_expiry = end.next ? std::optional(end.next->at) : std::nullopt;
    for (const LiveRun& live : lane.loaded) {
      const std::optional<Time> expiry = live.run.details->expires_at;
      if (expiry > state.now.wall)
        lane.lane.first_expiry = std::min(lane.lane.first_expiry.value_or(Time::max()), *expiry);
    }
  } else if (end.next) {
    lane.unloaded_from = *end.next;
  } else if (lane.unloaded() > 0) {
    // Rows are missing from the store. Waiting for them would stop the job for good.
    std::int64_t missing_bytes = lane.lane.bytes;
    for (const LiveRun& live : lane.loaded) missing_bytes -= waiting_bytes(*live.run.details);
    count_waiting(state, *lane.job, -lane.unloaded(), -missing_bytes);
    state.metrics.pending -= lane.unloaded();
    lane.lane.count = lane.loaded_count;
    lane.lane.bytes -= missing_bytes;
    lane.dirty = true;
  }
  if (std::exchange(lane.ran_dry, false))
    lane.window = std::min(4 * lane.window, widest_window_of(lane.lane));
  backlog_of(state, *lane.job);
  mark_for_admission(state, *lane.job);
}

bool is_all_in_memory(State& state, const Lookup& lookup) {
  const auto has_key = [&](const JobKey& key) {
    const LiveJob* job = state.find_job(key.job);
    if (job == nullptr || !job->backlog || job->backlog->by_key.contains(key.key)) return true;
    return std::ranges::all_of(job->backlog->lanes,
                               [](const auto& lane) { return lane->unloaded() == 0; });
  };
  const auto has_fire = [&](RunId id) {
    return state.lanes.empty() || find_fire(state, id) != nullptr;
  };
  return !lookup.idempotency_key && std::ranges::all_of(lookup.keys, has_key) &&
         std::ranges::all_of(lookup.fires, has_fire);
}

}  // namespace

std::optional<Time> plan_reads(State& state, LiveLane& lane) {
  std::optional<Time> again;
  const auto look_at = [&again](Time at) { again = std::min(again.value_or(at), at); };
  if (lane.window > smallest_window)
    look_at(lane.job->backlog->windows_checked_at + window_check_interval);
  if (lane.unloaded() == 0) return again;

  if (lane.unloaded_from.at > horizon_of(state, lane.lane)) {
    // Later than need be, so that one read brings a second's worth.
    look_at(lane.unloaded_from.at - read_ahead / 2);
  } else if (first_in(lane) == nullptr || lane.loaded_count <= lane.window / 2) {
    want_read(state, lane, LaneOrder::by_due_time);
  }
  if (const std::optional<Time> expiry = lane.lane.first_expiry) {
    *expiry <= state.now.wall ? want_read(state, lane, LaneOrder::by_expiry) : look_at(*expiry);
  }
  return again;
}

void narrow_windows(State& state, Backlog& backlog) {
  const Duration since = state.now.wall - backlog.windows_checked_at;
  if (since >= 0ms && since < window_check_interval) return;
  backlog.windows_checked_at = state.now.wall;
  for (const auto& lane : backlog.lanes) {
    lane->window = std::clamp(std::max(2 * std::exchange(lane->taken, 0), lane->window / 4),
                              smallest_window, lane->window);
    // Only a batch lets fires go, so one must come.
    if (!lane->resident && lane->loaded_count > lane->window) state.wants_batch = true;
  }
}

void move_backlogs_to_batch(State& state) {
  for (LiveRun* live : state.dirty_runs) {
    file_run(state, *live);
    watch_expiry(state, *live);
  }
  for (const JobId id : std::exchange(state.touched_backlogs, {})) {
    LiveJob* job = state.find_job(id);
    if (job == nullptr || !job->backlog) continue;
    Backlog& backlog = *job->backlog;
    backlog.touched = false;
    std::erase_if(backlog.lanes,
                  [&](const auto& lane) { return !move_lane_to_batch(state, *lane); });
    if (backlog.count == 0 && backlog.in_line.empty()) {
      drop_backlog(state, *job);
    } else {
      plan_backlog(state, *job);
    }
  }
  bool limited = renew_shares(state);
  limited |= move_reads_to_batch(state) || state.rows_granted >= state.pace.rows();
  state.pace.batch_taken(state.now.steady, !state.batch.only_asks, limited);
  state.idempotent_calls.clear();
  state.rows_granted = state.rows_looked_up = 0;
}

void take_answers(State& state, Answers answers) {
  state.pace.batch_committed(state.now.steady);
  for (Run& run : answers.runs) {
    // What is in memory is newer, and a lane that the core has forgotten is cancelled.
    const auto lane = state.lanes.find(run.lane);
    if (lane == state.lanes.end() || state.runs.contains(run.id)) continue;
    state.job_in_hand = run.job;
    load_waiting_run(state, *lane->second, std::move(run));
  }
  for (const Answers::ReadEnd& end : answers.read_ends) {
    if (const auto lane = state.lanes.find(end.lane); lane != state.lanes.end())
      end_read(state, *lane->second, end);
  }
  for (ItemAnswer& answer : answers.items) take_item_answer(state, std::move(answer));
  for (IdempotentCall& call : answers.idempotent_calls) {
    if (state.now.wall - call.at < idempotency_window)
      state.idempotent_calls.emplace(call.name, std::move(call));
  }
  expire_due_runs(state);
}

bool look_up(State& state, Lookup& lookup) {
  if (state.unmade_backfills.contains(lookup.backfill)) return false;
  const std::size_t rows = lookup.is_large() ? lookup.rows : 0;
  if (lookup.asked_in > state.committed_batch) return false;
  const bool answered = lookup.asked_in != 0 && lookup.asked_in == state.batch.number - 1;
  const bool must_wait = rows > 0 && state.rows_granted >= state.pace.rows();
  const bool may_ask = rows == 0 || state.rows_looked_up < state.pace.rows();
  if (!answered && must_wait && !may_ask) return false;
  if (answered || is_all_in_memory(state, lookup)) {
    if (!answered && must_wait) {
      state.wants_batch = true;  // The calls before it may have been refused.
      return false;
    }
    state.rows_granted += rows;
    return true;
  }
  if (!may_ask) return false;
  if (rows > 0) refuse_too_many_large_fires(state, lookup.keys);
  state.rows_looked_up += rows;
  lookup.asked_in = state.batch.number;
  Questions& questions = state.batch.questions;
  questions.fires.insert(questions.fires.end(), lookup.fires.begin(), lookup.fires.end());
  questions.keys.insert(questions.keys.end(), lookup.keys.begin(), lookup.keys.end());
  if (lookup.idempotency_key) questions.idempotency_keys.push_back(*lookup.idempotency_key);
  return false;
}

LiveLane& load_lane(State& state, Lane lane) {
  LiveJob& job = state.jobs.at(lane.job);
  count_waiting(state, job, lane.count, lane.bytes);
  state.metrics.pending += lane.count;
  mark_for_admission(state, job);
  LiveLane& loaded = add_lane(state, job, std::move(lane));
  loaded.stored = true;
  return loaded;
}

}  // namespace rota::core
