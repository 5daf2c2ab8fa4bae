#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "common/protocol.hpp"
#include "common/time.hpp"
#include "scheduler/core/batch.hpp"
#include "scheduler/core/requests.hpp"

namespace rota {

namespace core {
struct State;
}

struct Settings {
  /// Silence after which an executor leaves routing. Also how long known executors are awaited
  /// after a start.
  Duration offline_after = 4500ms;
  /// Silence after which its runs are lost.
  Duration lost_after = 30s;
  /// How long a run that may still be going counts for `overlap`.
  Duration lost_hold = 5min;
  /// The most runs that a group may have in memory, outside the backlog. It gets fewer while other
  /// groups have many. Past that, its scheduled fires are skipped and its requested ones wait.
  std::size_t max_open_runs = 500'000;
  /// How many rows of bulk work a batch carries. With zero it follows how long commits take.
  std::size_t rows_in_batch = 0;
  std::uint64_t seed = 0;
  /// Jobs that made earlier cores fail. Like damaged ones, they are broken: nothing of theirs
  /// starts until they are edited.
  std::vector<JobId> set_aside;
};

/// A core could not be made from a snapshot.
struct LoadFault : std::runtime_error {
  LoadFault(const char* cause, JobId in_hand) : std::runtime_error(cause), job(in_hand) {}
  /// See Scheduler::job_in_hand().
  JobId job;
};

struct ExecutorKey {
  std::string group;
  std::string id;

  auto operator<=>(const ExecutorKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A run that an executor is believed to have.
struct Assigned {
  RunId run = 0;
  JobId job = 0;
  std::int64_t sequence = 0;
  /// False while its start has not been taken by take_orders().
  bool sent = false;
};

/// How far a leader's commits had got.
struct Watermark {
  /// Tells one core from another, which an epoch does not after a rollback.
  std::int64_t leader = 0;
  JobId next_job = 0;
  RunId next_run = 0;
  std::int64_t next_sequence = 0;

  bool operator==(const Watermark&) const = default;
};

/// Running totals since the core started, and present levels, for /metrics and the overview.
struct Metrics {
  static constexpr std::array<std::int64_t, 12> lateness_bounds_ms{
      1, 2, 5, 10, 25, 50, 100, 250, 1000, 5000, 30000, 300000};

  OutcomeCounts finished;
  std::array<std::int64_t, names_of(Reason{}).size()> skipped{};
  /// From due time to hand-over. Not cumulative, and the last is for all that are later still.
  std::array<std::int64_t, lateness_bounds_ms.size() + 1> lateness{};
  Duration lateness_sum{};
  std::int64_t jobs = 0;
  std::int64_t pending = 0;
  std::int64_t running = 0;
  /// Requested fires that have not started, and how long the oldest that is due has waited.
  /// Paused jobs are left out of the age.
  std::int64_t backlog = 0;
  std::int64_t backlog_bytes = 0;
  Duration backlog_age{};
  /// Over all pools.
  std::int64_t pool_slots_used = 0;
  std::int64_t pool_waiters = 0;
  std::array<std::int64_t, names_of(ExecutorState{}).size()> executors{};
};

/// The deterministic core: time and events in, decisions out. It does no I/O and reads no clock.
///
/// One thread owns it. Decisions collect in a batch, and nothing that follows from them may leave
/// the process until that batch is committed. A member that throws Error has changed nothing.
/// After any other exception a change may be half made, and the core must be discarded.
/// Pointers and references that it returns last until the next call that is not const.
class Scheduler {
 public:
  Scheduler(Settings settings, Snapshot snapshot, Now now);
  ~Scheduler();

  // Time and commits

  /// Sets the time for the calls that follow.
  void set_time(Now now);
  Now now() const;
  /// Says that this process itself was stopped for so long, which is no executor's fault.
  void excuse_silence(Duration stopped);
  /// Acts on what is due, up to `max_fires` due times.
  void advance(std::size_t max_fires = 4096);
  /// When advance() next has work, which may be now.
  Tick next_wake() const;

  /// Before a clean stop: takes back the starts that have not gone out and makes no more, so that
  /// the next leader need not wonder whether they did.
  void wind_down();

  /// Roughly how many rows the next batch would have. Zero means that there is nothing to commit.
  std::size_t uncommitted() const;
  /// Hands over the decisions so far. The batch before it must have been committed.
  Batch take_batch();
  /// Says that the batch last taken is on disk, which releases its orders, and gives the
  /// answers to its questions. A large apply goes on only while the disk has room.
  void committed(Answers answers, bool has_room = true);

  // Groups

  const Group* find_group(std::string_view name) const;
  std::vector<Group> groups() const;
  std::size_t job_count(std::string_view group) const;
  /// Creates or replaces. An empty token keeps the stored one, and `created_at` is set here.
  const Group& put_group(Group group);
  /// Begins maintenance or changes its end, which may be Time::max(). With no time, ends it.
  const Group& set_maintenance(std::string_view name, std::optional<Time> until);
  /// Refused while it has jobs.
  void delete_group(std::string_view name);

  // Jobs. What changes jobs or pools, or deletes a group, needs look_up() with `edits`.

  const Job* find_job(JobId id) const;
  const Job* find_job(std::string_view group, std::string_view name) const;
  /// Like find_job, but throws if there is none.
  const Job& job(JobId id) const;
  const JobStatus& job_status(JobId id) const;
  /// In order of id.
  std::vector<Job> jobs_in(std::string_view group) const;

  const Job& create_job(JobDraft draft, const std::string& actor);
  /// With `if_revision`, it is refused as stale unless that is the present revision.
  const Job& replace_job(JobId id, JobDraft draft, std::optional<std::int32_t> if_revision,
                         const std::string& actor);
  const Job& set_paused(JobId id, bool paused, const std::string& actor);
  /// Cancels its runs. Refused while other jobs wait for it.
  void delete_job(JobId id);
  /// All or nothing. Needs look_up() with the proposal, which refuses what is wrong with it. The
  /// changes of a large one are made over the next batches.
  void apply(Proposal& proposal);

  // Runs

  /// Whether a call may be decided now, with all that it needs from the backlog in memory. If not,
  /// a batch asks for that: call again, with the same object, right after each committed(). The
  /// members that say so need a `true` with no take_batch() since.
  bool look_up(Lookup& lookup);

  /// All or nothing. Needs look_up(call.lookup()).
  Triggered trigger(TriggerCall call);
  /// Returns for each key the run that it cancelled, or zero if none was waiting. Needs look_up().
  std::vector<RunId> cancel_waiting(const std::vector<JobKey>& keys, const std::string& actor);
  /// A new fire with the due time and the overrides of a finished run. A step runs again in its own
  /// flow, and then so does all that is downstream of it. If that flow must wait for its turn, the
  /// rerun is refused, or with `may_wait` has no run yet.
  std::optional<Run> rerun(const Rerun& rerun, const std::string& actor, bool may_wait = false);
  /// An open run that is in memory. Any other is only in the store.
  const Run* find_run(RunId id) const;
  /// A run that is in memory, as all are that this turn has changed, as the store will show it.
  std::optional<Run> show_run(RunId id) const;
  /// Cancels every unfinished run of a fire. Refused if there is none. Needs look_up().
  void cancel(RunId fire, const std::string& actor);
  /// The same for this run's fire. If the run is lost and may still be going, it is stopped too.
  void cancel(const Run& run, const std::string& actor);
  /// Stops a run that may still be going from counting for `overlap`.
  Run release(RunId id);
  /// Makes every later run id higher than `floor`.
  void raise_run_ids(RunId floor);

  // Backlogs

  BacklogStatus backlog(JobId id) const;
  /// Of the jobs that have one, in order of id.
  std::vector<BacklogStatus> backlogs() const;
  /// How many fires and bytes count toward the group's `max_waiting` and `max_waiting_bytes`.
  std::pair<std::int64_t, std::int64_t> waiting_in(std::string_view group) const;
  /// Cancels the job's requested fires that have not started, and returns how many. The time that
  /// it takes does not depend on that.
  std::int64_t cancel_backlog(JobId id, const std::string& actor);

  // Backfills
  DueTimeRule due_time_rule(JobId id) const;
  /// It has its job, range, concurrency and actor, and its past_due_times() in `unmade`. The fires
  /// of a long one are made over the next batches, which a Lookup can wait for.
  BackfillId backfill(Backfill backfill);
  /// The graphs of its unfinished flows.
  std::set<std::shared_ptr<const FlowShape>> shapes_in_backfill(BackfillId id) const;
  /// Refused if none of its dates is unfinished. Needs look_up() with the backfill.
  void cancel_backfill(const Backfill& backfill, const std::string& actor);
  /// Runs one date again, as far as it did not succeed, under the backfill's concurrency.
  void repair(const Backfill& backfill, const BackfillRepair& date, const std::string& actor);

  // Calendars. What changes them needs look_up() with `edits`.
  const Calendar* find_calendar(std::string_view name) const;
  CalendarStatus calendar_status(std::string_view name) const;
  /// In order.
  std::vector<std::string> calendar_names() const;
  /// Those that jobs use, and whose dates are running out.
  std::vector<std::string> calendars_running_out() const;
  /// Creates or replaces, and reschedules the jobs that use it.
  void put_calendar(Calendar calendar);
  /// Refused while a job uses it.
  void delete_calendar(std::string_view name);

  // Pools

  const Pool* find_pool(std::string_view name) const;
  /// In order of name.
  std::vector<PoolStatus> pools() const;
  PoolStatus pool_status(std::string_view name) const;
  /// Only those of the groups that `wanted` takes.
  PoolUsers pool_users(std::string_view name, std::size_t most,
                       const PoolUsers::InGroup& wanted) const;
  /// Creates or replaces. Refused if it names an unknown group, or shuts out a job that uses it.
  const Pool& put_pool(Pool pool);
  /// Refused while a job uses it.
  void delete_pool(std::string_view name);

  // Flows

  /// A running flow. Any other is only in the store.
  const FlowGraph* find_flow(RunId id) const;
  /// No more steps fire. Those of a large flow end over the next batches.
  void cancel_flow(RunId id, const std::string& actor);
  /// Runs the steps that failed or were cancelled again, and then those that they held up.
  /// `stored` is used unless the flow is still running. `root` is the flow's first run, if the
  /// store still has it, and gives a rerun of the root its overrides.
  void rerun_flow(const FlowGraph& stored, const std::string& actor, const Run* root = nullptr);

  // Executors. The caller has checked the token with Group::accepts().

  /// Joins the executor or keeps it in routing. Refused as a conflict if another live executor has
  /// its id. For `xxl-job`, only `group`, `id`, `presence` and `profile` are read.
  void heartbeat(const Heartbeat& heartbeat, Protocol protocol, std::string_view address);
  /// Takes it out of routing at once. Its runs are lost if it stays silent.
  void disconnect(const ExecutorKey& key, const Phrase& cause);
  /// Ignores whatever concerns a run that is not this executor's.
  void report(Report report);
  /// The same for as many of its items, from `done` on, as the group has room for in this batch.
  /// Returns whether that was all. If not, call it again after a commit.
  bool report_part(Report& report, std::size_t& done);
  /// The executors of this protocol that have got new committed orders since the last call.
  std::vector<ExecutorKey> take_ready(Protocol protocol);
  /// The committed orders for an executor. Call it only when they can be written at once: from here
  /// on, the starts count as possibly delivered. Those that a `rota` executor's next heartbeat does
  /// not acknowledge are offered again. Only the last start may have stored_inputs().
  Orders take_orders(const ExecutorKey& key, std::size_t max_starts);
  /// The inputs that the run's start lacks, since only the store has them.
  StoredInputs stored_inputs(RunId id) const;
  std::vector<Assigned> assigned_to(const ExecutorKey& key) const;

  const Executor* find_executor(const ExecutorKey& key) const;
  /// In order of group and id. An empty name means every group.
  std::vector<ExecutorStatus> executors(std::string_view group) const;
  void set_drained(const ExecutorKey& key, bool drained);
  /// Forgets an offline executor.
  void delete_executor(const ExecutorKey& key);

  // Restores

  const Watermark& watermark() const;
  /// Whether the watermark, if it is genuine, shows that the database has been put back.
  bool is_behind(const Watermark& watermark) const;
  /// Treats the database that was loaded as a restored backup.
  void note_rollback();
  /// Whether that has been done for the group, also on the word of one of its executors.
  bool is_restored(std::string_view group) const;

  /// After an exception: the job whose work the core was doing, or zero.
  JobId job_in_hand() const;
  /// Throws std::logic_error if a run or a fire is in no legal phase. It looks at all of them.
  void check_phases() const;

  Metrics metrics() const;
  const std::string& installation() const;
  std::int64_t epoch() const;
  /// What executors are told. A restore puts it ahead of the store's.
  std::int64_t announced_epoch() const;

 private:
  std::unique_ptr<core::State> state_;
};

}  // namespace rota
