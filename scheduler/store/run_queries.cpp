// Finding runs in a history that has no index for the usual run. See the schema for what it has.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "scheduler/store/backlog_store.hpp"
#include "scheduler/store/queries.hpp"
#include "scheduler/store/select.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {
namespace {

/// A waiting run goes with its job to another group, though its row says so only when it changes.
constexpr std::string_view group_of_run =
    "CASE WHEN lane IS NULL THEN group_name ELSE (SELECT lanes.group_name FROM lanes WHERE "
    "lanes.id = lane) END";

struct IdRange {
  RunId first = 0;
  RunId last = 0;
};

/// One way to the runs in some states.
struct Path {
  enum class Kind : std::uint8_t { table, chain, index, backlog, key } kind = Kind::table;
  std::vector<RunState> states;
  std::string_view index;
  /// Repeats the index's own condition, which is how a database knows that it may use it.
  std::string condition;
};

/// Between them, they reach every run that the filter may match.
std::vector<Path> paths_for(const RunFilter& filter) {
  constexpr auto index = Path::Kind::index;
  if (filter.key) return {{Path::Kind::key, filter.states}};
  if (filter.fire) {
    return {{index, filter.states, "runs_by_fire", "fire = {}"},
            {index, filter.states, "", "id = {}"}};
  }
  if (filter.flow) return {{index, filter.states, "runs_by_flow", "flow IS NOT NULL"}};
  const Path::Kind usual = filter.job ? Path::Kind::chain : Path::Kind::table;
  if (filter.states.empty()) return {{usual}};
  std::vector<Path> paths;
  for (const RunState state : filter.states) {
    if (state == RunState::succeeded) {
      paths.push_back({usual, {state}});
    } else if (is_finished(state)) {
      paths.push_back({index,
                       {state},
                       filter.job ? "runs_unsuccessful_by_job" : "runs_unsuccessful",
                       in_runs_unsuccessful()});
    } else {
      paths.push_back({index, {state}, "runs_open", "open IS NOT NULL"});
      if (state == RunState::pending)
        paths.push_back({Path::Kind::backlog, {state}, "runs_waiting", "lane IS NOT NULL"});
    }
  }
  return paths;
}

/// Follows one path from the newest run down, until it has enough runs or has looked for long.
class RunSearch {
 public:
  RunSearch(Connection& db, const RunFilter& filter, const Path& path, const Paging& paging)
      : db_(db), filter_(filter), path_(path), wanted_(rows_to_fetch(paging)) {
    if (path.kind == Path::Kind::key) {
      follow_key(highest_id(paging));
      return;
    }
    if (path.kind == Path::Kind::backlog) {
      scan_in_steps(extent_of_lanes(highest_id(paging)), path.index, path.condition);
      return;
    }
    if (!blocks_help()) {
      follow({1, highest_id(paging)});
      return;
    }
    for (RunId highest = highest_id(paging); highest > 0 && !found_enough() && !tired(highest);) {
      const std::vector<IdRange> ranges = candidate_ranges(highest);
      for (const IdRange range : ranges) follow(range);
      highest = ranges.empty() ? 0 : ranges.back().first - 1;
    }
  }

  const std::vector<RunId>& found() const { return found_; }
  /// The highest id that it gave up before reaching, or zero.
  RunId unsearched() const { return unsearched_; }

 private:
  bool found_enough() const { return std::ssize(found_) >= wanted_; }

  bool tired(RunId next) {
    constexpr int fewest_steps = 32;
    if (unsearched_ == 0 && ++steps_ > fewest_steps && read_clocks().steady > deadline_) {
      unsearched_ = next;
    }
    return unsearched_ != 0;
  }

  void follow(IdRange range) {
    if (found_enough() || tired(range.last)) return;
    path_.kind == Path::Kind::chain ? walk_chain(range) : scan(range, path_.index, path_.condition);
  }

  bool blocks_help() const {
    if (filter_.fire || filter_.flow || path_.index == "runs_open") return false;
    return filter_.groups || filter_.executor || filter_.from || filter_.to ||
           (path_.kind != Path::Kind::index && !path_.states.empty());
  }

  /// The next stretches of ids that `run_blocks` does not rule out, from `highest` down.
  std::vector<IdRange> candidate_ranges(RunId highest) {
    Select select(db_);
    select.where("block <= {} AND first_run <= {}", {highest / ids_per_block, highest});
    select.where_groups(filter_.groups).where_set("executor = {}", filter_.executor);
    if (filter_.from) select.where("latest >= {}", {to_millis(*filter_.from)});
    if (filter_.to) select.where("earliest < {}", {to_millis(*filter_.to)});
    if (!path_.states.empty()) select.where("states & {} <> 0", {state_bits(path_.states)});
    // Neighbours are joined: a chain costs much to enter, and a scan checks the time between
    // ranges.
    const bool chain = path_.kind == Path::Kind::chain;
    const RunId widest_gap = chain ? 16 * ids_per_block : 256;
    const RunId longest = chain ? highest : 4 * ids_per_block;
    std::vector<IdRange> ranges;
    select.run("SELECT MIN(first_run), MAX(last_run) FROM run_blocks",
               "GROUP BY block ORDER BY block DESC LIMIT 64", [&](Fields& row) {
                 const IdRange range{row.number(), std::min(row.number(), highest)};
                 if (!ranges.empty() && ranges.back().first - range.last <= widest_gap &&
                     ranges.back().last - range.first <= longest) {
                   ranges.back().first = range.first;
                 } else {
                   ranges.push_back(range);
                 }
               });
    return ranges;
  }

  void apply_filter(Select& select, IdRange range) const {
    select.where("runs.id BETWEEN {} AND {}", {range.first, range.last});
    select.where_groups(filter_.groups, group_of_run).where_set("job = {}", filter_.job);
    select.where_set("executor = {}", filter_.executor).where_set("flow = {}", filter_.flow);
    if (filter_.from) select.where("scheduled_at >= {}", {to_millis(*filter_.from)});
    if (filter_.to) select.where("scheduled_at < {}", {to_millis(*filter_.to)});
    if (std::ranges::count(path_.states, RunState::pending) > 0) {
      select.where(
          "NOT EXISTS (SELECT 1 FROM lanes WHERE lanes.id = lane AND cancelled_at IS NOT NULL)");
    }
    if (path_.states.size() == 1) {
      select.where(state_is(path_.states.front()));
    } else if (!path_.states.empty()) {
      select.where_state_among("state", path_.states);
    }
  }

  void scan(IdRange range, std::string_view index, std::string_view condition) {
    Select select(db_);
    if (filter_.fire) {
      select.where(condition, {*filter_.fire}).where("COALESCE(fire, id) = {}", {*filter_.fire});
    } else if (!condition.empty()) {
      select.where(condition);
    }
    apply_filter(select, range);
    select.run("SELECT id FROM runs" + indexed_by(db_, index),
               "ORDER BY id DESC LIMIT " + select.bind(wanted_ - std::ssize(found_)),
               [&](Fields& row) { found_.push_back(row.number()); });
  }

  /// For a range in which few of very many rows may match.
  void scan_in_steps(IdRange range, std::string_view index, std::string_view condition) {
    while (range.last >= range.first && !found_enough() && !tired(range.last)) {
      // Ids can have wide gaps.
      range.last =
          query_integer(
              db_,
              fmt::format("SELECT id FROM runs{} WHERE {} AND id <= $1 ORDER BY id DESC LIMIT 1",
                          indexed_by(db_, index), condition),
              {range.last})
              .value_or(0);
      const RunId first = std::max(range.first, range.last - ids_per_block);
      scan({first, range.last}, index, condition);
      range.last = first - 1;
    }
  }

  IdRange extent(Select& select, RunId highest) {
    IdRange range{1, 0};
    select.run("SELECT MIN(first_run), MAX(last_run) FROM backlog_extents", "", [&](Fields& row) {
      range = {std::max<RunId>(row.number(), 1), std::min(row.number(), highest)};
    });
    return range;
  }

  /// Where the runs are that wait in the lanes that the filter takes.
  IdRange extent_of_lanes(RunId highest) {
    Select select(db_);
    select.where("cancelled_at IS NULL")
        .where_groups(filter_.groups)
        .where_set("job = {}", filter_.job);
    return extent(
        select.where("job IN (SELECT job FROM lanes WHERE " + select.take_conditions() + ")"),
        highest);
  }

  void follow_key(RunId highest) {
    constexpr std::size_t ids_in_step = 1024;
    while (highest > 0 && !found_enough() && !tired(highest)) {
      const std::vector<RunId> ids =
          runs_with_key(db_, {filter_.job.value_or(0), *filter_.key}, highest, ids_in_step);
      Select select(db_);
      select.where_in("id", ids)
          .where("trigger_key = {}", {*filter_.key})
          .where_set("id = {}", filter_.fire);
      apply_filter(select, {1, highest});
      select.run("SELECT id FROM runs" + indexed_by(db_, ""), "",
                 [&](Fields& row) { found_.push_back(row.number()); });
      highest = ids.size() == ids_in_step ? ids.back() - 1 : 0;
    }
  }

  /// A run of the job at or a little above `id`, or else its newest.
  RunId chain_entry(RunId id) {
    return query_integer(db_,
                         fmt::format(R"(SELECT COALESCE(
        (SELECT id FROM runs WHERE id = $2 AND job = $1),
        (SELECT id FROM runs{} WHERE job = $1 AND id >= $2 AND (number + job) % {} = 0
         ORDER BY id LIMIT 1),
        (SELECT last_run FROM job_statuses WHERE job = $1),
        (SELECT last_run FROM deleted_jobs WHERE id = $1)))",
                                     indexed_by(db_, "runs_landmarks"), runs_per_landmark),
                         {*filter_.job, id})
        .value_or(0);
  }

  void walk_chain(IdRange range) {
    RunId next = chain_entry(range.last);
    for (std::int64_t links = wanted_; next >= range.first && !found_enough(); links = 512) {
      if (next < range.last && tired(next)) return;
      const RunId start = next;
      next = follow_links(start, links, range);
      if (next != start) continue;
      // Retention has broken the chain here. Only runs that it had to spare are older.
      return find_spared({range.first, std::min(start, range.last)});
    }
  }

  void find_spared(IdRange range) {
    const auto frontier = query_integer(
        db_,
        "SELECT GREATEST(pruned_to, (SELECT MAX(pruned_to) FROM group_usage)) FROM installation");
    range.last = std::min(range.last, frontier.value_or(0));
    Select select(db_);
    const IdRange waited = extent(select.where("job = {}", {*filter_.job}), range.last);
    // The searches may find the same runs, or each the newest, so all get the whole room.
    const std::vector<RunId> earlier = found_;
    std::vector<RunId> all;
    const auto gather = [&] {
      std::ranges::copy(std::exchange(found_, earlier), std::back_inserter(all));
    };
    scan(range, "runs_open", "open IS NOT NULL");
    gather();
    scan(range, "runs_unsuccessful_by_job", in_runs_unsuccessful());
    gather();
    scan_in_steps({std::max(range.first, waited.first), waited.last}, "", "TRUE");
    gather();
    std::ranges::sort(all, std::greater());
    all.erase(std::unique(all.begin(), all.end()), all.end());
    found_ = std::move(all);
  }

  /// Returns the run after the last that it visited.
  RunId follow_links(RunId start, std::int64_t links, IdRange range) {
    Select select(db_);
    apply_filter(select, range);
    const std::string matches = select.take_conditions();
    RunId next = start;
    select.run(fmt::format(R"(WITH RECURSIVE chain (run, earlier, matches, links) AS (
          SELECT id, previous, CASE WHEN {0} THEN 1 ELSE 0 END, 1 FROM runs WHERE id = {1}
          UNION ALL
          SELECT id, previous, CASE WHEN {0} THEN 1 ELSE 0 END, links + 1
          FROM chain JOIN runs ON id = earlier WHERE links < {2})
        SELECT run, earlier, matches FROM chain)",
                           matches, select.bind(start), select.bind(links)),
               "", [&](Fields& row) {
                 const RunId id = row.number();
                 next = row.number();
                 if (row.number<bool>()) found_.push_back(id);
               });
    return next;
  }

  Connection& db_;
  const RunFilter& filter_;
  const Path& path_;
  const std::int64_t wanted_;
  const Tick deadline_ = read_clocks().steady + 60ms;
  int steps_ = 0;
  std::vector<RunId> found_;
  RunId unsearched_ = 0;
};

/// Gives the runs in lanes what their lanes say of them.
void explain_lanes(Connection& db, std::vector<ListedRun>& runs) {
  std::map<LaneId, std::vector<StoredLane>> lanes;
  const Time now = wall_now();
  for (auto& [run, job_name] : runs) {
    if (run.lane == 0) continue;
    const auto [entry, is_new] = lanes.try_emplace(run.lane);
    if (is_new)
      entry->second =
          read_rows(db, tables::stored_lanes(), stored_lane_from, "id = $1", {run.lane});
    for (const auto& [lane, cancellation] : entry->second) {
      run.group = lane.group;
      cancellation ? apply_cancellation(run, *cancellation) : explain_waiting(run, lane, now);
    }
  }
}

/// Newest first.
std::vector<ListedRun> fetch_runs(Connection& db, Select& select) {
  static const std::string head = fmt::format(
      R"(SELECT {}, COALESCE((SELECT name FROM jobs WHERE jobs.id = runs.job),
                             (SELECT name FROM deleted_jobs WHERE deleted_jobs.id = runs.job))
         FROM runs)",
      tables::runs().column_list());
  std::vector<ListedRun> runs;
  select.run(head, "ORDER BY id DESC", [&](Fields& row) {
    runs.push_back({run_from(row), std::string(row.text())});
  });
  explain_lanes(db, runs);
  return runs;
}

}  // namespace

std::optional<ListedRun> find_run(Connection& db, RunId id) {
  std::vector<ListedRun> runs = fetch_runs(db, Select(db).where("id = {}", {id}));
  if (runs.empty()) return std::nullopt;
  return std::move(runs.front());
}

std::vector<ListedRun> find_runs(Connection& db, const std::vector<RunId>& ids) {
  std::vector<ListedRun> runs = fetch_runs(db, Select(db).where_in("id", ids));
  std::ranges::reverse(runs);
  return runs;
}

Page<ListedRun> list_runs(Connection& db, const RunFilter& filter, const Paging& paging) {
  std::vector<RunId> ids;
  RunId resume_at = 0;
  for (const Path& path : paths_for(filter)) {
    const RunSearch search(db, filter, path, paging);
    ids.insert(ids.end(), search.found().begin(), search.found().end());
    resume_at = std::max(resume_at, search.unsearched());
  }
  std::erase_if(ids, [&](RunId id) { return id <= resume_at; });
  std::sort(ids.begin(), ids.end(), std::greater());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  const auto keep = [&](std::size_t count) {
    if (ids.size() <= count) return;
    resume_at = ids[count];
    ids.resize(count);
  };
  keep(paging.limit);
  keep(count_for_page(db, {"runs", "id", "details"}, ids));
  std::vector<ListedRun> runs = fetch_runs(db, Select(db).where_in("id", ids));
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < runs.size() && bytes < full_page_bytes; ++count) {
    bytes += static_cast<std::size_t>(runs[count].run.details->inputs.bytes);
  }
  if (count < runs.size()) resume_at = runs[count].run.id;
  runs.resize(count);
  return {std::move(runs), resume_at == 0 ? "" : std::to_string(resume_at)};
}

UnfinishedCounts count_unfinished_runs(Connection& db, const Groups& groups) {
  UnfinishedCounts counts;
  Select select(db);
  select.where("open IS NOT NULL").where_groups(groups);
  select.run("SELECT state, COUNT(*) FROM runs", "GROUP BY state", [&](Fields& row) {
    const auto state = row.number<RunState>();
    if (state == RunState::pending) counts.pending = row.number();
    if (state == RunState::running) counts.running = row.number();
  });
  Select lanes(db);
  lanes.where("cancelled_at IS NULL").where_groups(groups);
  lanes.run("SELECT SUM(fire_count) FROM lanes", "",
            [&](Fields& row) { counts.pending += row.number(); });
  return counts;
}

}  // namespace rota::store
