#include "scheduler/store/run_retention.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/log.hpp"
#include "scheduler/store/flow_retention.hpp"
#include "scheduler/store/select.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {
namespace {

constexpr std::int64_t runs_per_step = 2048;
/// With their logs and flows.
constexpr std::int64_t run_bytes_per_step = 8 << 20;
constexpr std::int64_t runs_read_for_each_removed = 4;
constexpr std::int64_t runs_kept_for_each_job = 20;

constexpr std::string_view end_of_run = "scheduled_at + COALESCE(finished_after, 0)";

enum class Protection : std::uint8_t { none, while_there_is_room, full };

/// A run that has outlasted its neighbours stays for as long again as it took. One that has waited
/// stays its full age, or, when room is short, for as long again as it waited. `$1` is the time,
/// and `$2` the cut-off.
std::string protection_of_run() {
  return fmt::format(
      R"(CASE WHEN open IS NOT NULL OR lane IS NOT NULL
                OR $1 - ({end}) BETWEEN 0 AND COALESCE(finished_after - started_after, 0) - 1
                OR number > (SELECT run_count FROM job_statuses WHERE job = runs.job) - {kept}
                OR {failure} THEN {full}
              WHEN accepted_at IS NULL OR {end} < $2 THEN {none}
              WHEN $1 - ({end}) >= {end} - accepted_at THEN {some}
              ELSE {full} END)",
      fmt::arg("end", end_of_run), fmt::arg("kept", runs_kept_for_each_job),
      fmt::arg("failure", is_latest_failure()), fmt::arg("none", code_of(Protection::none)),
      fmt::arg("some", code_of(Protection::while_there_is_room)),
      fmt::arg("full", code_of(Protection::full)));
}

}  // namespace

const std::string& is_latest_failure() {
  // The subqueries give values, since PostgreSQL may answer an EXISTS by hashing a whole table.
  // Each state has its own, which makes it one look into the index.
  const auto later = [](RunState state) {
    return fmt::format(R"((SELECT 1 FROM runs AS later
        WHERE later.job = runs.job AND later.{} AND later.{} AND later.id > runs.id
          AND later.open IS NULL LIMIT 1))",
                       in_runs_unsuccessful(), state_is(state));
  };
  static const std::string condition = fmt::format(
      R"((runs.state IN ({}, {}, {}) AND COALESCE({}, {}, {}) IS NULL
          AND (SELECT 1 FROM job_statuses WHERE job = runs.job) IS NOT NULL))",
      code_of(RunState::failed), code_of(RunState::timed_out), code_of(RunState::lost),
      later(RunState::failed), later(RunState::timed_out), later(RunState::lost));
  return condition;
}

struct RunPruner::Choice {
  /// What was looked at.
  Stretch stretch;
  /// It ends before the stretch that was asked for does.
  bool cut_short = false;
  std::int64_t runs_in_stretch = 0;
  std::int64_t weight = 0;
  std::vector<RunId> ids;
  /// Parallel to `ids`: the entry of `bytes` with the run's group.
  std::vector<ByGroup<std::int64_t>::iterator> groups;
  ByGroup<std::int64_t> bytes;
  std::vector<std::pair<JobKey, RunId>> keyed;
  std::vector<RunId> flows;

  bool is_heavy() const { return weight >= run_bytes_per_step; }
};

bool RunPruner::step(Situation situation) {
  // A round under way must not fall behind, however rare the steps are.
  const std::int64_t arrived = round_.empty() ? 0 : situation.newest - at_.newest;
  at_ = std::move(situation);
  bool more = around_damage(at_.aged_to, [&](Stretch sound) { return remove_by_age(sound); });
  more |= remove_by_size(std::clamp(arrived, runs_per_step, 4 * runs_per_step));
  RunId frontier = at_.aged_to;
  for (const auto& [group, own] : at_.frontiers) frontier = std::max(frontier, own);
  if (frontier > 0 && at_.now.steady >= next_sweep_) {
    more |= around_damage(swept_to_, [&](Stretch sound) { return sweep(sound, frontier); });
  }
  return more;
}

bool RunPruner::around_damage(RunId from, const std::function<bool(Stretch)>& duty) {
  Stretch sound{from, at_.newest};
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
    const RunId last = std::min(std::max(sound.after, first) + runs_per_step, at_.newest);
    if (last <= sound.after) return false;
    damaged_[sound.after] = last;
    log::error("retention passes over the runs from {} to {}: {}", sound.after + 1, last,
               error.what());
    return true;
  }
}

RunPruner::Choice RunPruner::begin_choice(Stretch stretch) {
  Choice choice{stretch};
  db_.query(R"(SELECT MAX(id), COUNT(*)
               FROM (SELECT id FROM runs WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3) AS next)",
            {stretch.after, stretch.last, runs_per_step}, [&](const sql::Row& row) {
              choice.runs_in_stretch = row.integer(1);
              choice.cut_short = row.integer(1) == runs_per_step && row.integer(0) < stretch.last;
              if (choice.cut_short) choice.stretch.last = row.integer(0);
            });
  return choice;
}

void RunPruner::choose(Choice& choice, const Groups& groups, const Wants& wants) {
  static const std::string head = fmt::format(
      R"(SELECT id, {}, group_name, octet_length(executor) + COALESCE(octet_length(message), 0) +
           COALESCE(octet_length(details), 0), {}, log_size, trigger_key, flow,
           
           CASE WHEN fire IS NULL THEN job END FROM runs)",
      protection_of_run(), flow_bytes_of_run);
  const std::int64_t overhead = overhead_in(db_.dialect()).row;
  const auto consider = [&](Fields& row) {
    if (choice.is_heavy()) return;
    const RunId id = row.number();
    const auto protection = row.number<Protection>();
    if (protection == Protection::full) return;
    const std::string_view group = row.text();
    if (protection == Protection::while_there_is_room && !at_.excess.contains(group)) return;
    const std::int64_t text_bytes = row.number();
    const std::int64_t flow_bytes = row.number();
    const std::int64_t log_bytes = row.number();
    const std::string_view key = row.text();
    const std::int64_t bytes = overhead + std::ssize(group) + text_bytes + std::ssize(key);
    if (!wants(id, group, bytes + flow_bytes)) return;

    auto sum = choice.bytes.find(group);
    if (sum == choice.bytes.end()) sum = choice.bytes.emplace(group, 0).first;
    sum->second += bytes;
    choice.ids.push_back(id);
    choice.groups.push_back(sum);
    choice.weight += bytes + flow_bytes + log_bytes;
    if (const RunId flow = row.number();
        flow != 0 && (choice.flows.empty() || choice.flows.back() != flow))
      choice.flows.push_back(flow);

    if (const JobId job = key.empty() ? 0 : row.number())
      choice.keyed.push_back({{job, std::string(key)}, id});
  };
  Select select(db_);
  select.bind(to_millis(at_.now.wall));
  select.bind(to_millis(at_.cut_off));
  select.where("id > {} AND id <= {}", {choice.stretch.after, choice.stretch.last});
  select.where_groups(groups).run(head, "ORDER BY id", consider);
  if (!choice.is_heavy()) return;
  choice.cut_short = true;
  choice.stretch.last = choice.ids.back();
}

void RunPruner::remove_chosen(const Choice& choice, Ledger& change) {
  const std::vector<RunId>& ids = choice.ids;
  if (!ids.empty()) {
    const auto among_chosen = [&](Select& select, const std::string& column) -> Select& {
      return std::ssize(ids) == choice.runs_in_stretch
                 ? select.where(column + " BETWEEN {} AND {}", {ids.front(), ids.back()})
                 : select.where_in(column, ids);
    };
    Select runs(db_);
    among_chosen(runs, "id").run("DELETE FROM runs", "", [](Fields&) {});
    for (const auto& [group, bytes] : choice.bytes) change[group].history_bytes -= bytes;
    for (const auto& [key, run] : choice.keyed) backlog_.unindex_run(key, run);

    const std::int64_t overhead = overhead_in(db_.dialect()).log_chunk;
    Select logs(db_);
    among_chosen(logs, "run")
        .run("DELETE FROM logs", "RETURNING run, length(content)", [&](Fields& row) {
          const RunId run = row.number();
          const auto place = std::ranges::lower_bound(ids, run);
          GroupUsage& usage =
              *place == run ? change[choice.groups[place - ids.begin()]->first] : change[""];
          usage.log_bytes -= overhead + row.number();
        });
    remove_flows(db_, choice.flows, change);
  }
  db_.post(R"(DELETE FROM run_blocks WHERE block >= $1 AND block < $2
                AND NOT EXISTS (SELECT 1 FROM runs WHERE id BETWEEN first_run AND last_run))",
           {choice.stretch.after / ids_per_block, choice.stretch.last / ids_per_block});
}

bool RunPruner::remove_by_age(Stretch sound) {
  const RunId expired = std::min(last_expired(sound.after), sound.last);
  if (expired <= sound.after) return false;
  Choice choice = begin_choice({sound.after, expired});
  choose(choice, {}, [](auto...) { return true; });
  remove_([&](Ledger& change) {
    remove_chosen(choice, change);
    db_.post("UPDATE installation SET pruned_to = $1", {choice.stretch.last});
  });
  for (const auto& [group, bytes] : choice.bytes) {
    if (const auto over = at_.excess.find(group); over != at_.excess.end()) over->second -= bytes;
  }
  at_.aged_to = choice.stretch.last;
  return choice.cut_short || expired - sound.after >= runs_per_step / 2;
}

RunId RunPruner::last_expired(RunId after) {
  static const std::string statement = fmt::format(
      // A run that waits or has waited is passed by the time at which it got its id.
      "SELECT id, COALESCE(accepted_at, {}) FROM runs WHERE id > $1 AND open IS NULL ORDER BY id "
      "LIMIT $2",
      end_of_run);
  RunId last = after;
  bool stopped = false;
  // Usually the first run settles it.
  for (const std::int64_t limit : {std::int64_t{1}, runs_per_step}) {
    db_.query(statement, {after, limit}, [&](const sql::Row& row) {
      const Time end = from_millis(row.integer(1));
      // A run with an implausible end goes when the runs after it do.
      stopped = stopped || (end >= at_.cut_off && end < at_.implausible);
      if (!stopped && end < at_.cut_off) last = row.integer(0);
    });
    if (stopped) break;
  }
  return last;
}

bool RunPruner::remove_by_size(std::int64_t quota) {
  for (auto& [group, frontier] : at_.frontiers) frontier = std::max(frontier, at_.aged_to);
  if (round_.empty() && !at_.excess.empty() && at_.now.steady >= next_round_) {
    for (const auto& [group, excess] : at_.excess) round_.insert(group);
    // A little for each of many groups costs as many reads as a lot.
    next_round_ = at_.now.steady + 500ms;
  }
  std::int64_t work = 0;
  for (int reads = 0;; ++reads) {
    std::erase_if(round_, [&](const std::string& group) {
      const auto over = at_.excess.find(group);
      return over == at_.excess.end() || over->second <= 0 || at_.frontiers[group] >= at_.newest;
    });
    if (round_.empty()) return false;
    if (work >= quota || reads * runs_per_step >= runs_read_for_each_removed * quota) return true;
    RunId lowest = at_.newest;
    for (const std::string& group : round_) lowest = std::min(lowest, at_.frontiers[group]);
    bool moved = false;
    const bool more = around_damage(lowest, [&](Stretch sound) {
      work += move_frontiers(sound);
      return moved = true;
    });
    if (!moved) return more;
  }
}

std::int64_t RunPruner::move_frontiers(Stretch sound) {
  struct Turn {
    RunId frontier;
    std::int64_t excess;
  };
  Choice choice = begin_choice(sound);
  ByGroup<Turn> turns;
  std::vector<std::string> groups;
  for (const std::string& group : round_) {
    if (at_.frontiers[group] >= choice.stretch.last) continue;
    turns[group] = {at_.frontiers[group], at_.excess[group]};
    groups.push_back(group);
  }
  choose(choice, std::move(groups), [&](RunId id, std::string_view group, std::int64_t bytes) {
    const auto turn = turns.find(group);
    if (turn == turns.end() || turn->second.excess <= 0 || id <= turn->second.frontier)
      return false;
    turn->second = {id, turn->second.excess - bytes};
    return true;
  });
  const RunId last = choice.stretch.last;
  const RunId reached = choice.ids.empty() ? std::min(skip_other_groups(last), sound.last) : last;
  for (auto& [group, turn] : turns) {
    if (turn.excess > 0) turn.frontier = std::max(turn.frontier, reached);
  }
  remove_([&](Ledger& change) {
    remove_chosen(choice, change);
    forget_blocks(choice, reached);
    for (const auto& [group, turn] : turns) {
      if (turn.frontier > at_.frontiers[group]) change[group].pruned_to = turn.frontier;
    }
  });
  for (const auto& [group, turn] : turns) {
    at_.frontiers[group] = turn.frontier;
    at_.excess[group] = turn.excess;
  }
  return choice.is_heavy() ? runs_per_step : std::ssize(choice.ids);
}

/// How far past `after` the blocks show no run of a group in the round.
RunId RunPruner::skip_other_groups(RunId after) {
  RunId reached = after;
  bool found = false;
  db_.query("SELECT block, group_name FROM run_blocks WHERE block >= $1 ORDER BY block LIMIT $2",
            {after / ids_per_block, runs_per_step}, [&](const sql::Row& row) {
              if (found) return;
              reached = std::max(reached, row.integer(0) * ids_per_block - 1);
              found = round_.contains(row.text(1));
            });
  return reached;
}

/// The blocks that a frontier has left may still hold runs, but of other groups.
void RunPruner::forget_blocks(const Choice& choice, RunId reached) {
  std::set<std::int64_t> blocks{choice.stretch.after / ids_per_block};
  for (const RunId id : choice.ids) blocks.insert(blocks.end(), id / ids_per_block);
  blocks.erase(reached / ids_per_block);
  for (const std::int64_t block : blocks) {
    // A waiting run's row may name the group that its job has left.
    db_.post(R"(DELETE FROM run_blocks WHERE block = $1
                  AND group_name NOT IN (SELECT group_name FROM runs WHERE id BETWEEN $2 AND $3)
                  AND NOT EXISTS (SELECT 1 FROM runs WHERE id BETWEEN $2 AND $3 AND lane IS NOT NULL))",
             {block, block * ids_per_block, (block + 1) * ids_per_block - 1});
  }
}

bool RunPruner::sweep(Stretch sound, RunId frontier) {
  const Tick now = at_.now.steady;
  Choice choice = begin_choice({sound.after, std::min(sound.last, frontier)});
  choose(choice, {}, [&](RunId id, std::string_view group, std::int64_t) {
    const auto own = at_.frontiers.find(group);
    return id <= (own != at_.frontiers.end() ? own->second : at_.aged_to);
  });
  remove_([&](Ledger& change) { remove_chosen(choice, change); });
  if (swept_to_ == 0) sweep_began_ = now;
  swept_to_ = choice.stretch.last < frontier ? choice.stretch.last : 0;
  // Millions of runs that stay may lie before the next that can go. When room is short it hurries
  // past them, and rests between rounds instead.
  const bool pressed = !at_.excess.empty();
  const bool fruitful = std::ssize(choice.ids) >= runs_per_step / 16 || choice.is_heavy();
  const bool hurries = fruitful || (pressed && choice.cut_short);
  const Duration rest = pressed ? std::clamp<Duration>(10 * (now - sweep_began_), 1s, 10min) : 1s;
  next_sweep_ = now + (hurries ? 0ms : rest);
  return hurries;
}

}  // namespace rota::store
