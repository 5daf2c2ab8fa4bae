#pragma once

// Runs and fires as the core keeps them in memory, and the lists that they can be in.

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/backlog.hpp"
#include "scheduler/core/job.hpp"

namespace rota::core {

struct LiveExecutor;
struct LiveFanOut;
struct LiveFlow;
struct LiveGroup;
struct LiveJob;
struct LiveLane;
struct LivePool;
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

struct InOrders;
struct InJob;
struct InGroup;
struct OnExecutor;
struct Foldable;

/// phases.hpp has the rules for these. Only move_fire() changes one.
enum class FirePhase : std::uint8_t {
  /// A requested fire that waits for its time or its turn, in a lane.
  backlog,
  /// `overlap` holds it back, in its job's queue.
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
  /// Set if it is a fan-out's fire, or stands for one of its items. See fan_outs.hpp.
  LiveFanOut* fan_out = nullptr;
  /// Set while it is in the backlog.
  LiveLane* lane = nullptr;
  std::int32_t step = 0;
  std::int32_t unfinished = 0;
  FirePhase phase = FirePhase::ended;
  FireKind kind = FireKind::scheduled;
  bool may_retry = true;

  LiveRun& first() const { return *runs.front(); }
  bool is_requested() const { return kind != FireKind::scheduled; }
  /// Very many may wait behind it, all due as early, so scheduled runs take turns with it.
  bool heads_many() const { return is_requested() || fan_out != nullptr; }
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

/// The order wherever runs wait. The lowest goes first.
struct Rank {
  /// The priority, negated.
  std::int32_t precedence = 0;
  Time due;
  /// The id of its flow, or else of its fire.
  RunId arrival = 0;
  RunId run = 0;

  auto operator<=>(const Rank&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Where the store has a run in the backlog.
struct Filing {
  LaneId lane = 0;
  Time due;
  std::optional<Time> expires_at;

  bool operator==(const Filing&) const = default;
};

/// What only a run that has had to wait needs.
struct Waiting {
  Filing filing;
  /// Its entry in State::expiries.
  std::optional<Time> expiry;
  /// Besides its line, it is listed in this group's `slot_waiters`, or among these pools' waiters.
  LiveGroup* slot_group = nullptr;
  boost::container::small_vector<LivePool*, 1> pools;
  std::vector<std::string> refused_by;
  std::uint8_t refusal_rounds = 0;
  /// It has let an executor's slot go for want of a pool, and keeps its pools while it awaits
  /// another.
  bool passed_up_slot = false;
};

using LineLink =
    boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>,
                                    boost::intrusive::optimize_size<true>>;

/// A pending run is in a line or a lane, and an attached one may be among its executor's orders.
/// phases.hpp says what goes with what.
struct LiveRun : LineLink, Link<InOrders>, Link<InJob>, Link<OnExecutor> {
  Run run;
  /// Null once the fire has ended.
  Fire* fire = nullptr;
  /// A fire lives in its first run.
  std::optional<Fire> own_fire;
  /// Only attach() and detach() change whether it has one.
  std::optional<Attachment> attachment;
  std::optional<Tick> deadline;
  /// It must not change while the run is in a line.
  Rank rank;
  Sparse<Waiting> waiting;
  /// Its group's count of open runs, while it is among them.
  std::size_t* counted_in = nullptr;
  /// It waits in the store alone, and leaves memory with the batch that is being taken.
  bool evicted = false;
  /// It is a job's latest skipped stretch, which may yet grow.
  bool pinned = false;
  bool stored = false;
  bool dirty = false;

  bool in_line() const { return LineLink::is_linked(); }
  bool is_on(const LiveExecutor& executor) const {
    return attachment && &attachment->executor == &executor;
  }
  /// Its start has not left, so its task has certainly not begun.
  bool is_unsent() const { return attachment && attachment->delivery == Delivery::unsent; }
};

struct RankOf {
  using type = Rank;
  const Rank& operator()(const LiveRun& live) const { return live.rank; }
};

/// Pending runs, in order of rank.
using Line = boost::intrusive::set<LiveRun, boost::intrusive::base_hook<LineLink>,
                                   boost::intrusive::key_of_value<RankOf>,
                                   boost::intrusive::constant_time_size<false>>;
using OrderList = List<LiveRun, InOrders>;

}  // namespace rota::core
