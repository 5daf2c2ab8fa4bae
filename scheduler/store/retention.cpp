#include "scheduler/store/retention.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "common/log.hpp"
#include "scheduler/store/records.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {
namespace {

constexpr std::int64_t runs_per_step = 2048;
constexpr std::int64_t records_per_step = 2048;
constexpr std::int64_t runs_kept_for_each_job = 20;
constexpr std::int64_t most_events_kept = 1'000'000;
/// How much faster than real time the clock of retention may catch up with the wall clock.
constexpr int most_clock_gain = 4;

/// What a row takes on disk beside its text, indexes included.
struct Overhead {
  std::int64_t run;
  std::int64_t log_chunk;
};

Overhead overhead_in(sql::Dialect dialect) {
  return dialect == sql::Dialect::sqlite ? Overhead{60, 40} : Overhead{256, 80};
}

constexpr std::string_view end_of_run = "scheduled_at + COALESCE(finished_after, 0)";

}  // namespace

Usage usage_of(const Batch& batch, sql::Dialect dialect) {
  const Overhead overhead = overhead_in(dialect);
  Usage added;
  for (const auto* runs : {&batch.new_runs, &batch.changed_runs}) {
    for (const Run& run : *runs) {
      if (run.open) continue;
      added.history_bytes += overhead.run + std::ssize(run.group) + std::ssize(run.executor) +
                             std::ssize(run.message) + std::ssize(run.details->key) +
                             std::ssize(encode_details(run.details));
    }
  }
  for (const LogChunk& chunk : batch.logs) {
    if (!chunk.text.empty()) added.log_bytes += overhead.log_chunk + std::ssize(chunk.text);
  }
  return added;
}

bool Pruner::step(Now now) {
  Usage used;
  RunId frontier = 0;
  const auto read_state = [&] {
    db_.query(
        "SELECT history_bytes, log_bytes, pruned_to, retention_clock, next_run FROM installation",
        {}, [&](const sql::Row& row) {
          used = {row.integer(0), row.integer(1)};
          frontier = row.integer(2);
          advance_clock(from_millis(row.integer(3)), now);
          next_run_ = row.integer(4);
        });
  };
  read_state();
  const std::int64_t excess = used.history_bytes - limits_.max_history_bytes;
  over_budget_ = excess > 0;

  bool more = unless_damaged("the backlog's index", now, [&] {
    if (!backlog_.needs_tidying()) return false;
    transact_([&] { backlog_.tidy(); });
    return true;
  });
  more |= around_damage(frontier,
                        [&](Stretch sound) { return advance_frontier(sound.after, excess, now); });
  if (frontier > 0 && now.steady >= next_sweep_) {
    more |= around_damage(swept_to_, [&](Stretch sound) { return sweep(sound, frontier, now); });
  }
  // The runs that have just gone took their logs along.
  if (used.log_bytes > limits_.max_log_bytes) read_state();
  if (const std::int64_t log_excess = used.log_bytes - limits_.max_log_bytes; log_excess > 0) {
    more |= unless_damaged("logs", now, [&] { return remove_oldest_logs(log_excess); });
  }
  if (now.steady >= next_tidying_) {
    more |= unless_damaged("alerts, events and counters", now, [&] {
      bool waiting = false;
      remove([&] { waiting = remove_old_records(std::min(clock_, now.wall)); });
      if (!waiting) next_tidying_ = now.steady + 5s;
      return waiting;
    });
  }
  return more;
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

bool Pruner::around_damage(RunId from, const std::function<bool(Stretch)>& duty) {
  Stretch sound{from, std::numeric_limits<RunId>::max()};
  for (const auto& [after, last] : damaged_) {
    if (after > sound.after) {
      sound.last = after;
      break;
    }
    sound.after = std::max(sound.after, last);
  }
  try {
    return duty(sound);
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
    // Ids can have wide gaps. The blocks tell where the next runs are without reading them.
    const RunId first = query_integer(db_,
                                      "SELECT block FROM run_blocks WHERE block >= $1 AND last_run "
                                      "> $2 ORDER BY block LIMIT 1",
                                      {sound.after / ids_per_block, sound.after})
                            .value_or(0) *
                        ids_per_block;
    const RunId last = std::min(std::max(sound.after, first) + runs_per_step, next_run_ - 1);
    if (last <= sound.after) return false;
    damaged_[sound.after] = last;
    log::error("retention passes over the runs from {} to {}: {}", sound.after + 1, last,
               error.what());
    return true;
  }
}

void Pruner::remove(const std::function<void()>& work) {
  transact_([&] {
    freed_ = {};
    work();
    backlog_.write();
    db_.post(R"(UPDATE installation SET history_bytes = history_bytes - $1,
                  log_bytes = log_bytes - $2, retention_clock = $3)",
             {freed_.history_bytes, freed_.log_bytes, to_millis(clock_)});
  });
}

bool Pruner::advance_frontier(RunId after, std::int64_t excess, Now now) {
  // Going no further than the excess needs keeps most of a small budget in use.
  const std::int64_t excess_runs = excess / overhead_in(db_.dialect()).run + 1;
  const Stretch next = excess > 0 ? stretch_after(after, std::numeric_limits<RunId>::max(),
                                                  std::min(excess_runs, runs_per_step))
                                  : expired_stretch(after, now);
  if (next.last == next.after) return false;
  remove([&] {
    remove_runs(next, now);
    db_.post("UPDATE installation SET pruned_to = $1", {next.last});
  });
  return next.full;
}

void Pruner::advance_clock(Time stored, Now now) {
  clock_ = std::max(clock_, stored);
  const Duration elapsed = now.steady - clock_read_at_.value_or(now.steady);
  clock_ = std::max(clock_, std::min(now.wall, clock_ + most_clock_gain * elapsed));
  clock_read_at_ = now.steady;
}

Pruner::Stretch Pruner::stretch_after(RunId after, RunId limit, std::int64_t max_runs) {
  Stretch stretch{after, after};
  db_.query(R"(SELECT MAX(id), COUNT(*)
               FROM (SELECT id FROM runs WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3) AS next)",
            {after, limit, max_runs}, [&](const sql::Row& row) {
              stretch = {after, std::max(after, row.integer(0)), row.integer(1) == runs_per_step};
            });
  return stretch;
}

Pruner::Stretch Pruner::expired_stretch(RunId frontier, Now now) {
  static const std::string statement = fmt::format(
      // A run that waits or has waited is passed by the time at which it got its id.
      "SELECT id, COALESCE(accepted_at, {}) FROM runs WHERE id > $1 AND open IS NULL ORDER BY id "
      "LIMIT $2",
      end_of_run);
  const Time cut_off = std::min(clock_, now.wall) - limits_.max_age;
  // A run stamped by a clock that was far ahead goes when the runs after it do.
  const Time implausible = std::max(clock_, now.wall) + 24h;
  Stretch stretch{frontier, frontier};
  // Usually the first run settles it.
  for (const std::int64_t limit : {std::int64_t{1}, runs_per_step}) {
    std::int64_t passed = 0;
    bool stopped = false;
    db_.query(statement, {frontier, limit}, [&](const sql::Row& row) {
      const Time end = from_millis(row.integer(1));
      stopped = stopped || (end >= cut_off && end < implausible);
      if (stopped) return;
      if (end < cut_off) stretch.last = row.integer(0);
      ++passed;
    });
    if (passed < limit) return stretch;
  }
  stretch.full = stretch.last > frontier;
  return stretch;
}

std::int64_t Pruner::remove_runs(Stretch stretch, Now now) {
  // A run that has outlasted its neighbours stays for as long again as it took. One that has waited
  // stays its full age, or, when room is short, for as long again as it waited.
  static const std::string statement = fmt::format(
      R"(DELETE FROM runs WHERE id > $1 AND id <= $2 AND open IS NULL AND lane IS NULL
           AND $3 - ({0}) NOT BETWEEN 0 AND COALESCE(finished_after - started_after, 0) - 1
           AND (accepted_at IS NULL OR {0} < $4 OR ($5 = 1 AND $3 - ({0}) >= {0} - accepted_at))
           AND NOT EXISTS (SELECT 1 FROM job_statuses AS status
                           WHERE status.job = runs.job AND runs.number > status.run_count - {1})
         RETURNING octet_length(group_name) + octet_length(executor) +
             COALESCE(octet_length(message), 0) + COALESCE(octet_length(details), 0),
           id, job, trigger_key, fire)",
      end_of_run, runs_kept_for_each_job);
  const std::int64_t overhead = overhead_in(db_.dialect()).run;
  const Time cut_off = std::min(clock_, now.wall) - limits_.max_age;
  std::int64_t removed = 0;
  std::vector<std::pair<JobKey, RunId>> keyed;
  db_.query(
      statement,
      {stretch.after, stretch.last, to_millis(now.wall), to_millis(cut_off), int{over_budget_}},
      [&](const sql::Row& row) {
        const std::string_view key = row.text(3);
        freed_.history_bytes += overhead + row.integer(0) + std::ssize(key);
        ++removed;
        if (!key.empty() && row.is_null(4))
          keyed.push_back({{row.integer(2), std::string(key)}, row.integer(1)});
      });
  for (const auto& [key, run] : keyed) backlog_.unindex_run(key, run);
  remove_logs(stretch.after, stretch.last, "SELECT 1 FROM runs WHERE id = run");
  db_.post(R"(DELETE FROM run_blocks WHERE block >= $1 AND block < $2
                AND NOT EXISTS (SELECT 1 FROM runs WHERE id BETWEEN first_run AND last_run))",
           {stretch.after / ids_per_block, stretch.last / ids_per_block});
  // A flow that has ended goes with its first run.
  static const std::string ended_flows =
      "flows.id > $1 AND flows.id <= $2 AND flows." + state_is_not(RunState::running) +
      " AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = flows.id)";
  db_.post(fmt::format("DELETE FROM flow_steps WHERE flow IN (SELECT id FROM flows WHERE {})",
                       ended_flows),
           {stretch.after, stretch.last});
  db_.post(fmt::format("DELETE FROM flows WHERE {}", ended_flows), {stretch.after, stretch.last});
  return removed;
}

bool Pruner::sweep(Stretch sound, RunId frontier, Now now) {
  const RunId end = std::min(sound.last, frontier);
  Stretch stretch{end, end};
  bool fruitful = false;
  if (sound.after < end) {
    stretch = stretch_after(sound.after, end, runs_per_step);
    if (!stretch.full) stretch.last = end;
    remove([&] { fruitful = remove_runs(stretch, now) >= runs_per_step / 16; });
  }
  if (swept_to_ == 0) round_began_ = now.steady;
  swept_to_ = stretch.last < frontier ? stretch.last : 0;
  // Millions of waiting runs may lie before the next that can go. When room is short it hurries
  // past them, and rests between rounds instead.
  const bool hurries = fruitful || (over_budget_ && stretch.full);
  const Duration rest =
      over_budget_ ? std::clamp<Duration>(10 * (now.steady - round_began_), 1s, 10min) : 1s;
  next_sweep_ = now.steady + (hurries ? 0ms : rest);
  return hurries;
}

/// Spares the logs for whose `run` the query `spared` finds a row.
void Pruner::remove_logs(RunId after, RunId last, std::string_view spared) {
  const std::int64_t overhead = overhead_in(db_.dialect()).log_chunk;
  db_.query(fmt::format(R"(DELETE FROM logs WHERE run > $1 AND run <= $2
                             AND NOT EXISTS ({})
                           RETURNING length(content))",
                        spared),
            {after, last},
            [&](const sql::Row& row) { freed_.log_bytes += overhead + row.integer(0); });
}

bool Pruner::remove_oldest_logs(std::int64_t excess) {
  constexpr std::int64_t bytes_per_step = 4 << 20;
  const std::int64_t overhead = overhead_in(db_.dialect()).log_chunk;
  std::int64_t chosen = 0;
  RunId last = 0;
  // The index answers without the pages of `runs`, one of which may be damaged.
  const std::string open_run =
      fmt::format("SELECT 1 FROM runs {} WHERE id = run AND open IS NOT NULL",
                  db_.dialect() == sql::Dialect::sqlite ? "INDEXED BY runs_open" : "");
  db_.query(fmt::format(
                "SELECT run, length(content) FROM logs WHERE NOT EXISTS ({}) ORDER BY run LIMIT $1",
                open_run),
            {records_per_step}, [&](const sql::Row& row) {
              if (chosen >= std::min(excess, bytes_per_step)) return;
              last = row.integer(0);
              chosen += overhead + row.integer(1);
            });
  if (chosen > 0) remove([&] { remove_logs(0, last, open_run); });
  return chosen > 0 && chosen < excess;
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
  return more;
}

}  // namespace rota::store
