#pragma once

#include <optional>
#include <vector>

#include "scheduler/core/batch.hpp"
#include "scheduler/store/deferred_index.hpp"

namespace rota::store {

/// The ways to waiting runs and idempotent calls: by lane and time, and by key. It belongs to the
/// writer's thread, and every member runs inside the writer's transaction.
class BacklogStore {
 public:
  explicit BacklogStore(Database& db) : db_(db), index_(db) {}

  /// At the start of an epoch.
  void open();
  /// After a transaction that may not have been committed.
  void forget() { index_.forget(); }

  /// What goes with a batch whose rows have been written.
  void index(const Batch& batch);
  Answers answer(const Questions& questions);

  /// Retention has removed the run with this key, or the call. write() must follow.
  void unindex_run(const JobKey& key, RunId run);
  void unindex_call(const JobKey& name, std::int64_t id);
  void write() { index_.write(); }

  /// Whether tidy() has work. It needs no transaction.
  bool needs_tidying();
  /// A few milliseconds of cancelling the runs of cancelled lanes, and of sweeping the index.
  void tidy();

 private:
  std::int64_t hash(const JobKey& key) const;
  void read_lane(const LaneRead& read, std::vector<RunId>& ids, Answers& answers);
  /// Adds the newest item with each key. `fetch` gives items by their ids, and `key_of` their keys.
  template <class Item, class Fetch, class KeyOf>
  void find_by_keys(std::int64_t owner, const std::vector<JobKey>& keys, std::vector<Item>& found,
                    Fetch fetch, KeyOf key_of);

  Database& db_;
  DeferredIndex index_;
  std::int64_t key_seed_ = 0;
};

/// For any connection: ids of runs that may have the key, up to `highest` and highest first.
std::vector<RunId> runs_with_key(Connection& db, const JobKey& key, RunId highest,
                                 std::size_t limit);

}  // namespace rota::store
