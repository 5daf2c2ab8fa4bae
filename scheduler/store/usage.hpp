#pragma once

// What each group has in the two budgets, and how much of that is more than its share.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/core/batch.hpp"
#include "scheduler/store/database.hpp"

namespace rota::store {

/// What a row takes on disk beside its text, indexes included.
struct Overhead {
  std::int64_t row;
  std::int64_t log_chunk;
};
Overhead overhead_in(sql::Dialect dialect);

template <class Value>
using ByGroup = std::map<std::string, Value, std::less<>>;

/// A row of `group_usage`, or what to add to one. There, `pruned_to` is raised and not added to.
struct GroupUsage {
  std::int64_t history_bytes = 0;
  std::int64_t revision_bytes = 0;
  std::int64_t log_bytes = 0;
  RunId pruned_to = 0;
};

struct Ledger {
  ByGroup<GroupUsage> groups;

  GroupUsage& operator[](std::string_view group);
};

Ledger read_ledger(Database& db);
void add_to_ledger(Database& db, const Ledger& change);
/// Adds a batch whose rows have just been written, and returns what it added. A run counts from
/// when it closes, and a log at once.
Ledger count_batch(Database& db, const Batch& batch);

/// After a copy from one kind of database to the other, whose rows count differently.
void convert_ledger(Database& from, Database& to);

/// The highest level at which the sizes, each cut down to it, fit in `budget`.
std::int64_t fair_level(std::vector<std::int64_t> sizes, std::int64_t budget);

/// One budget, shared so that the largest groups lose first and what one leaves goes to the others.
struct Shares {
  Shares(const Ledger& ledger, std::int64_t GroupUsage::*bytes, std::int64_t budget);

  /// What any group may have.
  std::int64_t level = 0;
  /// Only of those that have more.
  ByGroup<std::int64_t> excess;
};

/// Runs its argument in a transaction, which adds to the ledger what it notes. It may run it twice.
using Removal = std::function<void(const std::function<void(Ledger& change)>&)>;

}  // namespace rota::store
