#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>

#include "common/limits.hpp"
#include "common/phrase.hpp"
#include "common/task.hpp"
#include "common/text.hpp"
#include "common/time.hpp"
#include "scheduler/core/sparse.hpp"

namespace rota {

// The numbers of the enums in this file are stored: add new ones at the end.

enum class RunState : std::uint8_t {
  pending,
  running,
  succeeded,
  failed,
  timed_out,
  cancelled,
  lost,
  skipped,
};
constexpr auto names_of(RunState) {
  return std::to_array<std::string_view>(
      {"pending", "running", "succeeded", "failed", "timed_out", "cancelled", "lost", "skipped"});
}

constexpr bool is_finished(RunState state) { return state > RunState::running; }
constexpr bool is_failure(RunState state) {
  return state == RunState::failed || state == RunState::timed_out || state == RunState::lost;
}

/// Whether a later attempt, rather than an earlier one, decides how its shard ended.
constexpr bool supersedes(RunState later, RunState earlier) {
  return earlier != RunState::succeeded && later != RunState::skipped;
}
/// A fire ends as the most severe of its shards.
constexpr int severity(RunState outcome) {
  constexpr std::array from_best{RunState::succeeded, RunState::skipped, RunState::lost,
                                 RunState::timed_out, RunState::failed,  RunState::cancelled};
  return static_cast<int>(std::ranges::find(from_best, outcome) - from_best.begin());
}

/// What caused a fire.
enum class Trigger : std::uint8_t { schedule, manual, flow, backfill, rerun };
constexpr auto names_of(Trigger) {
  return std::to_array<std::string_view>({"schedule", "manual", "flow", "backfill", "rerun"});
}

/// What becomes of a fire that cannot start. A flow's steps are of the kind of its first fire.
enum class FireKind : std::uint8_t {
  /// A newer one can stand in for it.
  scheduled,
  /// It waits in the backlog, unless `overlap` skips or replaces it.
  triggered,
  /// A backfill or a rerun, which waits in the backlog whatever `overlap` says.
  replayed,
};

using LaneId = std::int64_t;
inline constexpr std::int32_t highest_priority = 100;

/// Why a run waits or was skipped.
enum class Reason : std::uint8_t {
  none,
  overlap,
  no_slot,
  no_executor,
  backoff,
  misfire,
  folded,
  queue_full,
  overload,
  paused,
  job_changed,
  upstream,
  restored,
  delayed,
  pool,
  expired,
  flows,
  broken,
  maintenance,
  backfill,
  items,
};
constexpr auto names_of(Reason) {
  return std::to_array<std::string_view>(
      {"none",       "overlap",  "no_slot", "no_executor", "backoff",     "misfire",  "folded",
       "queue_full", "overload", "paused",  "job_changed", "upstream",    "restored", "delayed",
       "pool",       "expired",  "flows",   "broken",      "maintenance", "backfill", "items"});
}

/// Why a run went to its executor: the route's own choice, or the next one after a failure to
/// hand it over.
enum class Choice : std::uint8_t { first, next, requested };

enum class Route : std::uint8_t {
  consistent_hash,
  round_robin,
  random,
  first,
  last,
  least_frequently_used,
  least_recently_used,
  least_loaded,
  failover,
  busyover,
  broadcast,
};
constexpr auto names_of(Route) {
  return std::to_array<std::string_view>({"consistent_hash", "round_robin", "random", "first",
                                          "last", "least_frequently_used", "least_recently_used",
                                          "least_loaded", "failover", "busyover", "broadcast"});
}

/// The outputs of a run's upstream jobs. They stay in their flow, and the run refers to them.
struct Inputs {
  /// In order of name.
  using Values = std::vector<std::pair<std::string, std::shared_ptr<const std::string>>>;

  /// The step whose inputs they are, and their size. With no flow, `values` is stored in the run.
  RunId flow = 0;
  std::int32_t step = 0;
  std::int64_t bytes = 0;
  /// Null unless they are in the run, or have been read to be shown.
  std::shared_ptr<const Values> values;

  static Inputs of(const TextMap& texts);
  TextMap texts() const;
  bool operator==(const Inputs& other) const;
};

using BackfillId = std::int64_t;

/// What a fire, its lane and its flow know of their backfill.
struct BackfillRef {
  /// Zero for none.
  BackfillId id = 0;
  /// How many of its dates go at once. Zero leaves that to the jobs.
  std::int32_t concurrency = 0;

  bool operator==(const BackfillRef&) const = default;
};

/// The parts of a run that the usual one does not have. Stored as one JSON value.
struct RunDetails {
  /// A trigger's overrides.
  std::optional<std::string> params;
  std::optional<std::string> hash_key;
  /// A trigger's restriction to these executors, in order of id.
  std::vector<std::string> executors;
  std::optional<std::int32_t> priority;
  /// A trigger's `key`. It names the fire only until that starts.
  std::string key;
  std::optional<Time> expires_at;
  /// The pools in which it has a slot.
  std::vector<std::string> pools;
  /// Who triggered it.
  std::string actor;
  BackfillRef backfill;
  /// Of a `for_each`.
  std::optional<std::string> item;
  Inputs inputs;
  std::string output;
  /// In place of `output`, if that is large: its size, and how much of it the store has so far.
  std::int64_t output_size = 0;
  std::int64_t output_received = 0;
  std::optional<int> progress;
  std::optional<Usage> usage;
  /// Set when the run's `message` is Rota's own. See Phrase.
  std::string message_code;
  TextMap message_arguments;
  /// When it may start, if that is not `scheduled_at`: for a retry, a backfill or a rerun.
  std::optional<Time> not_before;
  /// For a skipped stretch: how many due times it stands for, and the last of them.
  std::int64_t count = 1;
  std::optional<Time> last_scheduled_at;
  /// Finished here, but perhaps still going on its executor, so it counts for `overlap`.
  bool held = false;
  /// The stored details could not be read, so what it was asked to do is unknown.
  bool unreadable = false;

  bool operator==(const RunDetails&) const = default;
};

/// One attempt of one shard of a fire, or the record of skipped due times.
struct Run {
  RunId id = 0;
  JobId job = 0;
  /// The id of the fire's first run.
  RunId fire = 0;
  /// The id of the flow that it is a step of, or zero.
  RunId flow = 0;
  /// The job's run before this one, or zero. The chain stands in for an index by job.
  RunId previous = 0;
  /// Its position among the job's runs, from 1.
  std::int64_t number = 0;
  /// The sequence of its start, or zero while it has none.
  std::int64_t sequence = 0;
  /// The lane of the backlog in which it waits, or zero.
  LaneId lane = 0;
  std::int64_t log_size = 0;
  std::int32_t revision = 0;
  std::int32_t attempt = 1;
  std::int32_t shard_index = 0;
  std::int32_t shard_total = 1;
  std::optional<int> exit_code;
  RunState state = RunState::pending;
  Trigger trigger = Trigger::schedule;
  Reason reason = Reason::none;
  Route route = Route::consistent_hash;
  Choice choice = Choice::first;
  /// The core still has business with it, so it is never pruned, and is loaded at start unless it
  /// is in a lane. Every unfinished run is open.
  bool open = true;
  Time scheduled_at;
  /// For a requested run that waits or has waited: when it was made.
  std::optional<Time> accepted_at;
  std::optional<Time> started_at;
  std::optional<Time> finished_at;
  std::string group;
  std::string executor;
  std::string message;
  Sparse<RunDetails> details;
};

/// So much text takes about as long to store as a row.
inline constexpr std::size_t bytes_like_a_row = 1024;
/// Roughly what storing it costs, in rows.
std::size_t rows_to_store(const Run& run);

/// Stands for whoever cancelled a flow that ran out of time.
inline constexpr std::string_view flow_timeout_actor = "flow_timeout";
Phrase cancelled_by(std::string_view actor);
Phrase waits_for_earlier_run();
Phrase waits_for_earlier_flows();
Phrase waits_for_maintenance();
Phrase waits_for_resumption();
Phrase message_of(const Run& run);
void set_message(Run& run, Phrase message);

/// How many runs ended in each finished state.
class OutcomeCounts {
 public:
  std::int64_t& operator[](RunState state) { return counts_[index(state)]; }
  std::int64_t operator[](RunState state) const { return counts_[index(state)]; }
  std::int64_t sum() const {
    return std::accumulate(counts_.begin(), counts_.end(), std::int64_t{});
  }
  bool operator==(const OutcomeCounts&) const = default;

 private:
  static constexpr std::size_t index(RunState state) {
    return static_cast<std::size_t>(state) - static_cast<std::size_t>(RunState::succeeded);
  }
  std::array<std::int64_t, 6> counts_{};
};

inline constexpr std::array finished_states{RunState::succeeded, RunState::failed,
                                            RunState::timed_out, RunState::cancelled,
                                            RunState::lost,      RunState::skipped};

}  // namespace rota
