#pragma once

// Reads of the core's tables, on a connection from Store::read(). A cursor that was not handed out
// by the same function is refused with an Error for the field `cursor`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/core/batch.hpp"
#include "scheduler/store/connection.hpp"

namespace rota::store {

/// A page ends early, with a cursor, at the item that takes it to this size.
inline constexpr std::size_t full_page_bytes = 4 << 20;

struct Paging {
  std::size_t limit = 100;
  /// Empty for the first page.
  std::string cursor;
};

template <class Item>
struct Page {
  std::vector<Item> items;
  /// Empty on the last page.
  std::string next_cursor;
};

/// The groups to look in. Absent means all of them, and empty means none.
using Groups = std::optional<std::vector<std::string>>;

// Jobs

enum class JobOrder : std::uint8_t { id, name, next_fire, last_run };
constexpr auto names_of(JobOrder) {
  return std::to_array<std::string_view>({"id", "name", "next_fire", "last_run"});
}

struct JobFilter {
  Groups groups;
  /// The exact name.
  std::optional<std::string> name;
  /// Part of the name, description, owner, a label, or the start of the command, handler or URL.
  /// The case of ASCII letters is ignored.
  std::string text;
  std::optional<bool> paused;
  /// All of them must be present. An empty value matches any.
  TextMap labels;
  std::optional<Route> route;
  /// Any of these as the outcome of the last fire. `pending` stands for no fire yet.
  std::vector<RunState> last_outcomes;
  /// Jobs without a next fire come last in ascending order.
  JobOrder order = JobOrder::id;
  bool descending = false;
  std::optional<bool> broken;
  /// It has a failure that no success has made good.
  std::optional<bool> failing;
};

/// The spec holds the secrets' values.
struct ListedJob {
  Job job;
  JobStatus status;
};

struct JobCounts {
  std::int64_t total = 0;
  std::int64_t paused = 0;
  std::int64_t broken = 0;
  std::int64_t failing = 0;
  /// Of those that are not paused.
  std::int64_t never_run = 0;
};

struct Revision {
  std::int32_t revision = 0;
  Time at;
  std::string actor;
  /// A JSON object in JobForm::brief, which read_job() reads.
  std::string definition;
};

std::optional<ListedJob> find_job(Connection& db, JobId id);
Page<ListedJob> list_jobs(Connection& db, const JobFilter& filter, const Paging& paging);
JobCounts count_jobs(Connection& db, const JobFilter& filter);
/// Whether a job has, or once had, this id.
bool job_id_used(Connection& db, JobId id);

/// Newest first. They are deleted with their job, and retention may take all but the latest.
Page<Revision> list_revisions(Connection& db, JobId job, const Paging& paging);
std::optional<Revision> find_revision(Connection& db, JobId job, std::int32_t revision);

// Runs

struct RunFilter {
  Groups groups;
  std::optional<JobId> job;
  /// Any of these. Empty means every state.
  std::vector<RunState> states;
  std::optional<std::string> executor;
  std::optional<RunId> fire;
  std::optional<RunId> flow;
  /// `from` <= `scheduled_at` < `to`.
  std::optional<Time> from;
  std::optional<Time> to;
  /// The first runs of the fires that were triggered with this key. It needs `job`.
  std::optional<std::string> key;
};

struct ListedRun {
  Run run;
  /// Its last name, if the job has been deleted.
  std::string job_name;
};

/// Both leave a run's inputs to a FlowReader, but a page is as short as if it had them.
std::optional<ListedRun> find_run(Connection& db, RunId id);
/// Those that the store still has, oldest first.
std::vector<ListedRun> find_runs(Connection& db, const std::vector<RunId>& ids);
/// Newest first. A combination of filters that matches little in a very long history is searched
/// a stretch at a time, so a page may be short or empty and still have a cursor.
Page<ListedRun> list_runs(Connection& db, const RunFilter& filter, const Paging& paging);

struct UnfinishedCounts {
  std::int64_t pending = 0;
  std::int64_t running = 0;
};
UnfinishedCounts count_unfinished_runs(Connection& db, const Groups& groups);

/// At most `max_bytes` of a run's log, from `offset`. Where that part is not stored, it starts at
/// the next part that is, and the chunk's `offset` says so. The text is empty at the end of the
/// log, and once retention has taken it.
LogChunk read_log(Connection& db, RunId run, std::int64_t offset, std::size_t max_bytes);

// Flows, executors and charts

struct FlowFilter {
  /// These two concern the job that started the flow.
  Groups groups;
  std::optional<JobId> job;
  std::optional<RunState> state;
  std::optional<BackfillId> backfill;
};

/// Newest first, without their `params`.
Page<Flow> list_flows(Connection& db, const FlowFilter& filter, const Paging& paging);

/// Newest first.
Page<MembershipChange> list_membership_changes(Connection& db, const Groups& groups,
                                               const Paging& paging);

/// One Tally for each `step` that overlaps [from, to), empty ones included. `minute` is the step's
/// start, a multiple of `step`, and `group` is empty. Refuses a step that is not a whole number of
/// minutes, and more than 10,000 steps. Steps of whole hours reach back 400 days, and others 31.
std::vector<Tally> chart(Connection& db, const Groups& groups, Time from, Time to, Duration step);

/// What retention counts against its two budgets.
struct Usage {
  std::int64_t history_bytes = 0;
  std::int64_t log_bytes = 0;
};
Usage usage(Connection& db);
/// How many more bytes SQLite can take without its reserve. PostgreSQL does not say.
std::optional<std::int64_t> room_left(Connection& db);

/// Known to the schedulers of one installation, and to nobody else.
std::string peer_secret(Connection& db);

}  // namespace rota::store
