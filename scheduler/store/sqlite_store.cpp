#include "scheduler/store/checkpointer.hpp"
#include "scheduler/store/data_folder.hpp"
#include "scheduler/store/database_store.hpp"
#include "scheduler/store/migrations.hpp"
#include "scheduler/store/moved.hpp"
#include "scheduler/store/sqlite.hpp"

namespace rota::store {
namespace {

/// A base class, so that the lock outlasts the connections.
struct LockedFile {
  std::filesystem::path file;
  std::unique_ptr<FolderLock> lock;
};

std::unique_ptr<Sqlite> connect_writer(const std::filesystem::path& file) {
  auto writer = std::make_unique<Sqlite>(file);
  applied_migrations(*writer);  // Refuses a newer database before anything is written.
  refuse_if_moved(*writer, file);
  writer->configure("journal_mode = WAL");
  writer->configure("cache_size = -8192");
  migrate(*writer);
  return writer;
}

/// The lock on the data folder is the lead.
class SqliteStore final : LockedFile, public DatabaseStore {
 public:
  SqliteStore(LockedFile locked, Retention retention)
      : LockedFile(std::move(locked)),
        DatabaseStore(connect_writer(file), retention),
        checkpointer_(static_cast<Sqlite&>(writer()), file) {
    restock_reserve(file.parent_path());
  }

  bool try_lead(const std::string& own_url) override {
    set_leader(Leader{own_url, writing([&] { return begin_epoch(); })});
    return true;
  }

  bool leads() override { return leader().has_value(); }

  void resign() override { set_leader(std::nullopt); }

  std::optional<Leader> leader() override {
    const std::lock_guard guard(mutex_);
    return leader_;
  }

  Answers commit(const Batch& batch, std::span<Write> writes) override {
    return writing([&] { return DatabaseStore::commit(batch, writes); });
  }

  bool prune(Now now) override {
    if (now.steady >= next_restocking_) {
      restock_reserve(file.parent_path());
      next_restocking_ = now.steady + 1min;
    }
    return writing([&] { return DatabaseStore::prune(now); });
  }

 private:
  /// On a full disk, the log may be all that has no room, while the database has free pages.
  template <class Work>
  std::invoke_result_t<Work> writing(Work work) {
    checkpointer_.before_write();
    try {
      return work();
    } catch (const Error& error) {
      const bool full = error.cause() == Cause::unavailable && is_disk_full(file.parent_path());
      if (!full || !checkpointer_.empty_log()) throw;
    }
    return work();
  }

  std::unique_ptr<Database> connect_reader() override {
    auto reader = std::make_unique<Sqlite>(file);
    reader->configure("query_only = ON");
    return reader;
  }

  void set_leader(std::optional<Leader> leader) {
    const std::lock_guard guard(mutex_);
    leader_ = std::move(leader);
  }

  Checkpointer checkpointer_;
  Tick next_restocking_;
  std::mutex mutex_;
  std::optional<Leader> leader_;
};

}  // namespace

std::unique_ptr<Store> open_sqlite_store(const Options& options) {
  LockedFile locked{prepare_data_folder(options.data)};
  locked.lock = std::make_unique<FolderLock>(locked.file);
  locked.lock->take();
  use_reserve_if_full(options.data);
  return std::make_unique<SqliteStore>(std::move(locked), options.retention);
}

}  // namespace rota::store
