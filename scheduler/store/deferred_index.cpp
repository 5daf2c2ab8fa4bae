#include "scheduler/store/deferred_index.hpp"

#include <boost/endian/arithmetic.hpp>
#include <cstring>
#include <limits>
#include <set>

#include "scheduler/store/select.hpp"

namespace rota::store {
namespace {

using Entry = DeferredIndex::Entry;

/// Reading a row of the log costs about as much as this many changes in it.
constexpr std::size_t weight_of_log_row = 32;
constexpr std::int64_t lowest_number = std::numeric_limits<std::int64_t>::min();

struct LoggedChange {
  /// Twice the owner, plus one if the entry is added.
  boost::endian::little_int64_t owner_and_presence;
  boost::endian::little_int64_t sort;
  boost::endian::little_int64_t id;
};

const Table& index_table() {
  static const Table table =
      Table::of("deferred_index", "owner sort id").with("ON CONFLICT DO NOTHING");
  return table;
}

/// Returns the id of the last row.
template <class Visit>
std::int64_t read_index_log(Connection& db, Visit visit) {
  std::int64_t last = 0;
  db.query("SELECT id, changes FROM deferred_index_log ORDER BY id", {}, [&](const sql::Row& row) {
    last = row.integer(0);
    for (std::string_view rest = row.text(1); rest.size() >= sizeof(LoggedChange);
         rest.remove_prefix(sizeof(LoggedChange))) {
      LoggedChange logged;
      std::memcpy(logged.owner_and_presence.data(), rest.data(), 8);
      std::memcpy(logged.sort.data(), rest.data() + 8, 8);
      std::memcpy(logged.id.data(), rest.data() + 16, 8);
      visit(Entry{logged.owner_and_presence >> 1, logged.sort, logged.id},
            (logged.owner_and_presence & 1) != 0);
    }
  });
  return last;
}

}  // namespace

void DeferredIndex::load() {
  if (loaded_) return;
  forget();
  last_log_row_ = read_index_log(db_, [this](const Entry& entry, bool present) {
    changes_.insert_or_assign(changes_.end(), entry, Change{present});
    ++log_weight_;
  });
  log_weight_ +=
      weight_of_log_row * query_integer(db_, "SELECT COUNT(*) FROM deferred_index_log").value_or(0);
  loaded_ = true;
}

void DeferredIndex::forget() {
  loaded_ = false;
  changes_.clear();
  unlogged_.clear();
  log_weight_ = 0;
  sweep_.reset();
}

void DeferredIndex::change(const Entry& entry, bool present) {
  load();
  const LoggedChange logged{entry.owner * 2 + (present ? 1 : 0), entry.sort, entry.id};
  unlogged_.append(reinterpret_cast<const char*>(&logged), sizeof logged);
  const auto known = changes_.try_emplace(entry, Change{.maybe_in_table = !present}).first;
  known->second.present = present;
  if (!present && !known->second.maybe_in_table) changes_.erase(known);
}

void DeferredIndex::write(std::size_t at_least) {
  static const Table log = Table::of("deferred_index_log", "id changes:bytes");
  const std::size_t count = unlogged_.size() / sizeof(LoggedChange);
  if (count > 0) {
    Rows rows(db_, log);
    rows.add({++last_log_row_, unlogged_});
    rows.flush();
    unlogged_.clear();
    log_weight_ += count + weight_of_log_row;
  }
  if (!sweep_ && (changes_.size() >= capacity_ || log_weight_ >= 2 * capacity_)) {
    sweep_ = {{lowest_number}, last_log_row_};
    log_weight_ = 0;
  }
  // At twice the pace of the changes, it ends before many more have come.
  if (sweep_) sweep(2 * count + at_least);
}

void DeferredIndex::sweep(std::size_t count) {
  Rows added(db_, index_table());
  std::vector<sql::Parameter> removed;
  auto next = changes_.lower_bound(sweep_->next);
  for (; count > 0 && next != changes_.end(); --count, next = changes_.erase(next)) {
    const auto& [owner, sort, id] = next->first;
    if (next->second.present) {
      added.add({owner, sort, id});
    } else {
      removed.insert(removed.end(), {owner, sort, id});
    }
  }
  added.flush();
  if (!removed.empty()) db_.erase(index_table(), removed);
  if (next != changes_.end()) {
    sweep_->next = next->first;
    return;
  }
  db_.post("DELETE FROM deferred_index_log WHERE id <= $1", {sweep_->covers});
  sweep_.reset();
}

std::vector<Entry> DeferredIndex::scan(Entry from, std::size_t limit) {
  load();
  std::vector<Entry> found;
  auto change = changes_.lower_bound(from);
  const auto take_changes_before = [&](const Entry& end) {
    for (; change != changes_.end() && change->first < end && found.size() < limit; ++change) {
      if (change->second.present) found.push_back(change->first);
    }
  };
  // Removals that the table has yet to hear of can hide any number of its rows.
  for (std::size_t asked = limit; found.size() < limit;
       asked = std::min(4 * asked, capacity_ + limit)) {
    std::size_t given = 0;
    db_.query(R"(SELECT sort, id FROM deferred_index WHERE owner = $1 AND (sort, id) >= ($2, $3)
                 ORDER BY sort, id LIMIT $4)",
              {from.owner, from.sort, from.id, static_cast<std::int64_t>(asked)},
              [&](const sql::Row& row) {
                ++given;
                const Entry stored{from.owner, row.integer(0), row.integer(1)};
                take_changes_before(stored);
                const bool changed = change != changes_.end() && change->first == stored;
                if (!changed && found.size() < limit) found.push_back(stored);
                from = {stored.owner, stored.sort, stored.id + 1};
              });
    if (given < asked) break;
  }
  take_changes_before({from.owner + 1, lowest_number, lowest_number});
  return found;
}

std::vector<std::int64_t> DeferredIndex::highest_ids(std::int64_t owner,
                                                     const std::vector<std::int64_t>& sorts) {
  load();
  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> not_in_memory;
  for (const std::int64_t sort : sorts) {
    // Ids rise with time, and a sweep takes the lower ones first.
    auto last = changes_.lower_bound({owner, sort + 1, lowest_number});
    const bool in_memory = last != changes_.begin() && (--last)->first.owner == owner &&
                           last->first.sort == sort && last->second.present;
    in_memory ? ids.push_back(last->first.id) : not_in_memory.push_back(sort);
  }
  if (not_in_memory.empty()) return ids;
  std::ranges::sort(not_in_memory);
  Select select(db_);
  const std::string owned = select.bind(owner);
  select.run("SELECT (SELECT MAX(deferred_index.id) FROM deferred_index WHERE owner = " + owned +
                 " AND sort = value) FROM " + select.bind_list(not_in_memory),
             "", [&](Fields& row) {
               if (const auto id = row.maybe_number()) ids.push_back(*id);
             });
  return ids;
}

std::vector<std::int64_t> DeferredIndex::ids_down_from(Connection& db, Entry last,
                                                       std::size_t limit) {
  std::set<std::int64_t, std::greater<>> ids;
  db.query(
      "SELECT id FROM deferred_index WHERE owner = $1 AND sort = $2 AND id <= $3 ORDER BY id DESC "
      "LIMIT $4",
      {last.owner, last.sort, last.id, static_cast<std::int64_t>(limit)},
      [&](const sql::Row& row) { ids.insert(row.integer(0)); });
  read_index_log(db, [&](const Entry& entry, bool present) {
    if (present && entry.owner == last.owner && entry.sort == last.sort && entry.id <= last.id)
      ids.insert(entry.id);
  });
  return {ids.begin(),
          std::next(ids.begin(), static_cast<std::ptrdiff_t>(std::min(limit, ids.size())))};
}

}  // namespace rota::store
