#pragma once

// What the core keeps in memory. The modules in this folder are functions over one State, each
// with one duty, and core/scheduler.cpp is their public face.
//
// No module calls back into a list that its caller may be walking. What a change makes possible
// (a freed slot, a finished upstream job) is noted in State::agenda, and settle() does it.

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/intrusive/list.hpp>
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
#include <utility>
#include <vector>

#include "common/names.hpp"
#include "scheduler/core/scheduler.hpp"

namespace rota::core {

struct LiveExecutor;
struct LiveFlow;
struct LiveGroup;
struct LiveJob;
struct LiveRun;

/// A place in one list at a time, which can be left without knowing the list.
template <class Tag>
using Link =
    boost::intrusive::list_base_hook<boost::intrusive::tag<Tag>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
template <class T, class Tag>
using List = boost::intrusive::list<T, boost::intrusive::base_hook<Link<Tag>>,
                                    boost::intrusive::constant_time_size<false>>;
template <class Tag, class T>
void unlink(T& item) {
  static_cast<Link<Tag>&>(item).unlink();
}

struct InLine;
struct InJob;
struct InGroup;
struct OnExecutor;
struct Foldable;

/// phases.hpp has the rules for these. Only move_fire() changes one.
enum class FirePhase : std::uint8_t {
  /// `overlap` holds it back.
  queued,
  /// Let through, and waiting for an executor. It can still be folded or sent back.
  admitted,
  /// Handed to an executor, or split into shards.
  started,
  ended,
};

/// One due time or trigger of a job, from its first run until all its runs have finished.
struct Fire : Link<InJob>, Link<Foldable> {
  LiveJob* job = nullptr;
  /// In order of id.
  boost::container::small_vector<LiveRun*, 1> runs;
  LiveFlow* flow = nullptr;
  std::int32_t step = 0;
  std::int32_t unfinished = 0;
  FirePhase phase = FirePhase::ended;
  bool may_retry = true;

  LiveRun& first() const { return *runs.front(); }
  bool started() const { return phase >= FirePhase::started; }
};

/// How far a run's start has got.
enum class Delivery : std::uint8_t { unsent, offered, acknowledged };

/// Processes and in-process handlers have separate slots.
enum SlotKind : std::uint8_t { process_slot, inline_slot, slot_kind_count };

/// What a run has for as long as it may be going on an executor, which can outlast its finish.
struct Attachment {
  LiveExecutor& executor;
  /// The revision that its start describes. Null if the job has been deleted.
  std::shared_ptr<const JobSpec> spec;
  /// The one that it was started with, or zero if that is none or not known.
  Duration timeout{};
  Tick since;
  /// The batch that must be committed before its start or its stop is sent.
  std::int64_t batch = 0;
  Delivery delivery = Delivery::unsent;
  SlotKind slot_kind = process_slot;
  bool stop_sent = false;
  bool reported_long = false;
};

/// InLine is whichever line the run is in: for a slot or an executor while it is pending, and
/// for the delivery of its start or its stop afterwards. phases.hpp says what goes with what.
struct LiveRun : Link<InLine>, Link<InJob>, Link<OnExecutor> {
  Run run;
  /// Null once the fire has ended.
  Fire* fire = nullptr;
  /// A fire lives in its first run.
  std::optional<Fire> own_fire;
  /// Only attach() and detach() change whether it has one.
  std::optional<Attachment> attachment;
  std::optional<Tick> deadline;
  std::vector<std::string> refused_by;
  std::uint8_t refusal_rounds = 0;
  /// It is a job's latest skipped stretch, which may yet grow.
  bool pinned = false;
  bool stored = false;
  bool dirty = false;

  bool is_on(const LiveExecutor& executor) const {
    return attachment && &attachment->executor == &executor;
  }
  /// Its start has not left, so its task has certainly not begun.
  bool is_unsent() const { return attachment && attachment->delivery == Delivery::unsent; }
};

using Line = List<LiveRun, InLine>;

/// The executors in routing that can run some kind of job, in order of id.
using Candidates = std::vector<LiveExecutor*>;

/// What only some jobs need.
struct JobExtras {
  std::set<JobId> dependants;
  LiveRun* stretch = nullptr;
  /// For the least-used routes: a count or a time for each executor, in order of id.
  std::vector<std::pair<std::string, std::int64_t>> usage;
  std::optional<Time> alert_check_at;
  Time last_trouble_at;
  /// The latest event that was held back, for the next summary.
  std::optional<AlertEvent> last_trouble;
  RunId last_trouble_run = 0;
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
  std::int32_t open_fires = 0;
  /// Fires that have not started, other than backfills.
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
  /// See Settings::set_aside.
  bool set_aside = false;
  Sparse<JobExtras> extras;

  const JobSpec& spec() const { return *job.spec; }
};

struct LiveExecutor {
  Executor executor;
  LiveGroup* group = nullptr;
  /// False for one that is offline, or that is in routing only because it was before a restart.
  bool connected = false;
  /// Its silence has been acted on: its runs are lost and the alerts are raised.
  bool given_up = false;
  bool left_cleanly = false;
  Presence presence = Presence::ready;
  Tick last_seen;
  Tick next_reconcile;
  std::int64_t last_beat = 0;
  std::int64_t started = 0;

  List<LiveRun, OnExecutor> runs;
  std::array<int, slot_kind_count> used{};
  std::array<Line, slot_kind_count> waiting;
  /// Starts to send and starts that await acknowledgement, in order of sequence.
  Line outbox;
  Line offered;
  Line stopping;
  std::int64_t newest_order_batch = 0;
  bool on_agenda = false;

  int slots(SlotKind slot_kind) const {
    return slot_kind == inline_slot ? executor.profile.inline_slots : executor.profile.slots;
  }
  Capabilities capabilities() const { return capabilities_of(executor.protocol); }
  bool in_routing() const { return executor.state == ExecutorState::online; }
  bool has_room(SlotKind slot_kind) const { return used[slot_kind] < slots(slot_kind); }
  ExecutorKey key() const { return {executor.group, executor.id}; }
};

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
  std::optional<Tally> tally;
  bool on_agenda = false;
  bool reported_empty = false;

  bool any_in_routing() const {
    return std::ranges::any_of(executors,
                               [](const auto& entry) { return entry.second.in_routing(); });
  }
};

struct LiveFlow {
  FlowGraph graph;
  // Each is indexed by position.
  std::vector<std::vector<std::int32_t>> downstream;
  std::vector<std::int32_t> unfinished_upstream;
  std::int32_t unfinished = 0;
  /// For a rerun of the root.
  RunDetails root_overrides;
};

/// Work that earlier changes have made possible.
struct Agenda {
  /// Membership changed, or runs were recalled.
  std::vector<LiveGroup*> groups;
  /// Slots came free.
  std::vector<LiveExecutor*> executors;
  /// A fire or a run ended, or a new fire came.
  std::deque<JobId> jobs;
  /// A flow and a position in it whose upstream steps have all ended.
  std::deque<std::pair<RunId, std::int32_t>> steps;
};

struct Timer {
  Time at;
  JobId job = 0;

  auto operator<=>(const Timer&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct State {
  Settings settings;
  std::string installation;
  std::int64_t epoch = 0;
  Now now;
  Counters counters;
  std::mt19937_64 random;
  Metrics metrics;

  std::map<std::string, LiveGroup, std::less<>> groups;
  std::unordered_map<JobId, LiveJob> jobs;
  std::unordered_map<RunId, LiveRun> runs;
  std::unordered_map<RunId, LiveFlow> flows;
  std::size_t open_runs = 0;

  std::map<std::pair<JobId, std::string>, RunId> runs_by_key;
  std::deque<IdempotencyKey> keys_by_age;

  /// A min-heap. An entry that no longer matches its job's next due time is ignored.
  std::vector<Timer> timetable;
  std::set<Timer> alert_checks;
  std::set<std::pair<Tick, RunId>> deadlines;
  Tick next_silence_check = Tick::max();
  Agenda agenda;
  /// The job that a timer or the agenda is being worked off for, or zero.
  JobId job_in_hand = 0;

  /// The batch being filled. Runs and job statuses join it when it is taken.
  Batch batch;
  std::vector<LiveRun*> dirty_runs;
  std::vector<JobId> dirty_jobs;
  bool counters_dirty = false;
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
