#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/store/database.hpp"

namespace rota::store {

/// An ordered set in the database that takes scattered changes at the cost of appending them.
///
/// A B-tree dirties a page for each random key. So a commit only appends its changes to a log, as
/// one row, and keeps them in memory. When many have gathered, a sweep moves them into the table in
/// sorted order, a slice with each commit, and then drops the log that it has covered. Reads merge
/// the table with memory. Memory and the log are bounded, whatever the size of the set.
///
/// It belongs to the writer's thread, and every member runs inside the writer's transaction.
class DeferredIndex {
 public:
  struct Entry {
    std::int64_t owner = 0;
    std::int64_t sort = 0;
    std::int64_t id = 0;

    auto operator<=>(const Entry&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  /// A sweep begins when `capacity` changes are in memory.
  explicit DeferredIndex(Database& db, std::size_t capacity = 131'072)
      : db_(db), capacity_(capacity) {}

  /// The entry must not be in the set.
  void add(const Entry& entry) { change(entry, true); }
  void remove(const Entry& entry) { change(entry, false); }
  /// Stores the changes so far, and sweeps in proportion to them, or `at_least` so many.
  void write(std::size_t at_least = 64);
  bool is_sweeping() const { return sweep_.has_value(); }
  /// After a transaction that may not have been committed: the next use reads the log again.
  void forget();

  /// The first entries of `from`'s owner that are not before it, in order.
  std::vector<Entry> scan(Entry from, std::size_t limit);
  /// The highest id for each of the `sorts` that has one, in no order. It may have been removed.
  std::vector<std::int64_t> highest_ids(std::int64_t owner, const std::vector<std::int64_t>& sorts);

  /// For any connection: the highest ids up to that of `last` with its owner and sort, highest
  /// first. Some may have been removed.
  static std::vector<std::int64_t> ids_down_from(Connection& db, Entry last, std::size_t limit);

 private:
  struct Change {
    bool present = false;
    /// False means that the table certainly does not have the entry.
    bool maybe_in_table = true;
  };
  struct Sweep {
    Entry next;
    /// The last row of the log when it began.
    std::int64_t covers = 0;
  };

  void load();
  void change(const Entry& entry, bool present);
  void sweep(std::size_t count);

  Database& db_;
  std::size_t capacity_;
  bool loaded_ = false;
  std::map<Entry, Change> changes_;
  std::string unlogged_;
  std::int64_t last_log_row_ = 0;
  /// What has been logged since the last sweep began, with a row counting as many changes.
  std::size_t log_weight_ = 0;
  std::optional<Sweep> sweep_;
};

}  // namespace rota::store
