#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "scheduler/store/backlog_store.hpp"
#include "scheduler/store/database.hpp"
#include "scheduler/store/retention.hpp"
#include "scheduler/store/store.hpp"

namespace rota::store {

/// All of Store that is the same for both databases. The rest is how the lead is held.
class DatabaseStore : public Store {
 public:
  Snapshot load() override;
  Answers commit(const Batch& batch, std::span<Write> writes) override;
  bool prune(Now now) override;
  bool wants_pruning() const override { return pruner_.is_urgent(); }
  void read(const std::function<void(Connection&)>& use) override;

 protected:
  /// `writer` is connected to a migrated database.
  DatabaseStore(std::unique_ptr<Database> writer, Retention retention);

  /// From any thread.
  virtual std::unique_ptr<Database> connect_reader() = 0;
  /// Fences off every earlier leader, and returns the new epoch.
  std::int64_t begin_epoch();
  Database& writer() { return *writer_; }
  /// A transaction of the writer, which memory must not get ahead of. `work` may run again after
  /// it was rolled back.
  virtual void transact(Access access, const std::function<void()>& work);

 private:
  /// False if an earlier try has stored the batch.
  bool claim(const Batch& batch);
  void apply(Write& write);
  /// A transaction for work outside a batch, which throws LeadLost unless the epoch is still ours.
  void transact_fenced(Access access, const std::function<void()>& work);

  std::unique_ptr<Database> writer_;
  BacklogStore backlog_;
  Pruner pruner_;
  std::int64_t epoch_ = 0;
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Database>> idle_readers_;
};

std::unique_ptr<Store> open_sqlite_store(const Options& options);
std::unique_ptr<Store> open_postgres_store(const Options& options);

}  // namespace rota::store
