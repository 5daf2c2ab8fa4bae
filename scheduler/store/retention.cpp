#include "scheduler/store/retention.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/log.hpp"
#include "scheduler/store/batches.hpp"
#include "scheduler/store/flow_retention.hpp"
#include "scheduler/store/records.hpp"
#include "scheduler/store/revision_retention.hpp"

namespace rota::store {
namespace {

constexpr std::int64_t records_per_step = 2048;
constexpr std::int64_t bulk_bytes_per_step = 4 << 20;
constexpr int groups_losing_revisions_per_step = 4;
constexpr std::int64_t most_events_kept = 1'000'000;
/// How much faster than real time the clock of retention may catch up with the wall clock.
constexpr int most_clock_gain = 4;

}  // namespace

Pruner::Pruner(Database& db, BacklogStore& backlog, Retention limits, Transact transact)
    : db_(db),
      backlog_(backlog),
      limits_(limits),
      transact_(std::move(transact)),
      remove_([this](const std::function<void(Ledger&)>& work) {
        transact_([&] {
          Ledger change;
          work(change);
          backlog_.write();
          add_to_ledger(db_, change);
          db_.post("UPDATE installation SET retention_clock = $1", {to_millis(clock_)});
        });
      }),
      runs_(db, backlog, remove_),
      logs_(db, remove_) {}

void Pruner::note(const Batch& batch, const Ledger& added) {
  logs_.note(batch);
  for (const auto& [group, usage] : added.groups) {
    bulk_added_ += usage.log_bytes + std::max<std::int64_t>(usage.revision_bytes, 0);
  }
}

bool Pruner::step(Now now) {
  // Removing is far quicker than writing, so this keeps up and is still short beside the commits.
  const std::int64_t quota = std::max(bulk_bytes_per_step, 2 * std::exchange(bulk_added_, 0));
  Ledger ledger = read_ledger(db_);
  bool more = prune_history(read_situation(now), ledger, quota);

  const auto log_excess = [&] {
    return Shares(ledger, &GroupUsage::log_bytes, limits_.max_log_bytes).excess;
  };
  // The runs that have just gone took their logs along.
  if (!log_excess().empty()) ledger = read_ledger(db_);
  more |= unless_damaged("logs", now, [&] { return logs_.step(log_excess(), quota, now.steady); });

  more |= unless_damaged("flows", now, [&] {
    if (!has_leftover_steps(db_)) return false;
    transact_([&] { remove_leftover_steps(db_); });
    return true;
  });
  if (now.steady >= next_tidying_) {
    more |= unless_damaged("alerts, events and counters", now, [&] {
      bool waiting = false;
      remove_([&](Ledger&) { waiting = remove_old_records(std::min(clock_, now.wall)); });
      if (!waiting) next_tidying_ = now.steady + 5s;
      return waiting;
    });
  }
  // Last, since it alone takes room, and so may fail on a full disk.
  more |= unless_damaged("the backlog's index", now, [&] {
    if (!backlog_.needs_tidying()) return false;
    transact_([&] { backlog_.tidy(); });
    return true;
  });
  return more;
}

RunPruner::Situation Pruner::read_situation(Now now) {
  RunPruner::Situation situation{now};
  db_.query("SELECT pruned_to, next_run, retention_clock FROM installation", {},
            [&](const sql::Row& row) {
              situation.aged_to = row.integer(0);
              situation.newest = row.integer(1) - 1;
              advance_clock(from_millis(row.integer(2)), now);
            });
  situation.cut_off = std::min(clock_, now.wall) - limits_.max_age;
  situation.implausible = std::max(clock_, now.wall) + 24h;
  return situation;
}

bool Pruner::prune_history(RunPruner::Situation situation, const Ledger& ledger,
                           std::int64_t quota) {
  Shares shares(ledger, &GroupUsage::history_bytes, limits_.max_history_bytes);
  bool more = false;
  int served = 0;
  for (auto& entry : shares.excess) {
    const std::string& group = entry.first;
    // Old revisions may keep a quarter of the share, so that they and runs cannot oust each other.
    const std::int64_t surplus =
        std::min(entry.second, ledger.groups.at(group).revision_bytes - shares.level / 4);
    if (surplus <= 0) continue;
    entry.second -= surplus;
    more |= unless_damaged("revisions", situation.now, [&] {
      if (quota <= 0 || ++served > groups_losing_revisions_per_step) return true;
      std::int64_t freed = 0;
      remove_([&](Ledger& change) {
        remove_revisions(db_, group, std::min(surplus, quota), change);
        freed = -change[group].revision_bytes;
      });
      quota -= freed;
      return freed > 0 && freed < surplus;
    });
  }
  std::erase_if(shares.excess, [](const auto& entry) { return entry.second <= 0; });
  situation.excess = std::move(shares.excess);
  for (const auto& [group, usage] : ledger.groups) situation.frontiers[group] = usage.pruned_to;
  return runs_.step(std::move(situation)) || more;
}

bool Pruner::unless_damaged(std::string_view name, Now now, const std::function<bool()>& duty) {
  Tick& rests_until = resting_[name];
  try {
    return now.steady >= rests_until && duty();
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
    log::error("retention cannot go on with {}: {}", name, error.what());
    rests_until = now.steady + 10min;
    return false;
  }
}

void Pruner::advance_clock(Time stored, Now now) {
  clock_ = std::max(clock_, stored);
  const Duration elapsed = now.steady - clock_read_at_.value_or(now.steady);
  clock_ = std::max(clock_, std::min(now.wall, clock_ + most_clock_gain * elapsed));
  clock_read_at_ = now.steady;
}

bool Pruner::remove_old_calls(Time now) {
  std::vector<IdempotentCall> removed;
  db_.query(R"(DELETE FROM idempotent_calls
               WHERE id IN (SELECT id FROM idempotent_calls ORDER BY id LIMIT $2) AND at < $1
               RETURNING id, job, name)",
            {to_millis(now - idempotency_window), records_per_step}, [&](const sql::Row& row) {
              removed.push_back({row.integer(0), {row.integer(1), std::string(row.text(2))}});
            });
  for (const IdempotentCall& call : removed) backlog_.unindex_call(call.name, call.id);
  return std::ssize(removed) > records_per_step / 2;
}

bool Pruner::remove_old_records(Time now) {
  bool more = remove_old_calls(now);
  more |= remove_old_backfill(db_);
  const auto remove_oldest = [&](std::string_view table, std::string_view key,
                                 std::string_view condition, Duration age) {
    const auto removed = db_.execute(
        fmt::format(R"(DELETE FROM {0} WHERE {1} IN (SELECT {1} FROM {0} ORDER BY {1} LIMIT $2)
                         AND {2})",
                    table, key, condition),
        {to_millis(now - age), records_per_step});
    more |= removed > records_per_step / 2;
  };
  const auto old_event = [](std::string_view table) {
    return fmt::format("(at < $1 OR id <= (SELECT MAX(id) FROM {}) - {})", table, most_events_kept);
  };
  remove_oldest("membership_changes", "id", old_event("membership_changes"), limits_.max_age);
  remove_oldest("alerts", "id", "state <> 'pending' AND " + old_event("alerts"), limits_.max_age);
  constexpr std::string_view old_tallies = "DELETE FROM tallies WHERE span = $1 AND at < $2";
  db_.post(old_tallies, {minute_span.count(), to_millis(now - 31 * 24h)});
  db_.post(old_tallies, {hour_span.count(), to_millis(now - 400 * 24h)});
  db_.post(R"(DELETE FROM group_usage WHERE history_bytes = 0 AND log_bytes = 0
                AND group_name NOT IN (SELECT name FROM groups))",
           {});
  return more;
}

}  // namespace rota::store
