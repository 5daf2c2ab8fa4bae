#include "scheduler/store/log_retention.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/store/run_retention.hpp"
#include "scheduler/store/select.hpp"

namespace rota::store {
namespace {

constexpr std::size_t chunks_per_read = 1024;
constexpr int log_reads_per_step = 4;
constexpr int cuts_per_step = 64;
/// A log that is spared keeps at least this much of its end.
constexpr std::int64_t shortest_tail = 4096;
/// A shorter log goes whole or not at all.
constexpr std::int64_t long_log_bytes = 4 << 20;

}  // namespace

void LogPruner::note(const Batch& batch) {
  if (searches_.empty()) return;
  for (const auto* runs : {&batch.new_runs, &batch.changed_runs}) {
    for (const Run& run : *runs) {
      const auto found = run.log_size > 0 ? searches_.find(run.group) : searches_.end();
      if (found == searches_.end()) continue;
      Search& search = found->second;
      search.none_up_to = std::min(search.none_up_to, run.id - 1);
      if (!run.open) search.go_back_to = std::min(search.go_back_to, run.id - 1);
    }
  }
}

bool LogPruner::step(ByGroup<std::int64_t> excess, std::int64_t quota, Tick now) {
  excess_ = std::move(excess);
  quota_ = quota;
  now_ = now;
  starts_over_ = false;
  const auto any_search = [&](auto holds) {
    for (auto& [group, search] : searches_) {
      const auto over = excess_.find(group);
      if (over != excess_.end() && over->second > 0) continue;
      search.in_round = false;
      search.cut_to = 0;
      search.spared = {};
    }
    return std::ranges::any_of(searches_, [&](const auto& entry) { return holds(entry.second); });
  };
  const auto is_searching = [](const Search& search) { return search.in_round; };
  try {
    if (!any_search(is_searching)) begin_round();
    for (auto& [group, search] : searches_) {
      if (search.cut_to > 0) cut_spared(group, search);
    }
    for (int reads = 0; reads < log_reads_per_step && quota_ > 0 && any_search(is_searching);
         ++reads) {
      search_on();
    }
  } catch (...) {
    forget();  // The searches have passed logs that are still there.
    throw;
  }
  return any_search([](const Search& search) { return search.in_round || search.cut_to > 0; }) ||
         starts_over_;
}

void LogPruner::begin_round() {
  for (const auto& [group, excess] : excess_) {
    Search& search = searches_[group];
    if (search.cut_to > 0 || now_ < search.rests_until) continue;
    search.passed = std::min(search.passed, std::exchange(search.go_back_to, Search().go_back_to));
    if (now_ >= search.next_start_over) {
      search.passed = search.none_up_to;
      search.next_start_over = now_ + 10min;
    }
    search.in_round = true;
    search.from_start = search.passed <= search.none_up_to;
    search.spared.clear();
  }
}

void LogPruner::search_on() {
  RunId after = std::numeric_limits<RunId>::max();
  for (const auto& [group, search] : searches_) {
    if (search.in_round) after = std::min(after, search.passed);
  }
  std::vector<Chunk> chunks = read_chunks("run > $1", {after});
  bool at_end = chunks.size() < chunks_per_read;
  // The last log may have been read in part.
  const bool one_log = !at_end && chunks.front().run == chunks.back().run;
  if (!at_end && !one_log) {
    std::erase_if(chunks,
                  [last = chunks.back().run](const Chunk& chunk) { return chunk.run == last; });
  }

  std::unordered_map<RunId, Owner> owners = owners_of(chunks);
  Doomed doomed;
  RunId reached = after;
  for (auto first = chunks.cbegin(); first != chunks.cend();) {
    const RunId run = first->run;
    const auto end =
        std::find_if(first, chunks.cend(), [&](const Chunk& chunk) { return chunk.run != run; });
    if (quota_ <= 0 || !consider({first, end}, owners[run], doomed) ||
        (one_log && !doomed.keys.empty())) {
      at_end = false;
      break;
    }
    reached = run;
    first = end;
  }
  remove(doomed);
  for (auto& [group, search] : searches_) {
    if (!search.in_round) continue;
    pass_to(reached, search);
    if (at_end && excess_[group] > 0) end_search(group, search);
  }
}

bool LogPruner::consider(std::span<const Chunk> log, const Owner& owner, Doomed& doomed) {
  const RunId run = log.front().run;
  const auto found = searches_.find(owner.group);
  if (found == searches_.end() || !found->second.in_round || run <= found->second.passed)
    return true;
  Search& search = found->second;
  pass_to(run - 1, search);
  if (excess_[owner.group] <= 0) {
    search.in_round = false;
  } else if (owner.spared) {
    search.passed = run;
    if (search.from_start && owner.log_size - log.front().start > shortest_tail) {
      const std::int64_t read = log.back().start + log.back().size - log.front().start;
      search.spared.push_back({run, log.front().start, owner.log_size, read / std::ssize(log)});
    }
  } else {
    for (const Chunk& chunk : log) {
      if (quota_ <= 0 && chunk.start - log.front().start >= long_log_bytes) return false;
      doom(chunk, owner.group, doomed);
    }
  }
  return true;
}

/// The group has no log left between where its search is and `run`.
void LogPruner::pass_to(RunId run, Search& search) {
  if (search.passed <= search.none_up_to) search.none_up_to = std::max(search.none_up_to, run);
  search.passed = std::max(search.passed, run);
}

void LogPruner::end_search(const std::string& group, Search& search) {
  search.in_round = false;
  search.passed = search.none_up_to;
  if (!search.from_start) {
    starts_over_ = true;
  } else if (search.spared.empty()) {
    search.rests_until = now_ + 1s;
  } else {
    std::vector<std::int64_t> sizes;
    std::int64_t text = 0;
    std::int64_t chunks = 0;
    for (const Spared& log : search.spared) {
      text += sizes.emplace_back(log.end - log.start);
      chunks += sizes.back() / std::max<std::int64_t>(log.usual_chunk, 1);
    }
    // The excess is not all text, and cutting too deep would leave it all to the first logs.
    const std::int64_t counted = text + chunks * overhead_in(db_.dialect()).log_chunk;
    const double kept = 1 - static_cast<double>(excess_[group]) / static_cast<double>(counted);
    const auto room = static_cast<std::int64_t>(kept * static_cast<double>(text));
    search.cut_to = std::max(fair_level(std::move(sizes), room), shortest_tail);
    std::erase_if(search.spared,
                  [&](const Spared& log) { return log.end - log.start <= search.cut_to; });
  }
}

void LogPruner::cut_spared(const std::string& group, Search& search) {
  Doomed doomed;
  for (int cuts = 0; cuts < cuts_per_step && quota_ > 0 && !search.spared.empty(); ++cuts) {
    const Spared log = search.spared.back();
    const std::vector<Chunk> chunks =
        read_chunks("run = $1 AND start < $2", {log.run, log.end - search.cut_to});
    for (const Chunk& chunk : chunks) {
      if (quota_ > 0 && log.end - chunk.start - chunk.size >= shortest_tail)
        doom(chunk, group, doomed);
    }
    if (quota_ <= 0 || chunks.size() == chunks_per_read) break;
    search.spared.pop_back();
  }
  remove(doomed);
  if (search.spared.empty()) search.cut_to = 0;
}

std::vector<LogPruner::Chunk> LogPruner::read_chunks(std::string_view condition,
                                                     std::initializer_list<sql::Parameter> values) {
  std::vector<Chunk> chunks;
  db_.query(
      fmt::format(
          "SELECT run, start, length(content) FROM logs WHERE {} ORDER BY run, start LIMIT {}",
          condition, chunks_per_read),
      values, [&](const sql::Row& row) {
        chunks.push_back({row.integer(0), row.integer(1), row.integer(2)});
      });
  return chunks;
}

std::unordered_map<RunId, LogPruner::Owner> LogPruner::owners_of(const std::vector<Chunk>& chunks) {
  static const std::string head = fmt::format(
      "SELECT id, group_name, CASE WHEN open IS NOT NULL OR {} THEN 1 ELSE 0 END, log_size FROM "
      "runs",
      is_latest_failure());
  std::unordered_map<RunId, Owner> owners;
  const auto look_up = [&](const std::vector<RunId>& runs) {
    try {
      Select(db_).where_in("id", runs).run(head, "", [&](Fields& row) {
        Owner& owner = owners[row.number()];
        owner = {std::string(row.text()), row.number<bool>(), row.number()};
      });
      return true;
    } catch (const Error& error) {
      if (!is_damage(error)) throw;
      return false;
    }
  };
  std::vector<RunId> runs;
  for (const Chunk& chunk : chunks) {
    if (runs.empty() || runs.back() != chunk.run) runs.push_back(chunk.run);
  }
  if (runs.empty() || look_up(runs)) return owners;
  // Nobody can read the log of a run on a damaged page. The largest group is its likeliest owner.
  const auto largest =
      std::ranges::max_element(excess_, {}, [](const auto& entry) { return entry.second; });
  for (const RunId run : runs) {
    if (!look_up({run})) owners[run] = {largest->first};
  }
  return owners;
}

void LogPruner::doom(const Chunk& chunk, const std::string& group, Doomed& doomed) {
  const std::int64_t bytes = overhead_in(db_.dialect()).log_chunk + chunk.size;
  doomed.keys.insert(doomed.keys.end(), {chunk.run, chunk.start});
  doomed.bytes[group] += bytes;
  excess_[group] -= bytes;
  quota_ -= bytes;
}

void LogPruner::remove(const Doomed& doomed) {
  static const Table table = Table::of("logs", "run start");
  if (doomed.keys.empty()) return;
  remove_([&](Ledger& change) {
    db_.erase(table, doomed.keys);
    for (const auto& [group, bytes] : doomed.bytes) change[group].log_bytes -= bytes;
  });
}

}  // namespace rota::store
