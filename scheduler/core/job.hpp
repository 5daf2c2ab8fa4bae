#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/limits.hpp"
#include "common/task.hpp"
#include "common/text.hpp"
#include "common/time.hpp"
#include "scheduler/core/alert.hpp"
#include "scheduler/core/run.hpp"
#include "scheduler/core/schedule.hpp"
#include "scheduler/core/sparse.hpp"

namespace rota {

enum class Overlap : std::uint8_t { queue, skip, replace, allow };
constexpr auto names_of(Overlap) {
  return std::to_array<std::string_view>({"queue", "skip", "replace", "allow"});
}

enum class OverlapScope : std::uint8_t { group, executor };
constexpr auto names_of(OverlapScope) {
  return std::to_array<std::string_view>({"group", "executor"});
}

enum class Misfire : std::uint8_t { run_once, skip, run_all };
constexpr auto names_of(Misfire) {
  return std::to_array<std::string_view>({"run_once", "skip", "run_all"});
}

/// How an upstream job must end. `always` also holds when it was skipped or cancelled.
enum class Condition : std::uint8_t { success, failure, always };
constexpr auto names_of(Condition) {
  return std::to_array<std::string_view>({"success", "failure", "always"});
}

/// Which of its upstream jobs a job waits for: all that are in the flow, any of those, or all in
/// whichever flow. The numbers are stored.
enum class Join : std::uint8_t { flow, any, all };
constexpr auto names_of(Join) { return std::to_array<std::string_view>({"flow", "any", "all"}); }

/// One entry of `after`. A draft gives `name` (and `group`, if another) or else `job`. The core
/// fills in all three and keeps them current.
struct Upstream {
  JobId job = 0;
  std::string group;
  std::string name;
  Condition on = Condition::success;
  /// The job's `for_each` names this entry.
  bool lists_items = false;

  bool operator==(const Upstream&) const = default;
};

struct Retry {
  std::int32_t max = 0;
  bool on_lost = false;
  Duration backoff = 10s;

  bool operator==(const Retry&) const = default;
};

/// Write-only values. In a draft, an empty value keeps the stored one of that name.
struct Secrets {
  TextMap env;
  TextMap headers;

  bool operator==(const Secrets&) const = default;
};

/// Why a stored job cannot be used as it is. Its spec then has what could be saved of it.
struct Damage {
  Phrase cause;
  /// As it is stored, and stays until the job is edited.
  std::string definition;
  /// As JSON, if that is what cannot be read. It is shown, so that an edit does not drop it unseen.
  std::string schedule;
};

/// The fields that most jobs leave out.
struct JobOptions {
  std::string description;
  std::string owner;
  TextMap labels;
  TextMap env;
  Secrets secrets;
  TextMap executor_labels;
  std::optional<std::string> hash_key;
  std::string workdir;
  std::string user;
  Limits limits;
  std::string log_encoding;
  std::vector<Upstream> after;
  Join join = Join::flow;
  /// Whether an entry of `after` lists items.
  bool has_for_each = false;
  std::optional<std::int32_t> shards;
  std::optional<std::int32_t> max_parallel;
  std::optional<std::int32_t> flow_concurrency;
  std::optional<Duration> flow_timeout;
  std::vector<std::string> pools;
  std::optional<Duration> expires_after;
  AlertRules alerts;
  /// Only the store sets it, so any edit clears it.
  std::shared_ptr<const Damage> damage;

  bool fans_out() const { return has_for_each || shards; }
  bool operator==(const JobOptions&) const = default;
};

/// A job as its author defines it.
struct JobSpec {
  std::string name;
  std::string group;
  Schedule schedule;
  Task task;
  std::string params;
  Route route = Route::consistent_hash;
  Overlap overlap = Overlap::queue;
  OverlapScope overlap_scope = OverlapScope::group;
  Misfire misfire = Misfire::run_once;
  std::int32_t max_queued = 100;
  Duration misfire_grace = 10s;
  /// Zero means none.
  Duration timeout{};
  Retry retry;
  bool paused = false;
  std::int16_t priority = 0;
  std::int32_t concurrency = 1;
  Sparse<JobOptions> options;

  bool operator==(const JobSpec&) const = default;
};

/// What the parts that can be large add up to, in bytes.
std::size_t size_of(const JobSpec& spec);
/// Roughly what storing a revision costs, in rows.
std::size_t rows_to_store(const JobSpec& spec);

/// A job as a request states it, before stored values fill in what it leaves out.
struct JobDraft {
  JobSpec spec;
  bool paused_given = false;
  bool secrets_given = false;
  /// For imports: the id that the job must have, if it is new.
  std::optional<JobId> id;
};

inline Phrase job_name_not_found(std::string_view group, std::string_view name) {
  return {"job_name_not_found", "group {group} has no job \"{name}\"", group, name};
}

/// One revision of a job.
struct Job {
  JobId id = 0;
  std::int32_t revision = 0;
  Time created_at;
  Time updated_at;
  std::shared_ptr<const JobSpec> spec;
};

struct Failure {
  Time scheduled_at;
  RunId run = 0;

  bool operator==(const Failure&) const = default;
};

/// For `join: all`: an upstream job has ended as asked in the flow of a backfill.
struct BackfilledArrival {
  /// The flow's due time, and its date in its schedule's zone.
  Time scheduled_at;
  Date date;
  JobId job = 0;

  bool operator==(const BackfilledArrival&) const = default;
};

/// What only some jobs must remember.
struct JobMarks {
  /// Those that no success has made good, oldest first.
  std::vector<Failure> failures;
  /// While it is paused: the due time that was next. It keeps an `every`'s phase and an `at`'s
  /// time.
  std::optional<Time> held_due;
  std::optional<Time> resumed_at;
  /// For `join: all`: the upstream jobs that have ended as asked since it last started, in order.
  std::vector<JobId> arrived;
  /// Backfills pair up by date, apart from those. Oldest first.
  std::vector<BackfilledArrival> backfilled;
  /// For `late_after`: the due times that have neither succeeded nor been told of, oldest first.
  std::vector<Time> awaited;
  /// The last due time that was told of as late, until a success makes it good.
  std::optional<Time> late_due;

  bool operator==(const JobMarks&) const = default;
};

/// What changes as a job runs. It is stored apart from the job, in a narrow row.
struct JobStatus {
  JobId job = 0;
  std::optional<Time> next_due;
  /// The head of the job's chain of runs, and its length.
  RunId last_run = 0;
  std::int64_t run_count = 0;
  OutcomeCounts counts;
  /// The outcomes of the last 15 fires, as RunStates in four bits each, the newest lowest.
  /// Zero bits mean that there was no such fire.
  std::int64_t recent = 0;
  std::optional<Time> last_success_at;
  Sparse<Trouble> trouble;
  Sparse<JobMarks> marks;
};

}  // namespace rota
