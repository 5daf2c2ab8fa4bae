#pragma once

// Requested fires that cannot start yet wait in the store. These are the forms in which the core
// puts them there, and asks for them back.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/fan_out.hpp"
#include "scheduler/core/run.hpp"

namespace rota {

/// The numbers are stored.
enum class LaneKind : std::uint8_t { immediate, delayed, replays, retries, delayed_replays };

/// Whether its fires wait for a time that someone asked for.
constexpr bool is_delayed(LaneKind kind) {
  return kind == LaneKind::delayed || kind == LaneKind::delayed_replays;
}

/// Whether its fires wait for a time. The others are due whatever the clock does.
constexpr bool is_timed(LaneKind kind) { return is_delayed(kind) || kind == LaneKind::retries; }

/// A place in a lane.
struct Position {
  Time at;
  RunId run = 0;

  auto operator<=>(const Position&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Waiting fires of one job that differ only in their positions, so that the first of them stands
/// for all. A start loads the lanes, and none of their fires.
struct Lane {
  LaneId id = 0;
  JobId job = 0;
  std::string group;
  LaneKind kind = LaneKind::immediate;
  /// Absent for fires that take their job's.
  std::optional<std::int32_t> priority;
  /// They were asked for during the job's present pause.
  bool despite_pause = false;
  /// What those that are due wait for.
  Reason reason = Reason::overlap;
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  /// None of its fires is before `head`, or expires before `first_expiry`.
  Position head;
  std::optional<Time> first_expiry;
  /// The database was restored, so the fires below this run that were due by then may have run.
  std::optional<Position> restored;
  BackfillRef backfill;
};

/// All that is left in the lane is cancelled, which the store carries out a step at a time.
struct LaneCancellation {
  LaneId lane = 0;
  Time at;
  /// Empty if the job was deleted.
  std::string actor;

  Phrase message() const;
};

/// The two orders in which a lane can be read.
enum class LaneOrder : std::uint8_t { by_due_time, by_expiry };

/// A run enters or leaves one order of a lane.
struct LaneChange {
  LaneId lane = 0;
  LaneOrder order = LaneOrder::by_due_time;
  Position position;
  bool enters = true;
};

/// Asks for a lane's runs from `from` on, up to the time `until`.
struct LaneRead {
  LaneId lane = 0;
  LaneOrder order = LaneOrder::by_due_time;
  Position from;
  Time until;
  std::size_t limit = 0;
};

/// A trigger's `key` or `Idempotency-Key`, within its job.
struct JobKey {
  JobId job = 0;
  std::string key;

  auto operator<=>(const JobKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct AcceptedFire {
  RunId id = 0;
  /// It was waiting with the same key, and has taken the new time and parameters.
  bool replaced = false;
};

/// What a call with an `Idempotency-Key` gave, which is honoured for a day.
struct IdempotentCall {
  /// Rises from one to the next.
  std::int64_t id = 0;
  /// A batch has the job zero, and its caller's name in front of the key.
  JobKey name;
  Time at;
  /// Of a batch's content.
  std::int64_t fingerprint = 0;
  std::vector<AcceptedFire> fires;
};
inline constexpr Duration idempotency_window = 24h;

/// What a batch asks of the store, to be answered as of the moment after it is written.
struct Questions {
  std::vector<LaneRead> reads;
  /// The waiting run of each of these fires, or with each of these keys, if there is one.
  std::vector<RunId> fires;
  std::vector<JobKey> keys;
  std::vector<JobKey> idempotency_keys;
  std::vector<ItemRead> items;

  std::size_t size() const {
    return reads.size() + fires.size() + keys.size() + idempotency_keys.size() + items.size();
  }
};

struct Answers {
  /// Where a read stopped: at the first position that it did not give, if there is one.
  struct ReadEnd {
    LaneId lane = 0;
    LaneOrder order = LaneOrder::by_due_time;
    std::optional<Position> next;
  };

  /// Runs that are in a lane. One may appear twice.
  std::vector<Run> runs;
  std::vector<ReadEnd> read_ends;
  std::vector<IdempotentCall> idempotent_calls;
  std::vector<ItemAnswer> items;
};

struct Proposal;

/// What a call must have in memory before it is decided. See Scheduler::look_up().
struct Lookup {
  std::vector<RunId> fires;
  std::vector<JobKey> keys;
  std::optional<JobKey> idempotency_key;
  /// Roughly how many rows the call will write. Each batch takes only so many of large calls.
  std::size_t rows = 0;
  /// It changes jobs, groups or pools, and so waits while a large apply does.
  bool edits = false;
  /// It waits for this apply to be ready, or, once that is accepted, for its last change.
  std::shared_ptr<Proposal> proposal;
  /// It waits until all the fires of this backfill have been made.
  BackfillId backfill = 0;
  /// The core's own note of the batch that asks.
  std::int64_t asked_in = 0;

  bool is_large() const { return rows > 10; }
};

/// A job's requested fires that have not started.
struct BacklogStatus {
  JobId job = 0;
  std::int64_t waiting = 0;
  std::int64_t bytes = 0;
  /// Since when the one that has been due for longest has waited.
  std::optional<Time> oldest;
  /// If none is due: when the first will be, or a time before that if it has been cancelled.
  std::optional<Time> next_due;
  /// Fires started in a second, over about the last ten.
  double rate = 0;
  /// What those that are due wait for, or else `delayed`.
  Reason reason = Reason::none;
};

/// When a requested run may start.
inline Time due_time_of(const Run& run) {
  return run.details->not_before.value_or(run.scheduled_at);
}

/// The row of a run in a lane does not say why it waits, since that changes for the whole lane.
/// This fills in its reason and its message.
void explain_waiting(Run& run, const Lane& lane, Time now);
/// Makes it what the store will make of it.
void apply_cancellation(Run& run, const LaneCancellation& cancellation);

}  // namespace rota
