#pragma once

// What the core keeps in memory. The modules in this folder are functions over one State, each
// with one duty, and core/scheduler.cpp is their public face.
//
// No module calls back into a list that its caller may be walking. What a change makes possible
// (a freed slot, a finished upstream job) is noted in State::agenda, and settle() does it.

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "common/names.hpp"
#include "scheduler/core/item_list.hpp"
#include "scheduler/core/live/live_run.hpp"
#include "scheduler/core/live/pace.hpp"
#include "scheduler/core/scheduler.hpp"

namespace rota::core {

/// The executors in routing that can run some kind of job, in order of id.
using Candidates = std::vector<LiveExecutor*>;

/// A lane, with the first few of its fires in memory.
struct LiveLane {
  /// Its `count` and `bytes` cover all its fires.
  Lane lane;
  LiveJob* job = nullptr;
  Line loaded;
  std::int64_t loaded_count = 0;
  /// None of the fires that are only in the store is before this.
  Position unloaded_from;
  /// How many to keep in memory. It follows how fast they go.
  std::int64_t window = 0;
  /// How many have gone since the window was last looked at.
  std::int64_t taken = 0;
  /// Its fires are steps of flows, and stay in memory like those. It has no row.
  bool resident = false;
  /// A fire could have gone, but was not in memory.
  bool ran_dry = false;
  /// For each LaneOrder: a read is planned or under way.
  std::array<bool, 2> reading{};
  bool stored = false;
  bool dirty = false;

  std::int64_t unloaded() const { return lane.count - loaded_count; }
};

/// A job's requested fires that have not started.
struct Backlog {
  std::vector<std::unique_ptr<LiveLane>> lanes;
  /// Those in lanes, and those that have left them and wait for an executor.
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  /// Those in memory. The keys point into their runs.
  std::unordered_map<std::string_view, Fire*> by_key;
  /// The runs of the job's requested fires that are in some line.
  List<LiveRun, InJob> in_line;
  /// Its entry in State::backlog_timers.
  std::optional<Time> wake_at;
  Time windows_checked_at;
  /// Starts, each of which counts for less as it ages, as of `rate_at`.
  double recent_starts = 0;
  Tick rate_at;
  bool too_old = false;
  bool on_agenda = false;
  bool touched = false;
};

struct LivePool {
  Pool pool;
  std::set<JobId> jobs;
  std::set<RunId> holders;
  std::map<Rank, LiveRun*> waiters;
  std::set<Rank> requested_waiters;
  /// The starts that count against its rate, in steps of a hundredth of its span, and their sum.
  struct Starts {
    Tick first;
    Tick last;
    std::int64_t count = 0;
  };
  std::deque<Starts> starts;
  std::int64_t recent_starts = 0;
  /// Its entry in State::pool_timers.
  std::optional<Tick> wake_at;
  bool on_agenda = false;
  bool dirty = false;
};

struct LiveCalendar {
  StoredCalendar stored;
  std::set<JobId> jobs;
};

/// A job's flows of one backfill, or its queued ones of none.
struct FlowTurns {
  std::int32_t going = 0;
  /// The reruns that wait, by due time.
  std::set<std::pair<Time, RunId>> queued;
};

/// What only some jobs need.
struct JobExtras {
  std::set<JobId> dependants;
  LiveRun* stretch = nullptr;
  /// Its entries in executors' `strays`.
  std::int32_t strays = 0;
  /// The running flows that it has started and that are not queued, and their steps.
  std::int32_t open_flows = 0;
  std::int64_t open_steps = 0;
  std::map<BackfillId, FlowTurns> flow_turns;
  const Calendar* calendar = nullptr;
  /// The graph of its latest flow, and the State::shape_version at which that was right.
  std::weak_ptr<const FlowShape> shape;
  std::uint64_t shape_version = 0;
  /// For the least-used routes: a count or a time for each executor, in order of id.
  std::vector<std::pair<std::string, std::int64_t>> usage;
  std::optional<Time> alert_check_at;
  Time last_trouble_at;
  /// The latest event that was held back, for the next summary.
  std::optional<AlertEvent> last_trouble;
  RunId last_trouble_run = 0;
  std::optional<Time> last_trouble_due;
  std::string last_trouble_date;
  std::string last_trouble_cause;
};

struct LiveJob : Link<InGroup> {
  Job job;
  JobStatus status;
  LiveGroup* group = nullptr;

  /// Fires that `overlap` holds back, and those that it has let through. Oldest first.
  List<Fire, InJob> queued;
  List<Fire, InJob> admitted;
  /// The scheduled fires of either list that have not started, in order of due time.
  List<Fire, Foldable> foldable;
  /// Its runs that may be going on an executor.
  List<LiveRun, InJob> placed;
  /// Its runs that wait for an executor to be done with another of them.
  Line blocked;
  std::unique_ptr<Backlog> backlog;
  /// The lengths of `queued` and `admitted` together, and of `admitted`.
  std::int32_t open_fires = 0;
  std::int32_t admitted_fires = 0;
  /// Those of them that are replayed, and those that are scheduled and have not started.
  std::int32_t replayed_fires = 0;
  std::int32_t waiting_fires = 0;
  /// Its finished runs that still count for `overlap`.
  std::int32_t held_runs = 0;

  /// Valid while `routing_version` is the group's.
  const Candidates* candidates = nullptr;
  LiveExecutor* owner = nullptr;
  std::uint32_t routing_version = 0;
  /// Where the rotating routes look first. Zero until the job is first routed.
  std::uint32_t turn = 0;

  bool dirty = false;
  bool on_agenda = false;
  /// Its blocked runs may be able to go now.
  bool may_unblock = false;
  /// The last fire that it let through came from `queued`.
  bool queue_went_last = false;
  /// It is broken, and JobStatus::trouble says why.
  bool set_aside = false;
  Sparse<JobExtras> extras;

  const JobSpec& spec() const { return *job.spec; }
  const Calendar* calendar() const { return extras->calendar; }
  /// See Schedule::next_after().
  std::optional<Time> due_time_after(Time after, Time anchor) const {
    return spec().schedule.next_after(after, anchor, calendar());
  }
};

struct LiveExecutor {
  Executor executor;
  LiveGroup* group = nullptr;
  /// False for one that is offline, or that is in routing only because it was before a restart.
  bool connected = false;
  /// Its silence has been acted on: its runs are lost and the alerts are raised.
  bool given_up = false;
  bool left_cleanly = false;
  /// By this leader.
  bool has_been_heard = false;
  /// Runs that it has and the database does not, as after a restore, with their jobs.
  std::map<RunId, JobId> strays;
  /// The ids, in order, under which it holds runs that a restored database may have given anew.
  std::vector<RunId> foreign_runs;
  Presence presence = Presence::ready;
  Tick last_seen;
  Tick next_reconcile;
  std::int64_t last_beat = 0;
  std::int64_t started = 0;

  List<LiveRun, OnExecutor> runs;
  std::array<int, slot_kind_count> used{};
  std::array<Line, slot_kind_count> waiting;
  /// Starts to send and starts that await acknowledgement, in order of sequence.
  OrderList outbox;
  OrderList offered;
  OrderList stopping;
  std::int64_t newest_order_batch = 0;
  bool on_agenda = false;

  int slots(SlotKind slot_kind) const {
    return slot_kind == inline_slot ? executor.profile->inline_slots : executor.profile->slots;
  }
  Capabilities capabilities() const { return capabilities_of(executor.protocol); }
  bool in_routing() const { return executor.state == ExecutorState::online; }
  ExecutorState shown_state() const {
    const bool is_done = executor.drained && runs.empty() && strays.empty();
    return is_done && executor.state == ExecutorState::draining ? ExecutorState::drained
                                                                : executor.state;
  }
  bool has_room(SlotKind slot_kind) const { return used[slot_kind] < slots(slot_kind); }
  ExecutorKey key() const { return {executor.group, executor.id}; }
};

/// Jobs that are due at one instant fire in order of priority.
struct DueJob {
  Time at;
  std::int32_t precedence = 0;
  std::int32_t job = 0;

  auto operator<=>(const DueJob&) const = default;  // NOLINT(modernize-use-nullptr)
};

using Timetables = std::multimap<DueJob, LiveGroup*>;

/// What a group has a share of in each batch.
enum class Work : std::uint8_t { due_times, steps, wide_starts, routing, reports };

struct LiveGroup {
  Group group;
  List<LiveJob, InGroup> jobs;
  /// The keys point into the jobs' specs.
  std::unordered_map<std::string_view, LiveJob*> jobs_by_name;
  std::map<std::string, LiveExecutor, std::less<>> executors;

  /// Runs that any executor with room may take, and runs that no executor can.
  std::array<Line, slot_kind_count> waiting;
  Line without_executor;
  /// Runs that came back from an executor, to be routed again.
  Line recalled;
  Line waiting_for_pools;
  /// The requested runs that wait for a slot, in whichever line.
  std::set<Rank> slot_waiters;

  /// Its entry in State::open_runs_by_group.
  std::size_t* open_runs = nullptr;
  /// The sums of its jobs' backlogs.
  std::int64_t backlog_count = 0;
  std::int64_t backlog_bytes = 0;

  /// Changes with the membership, which outdates everything below and the jobs' caches.
  std::uint32_t routing_version = 1;
  std::uint32_t rerouted_version = 0;
  std::unordered_map<std::string, Candidates> candidates;
  std::uint32_t ring_version = 0;
  Ring ring;
  /// Parallel to the ring's members, with null for one that is out of routing.
  std::vector<LiveExecutor*> ring_executors;
  /// For `max_load_factor`: the membership that the owners were balanced for, whether jobs have
  /// changed since, and when that may be acted on.
  std::uint32_t balanced_version = 0;
  bool jobs_changed = false;
  Tick next_balance;

  std::uint32_t next_turn = 0;
  /// A min-heap. An entry that no longer matches its job's next due time is ignored.
  std::vector<DueJob> timetable;
  /// Its entry in State::timetables.
  std::optional<Timetables::iterator> listed;
  /// For each kind of Work, what it has put into the batch with this number.
  std::array<std::size_t, 5> share_used{};
  std::int64_t share_of_batch = 0;

  std::optional<Tally> tally;
  bool on_agenda = false;
  bool reported_empty = false;
  /// This leader has written off what the group may have run since a restored copy was made.
  bool restored = false;
  /// After that, some of its executors have yet to say what they are running.
  bool in_roll_call = false;
  /// Its executors' `foreign_runs`.
  std::multiset<RunId> foreign_runs;

  bool in_maintenance() const { return group.maintenance_until.has_value(); }
  bool any_in_routing() const {
    return std::ranges::any_of(executors,
                               [](const auto& entry) { return entry.second.in_routing(); });
  }
};

struct LiveFlow {
  FlowGraph graph;
  /// By position.
  std::vector<std::int32_t> unfinished_upstream;
  std::int32_t unfinished = 0;
  /// What it counts for in State::open_steps_by_group.
  std::size_t weight = 0;
};

/// What a step has published: a text, or else a reference to the store.
struct StepOutput {
  std::string text;
  std::optional<StoredOutput> stored;
};

struct Item {
  std::int32_t index = 0;
  std::string text;
  /// Set if it has run before.
  std::optional<RunState> earlier_outcome;
};

/// A fan-out whose fire is at work.
struct LiveFanOut {
  RunId id = 0;
  Fire* fire = nullptr;
  /// The open items but the first.
  List<Fire, InJob> items;
  /// The open items, and those of them whose run is running or in a line.
  std::int32_t open = 0;
  std::int32_t running = 0;
  std::int32_t in_line = 0;
  bool first_has_item = false;

  /// See items.hpp.
  std::optional<Item> next;
  ItemList list;
  OutputCursor cursor;
  std::deque<ItemResult> to_redo;
  bool has_read_all_to_redo = false;
  bool list_is_damaged = false;
  bool reading = false;

  bool on_agenda = false;
  bool dirty = false;

  FlowStep& step() const { return fire->flow->graph.at(fire->step); }
  const FanOut& record() const { return step().details->fan_out; }
};

/// The next item of the fan-out with this id.
struct NextItem {
  RunId fan_out = 0;
};

/// Free slots of an executor, which go to the waiting runs that rank after `after`.
struct FreeSlots {
  LiveExecutor* executor = nullptr;
  SlotKind kind = process_slot;
  std::optional<Rank> after;
};

/// A job, an executor, a pool or a fan-out that has a run to move on, and that run's rank.
struct Move {
  Rank rank;
  std::variant<JobId, FreeSlots, LivePool*, NextItem> mover;
};

/// Work that earlier changes have made possible.
struct Agenda {
  /// Membership changed, or runs were recalled.
  std::vector<LiveGroup*> groups;
  /// Slots came free.
  std::vector<LiveExecutor*> executors;
  std::vector<LivePool*> pools;
  /// A fire or a run ended, or a new fire came.
  std::deque<JobId> jobs;
  /// A flow and a position in it whose upstream steps have all ended.
  std::deque<std::pair<RunId, std::int32_t>> steps;
  /// They may have an item to start, or be done.
  std::vector<RunId> fan_outs;
  /// A min-heap.
  std::vector<Move> moves;
  /// Their timers and their reasons may be out of date.
  std::vector<JobId> backlogs;
};

/// The work that waits for the next batch. See shares.hpp.
struct Shares {
  /// The groups that have used up a share of this batch, and how many did in the last.
  std::set<std::string> exhausted;
  std::size_t sharers = 1;
  /// By group, like Agenda::steps.
  std::map<std::string, std::deque<std::pair<RunId, std::int32_t>>> steps;
  /// They have blocked runs that would start flows or broadcasts.
  std::set<JobId> held_jobs;
  std::set<RunId> held_fan_outs;
  /// They have runs in `recalled`.
  std::set<std::string> rerouting_groups;
  /// What checking small edits has cost in this batch, as if it were rows.
  std::size_t edit_rows = 0;
  /// The items that fan-outs have opened in this batch.
  std::size_t items = 0;
  bool renewed = false;
  /// Other bulk work has been cut short in this batch.
  bool limited = false;
};

/// Changes to jobs that have been accepted and are being made. See rollout.hpp.
struct Rollout {
  JobChanges changes;
  std::size_t done = 0;
  std::string actor;
  /// Only to tell it from another's. Null for one that an earlier leader began.
  const Proposal* source = nullptr;
  bool is_staged = false;
  /// The jobs that gain or lose dependants, and their groups.
  std::unordered_set<JobId> rewired_jobs;
  std::set<std::string> rewired_groups;
  /// A way down from the next job to be deleted, each a dependant of the one before.
  std::vector<JobId> deleting;
  /// Their `after` has the former name of a job.
  std::vector<JobId> stale_names;
  /// Their calendar has changed.
  std::vector<JobId> stale_due_times;
};

struct Timer {
  Time at;
  JobId job = 0;

  auto operator<=>(const Timer&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The database as this leader found it. See restores.hpp.
struct Origin {
  Time created_at;
  Time loaded_at;
  Counters counters;
  /// The announced one.
  std::int64_t epoch = 0;
  bool has_jumped = false;
  bool is_restored = false;
};

struct State {
  Settings settings;
  std::string installation;
  std::int64_t epoch = 0;
  Now now;
  Counters counters;
  Origin origin;
  LeaderNotes notes;
  /// As of the last commit that was synced, and as they will be after the one in flight.
  Watermark watermark;
  std::int64_t announced_epoch = 0;
  std::optional<std::pair<Watermark, std::int64_t>> uncommitted_watermark;
  std::mt19937_64 random;
  Metrics metrics;

  std::map<std::string, LiveGroup, std::less<>> groups;
  std::unordered_map<JobId, LiveJob> jobs;
  std::unordered_map<RunId, LiveRun> runs;
  std::unordered_map<RunId, LiveFlow> flows;
  std::map<std::string, LivePool, std::less<>> pools;
  std::map<std::string, LiveCalendar, std::less<>> calendars;
  /// By their fires.
  std::unordered_map<RunId, LiveFanOut> fan_outs;
  std::map<BackfillId, Backfill> unmade_backfills;
  /// Flow::reruns of the rerun flows that have ended lately, and the order in which they did.
  std::unordered_map<RunId, std::int32_t> reruns_of_ended_flows;
  std::deque<RunId> ended_reruns;
  /// Open runs that are not in a stored lane. A group's count outlives it, as its runs can.
  std::size_t open_runs = 0;
  std::map<std::string, std::size_t> open_runs_by_group;

  /// The size of the running flows that each group has started, in steps.
  std::map<std::string, std::size_t> open_steps_by_group;
  /// Keeps the latest graphs for their jobs' next flows.
  std::deque<std::shared_ptr<const FlowShape>> recent_shapes;
  std::size_t size_of_recent_shapes = 0;
  std::uint64_t shape_version = 1;
  std::set<JobId> jobs_with_backlog;
  std::unordered_map<LaneId, LiveLane*> lanes;
  /// Fires that have been back in the backlog for a retry, and no longer have their first run.
  std::unordered_map<RunId, Fire*> resumed_fires;
  /// By group, the lanes that need a read.
  std::map<std::string, std::deque<std::pair<LaneId, LaneOrder>>> wanted_reads;
  /// By group, the fan-outs that need a read.
  std::map<std::string, std::deque<RunId>> wanted_items;
  /// Those that the last commit found, and those that have been made since.
  std::map<JobKey, IdempotentCall> idempotent_calls;
  /// What the large calls in the batch being filled will write, now or after their lookups.
  std::size_t rows_granted = 0;
  std::size_t rows_looked_up = 0;
  Pace pace;
  Shares shares;
  /// The apply that is being checked or stored aside.
  std::weak_ptr<Proposal> proposal;
  /// Set while the store has a copy of an apply that has not been accepted.
  std::optional<std::weak_ptr<Proposal>> staged_proposal;
  std::optional<Rollout> rollout;

  /// The head of each group's timetable, unless the group has used up its share of due times.
  Timetables timetables;
  std::set<Timer> backlog_timers;
  std::set<std::pair<Time, RunId>> expiries;
  std::set<std::pair<Tick, std::string>> pool_timers;
  std::set<Timer> alert_checks;
  std::set<std::pair<Time, RunId>> flow_deadlines;
  std::optional<Time> next_calendar_check;
  std::optional<Time> next_maintenance_check;
  std::set<std::pair<Tick, RunId>> deadlines;
  Tick next_silence_check = Tick::max();
  Agenda agenda;
  /// The job that a timer or the agenda is being worked off for, or zero.
  JobId job_in_hand = 0;

  /// The batch being filled. Runs and job statuses join it when it is taken.
  Batch batch;
  std::vector<LiveRun*> dirty_runs;
  std::vector<JobId> dirty_jobs;
  std::vector<JobId> touched_backlogs;
  std::vector<LivePool*> dirty_pools;
  std::vector<RunId> dirty_fan_outs;
  bool counters_dirty = false;
  /// A batch must be taken, though it may have nothing that needs to last.
  bool wants_batch = false;
  std::int64_t committed_batch = 0;
  /// Executors with orders that wait for a batch, and, by protocol, with orders that are committed.
  std::deque<std::pair<std::int64_t, ExecutorKey>> uncommitted_orders;
  std::array<std::set<ExecutorKey>, 2> ready;

  LiveJob* find_job(JobId id) {
    const auto found = jobs.find(id);
    return found == jobs.end() ? nullptr : &found->second;
  }
  LiveRun* find_open_run(RunId id) {
    const auto found = runs.find(id);
    return found == runs.end() || !found->second.run.open ? nullptr : &found->second;
  }
  LiveFanOut* find_fan_out(RunId id) {
    const auto found = fan_outs.find(id);
    return found == fan_outs.end() ? nullptr : &found->second;
  }
  const Calendar* find_calendar(std::string_view name) const {
    const auto found = calendars.find(name);
    return found == calendars.end() ? nullptr : &found->second.stored.calendar;
  }
  LivePool* find_pool(std::string_view name) {
    const auto found = pools.find(name);
    return found == pools.end() ? nullptr : &found->second;
  }
  LiveGroup* find_group(std::string_view name) {
    const auto found = groups.find(name);
    return found == groups.end() ? nullptr : &found->second;
  }
  LiveJob* find_job(std::string_view group_name, std::string_view name) {
    const LiveGroup* group = find_group(group_name);
    if (group == nullptr) return nullptr;
    const auto found = group->jobs_by_name.find(name);
    return found == group->jobs_by_name.end() ? nullptr : found->second;
  }
  LiveExecutor* find_executor(std::string_view group_name, std::string_view id) {
    LiveGroup* group = find_group(group_name);
    if (group == nullptr) return nullptr;
    const auto found = group->executors.find(id);
    return found == group->executors.end() ? nullptr : &found->second;
  }
};

}  // namespace rota::core
