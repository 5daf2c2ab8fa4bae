#include <fmt/core.h>

#include "scheduler/store/data_folder.hpp"
#include "scheduler/store/database_store.hpp"
#include "scheduler/store/disk_room.hpp"
#include "scheduler/store/migrations.hpp"
#include "scheduler/store/moved.hpp"
#include "scheduler/store/sqlite.hpp"

namespace rota::store {
namespace {

/// How long retention gets to make room for a batch.
constexpr Duration wait_for_room = 3s;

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
        room_(static_cast<Sqlite&>(writer()), file) {}

  bool try_lead(const std::string& own_url) override {
    set_leader(Leader{own_url, begin_epoch()});
    return true;
  }

  bool leads() override { return leader().has_value(); }

  void resign() override { set_leader(std::nullopt); }

  std::optional<Leader> leader() override {
    const std::lock_guard guard(mutex_);
    return leader_;
  }

  Answers commit(const Batch& batch, std::span<Write> writes) override {
    const Tick first_try = std::exchange(misfit_since_, {}).value_or(read_clocks().steady);
    try {
      return DatabaseStore::commit(batch, writes);
    } catch (const DiskFull&) {
      // Nothing of it is acknowledged, and no deletion can pass it.
      if (read_clocks().steady - first_try > wait_for_room && room_.takes_small_changes()) {
        throw LeadLost("a batch is dropped, since it is larger than the room left on the disk");
      }
      misfit_since_ = first_try;
      throw;
    }
  }

  bool prune(Now now) override {
    room_.take_stock();
    return DatabaseStore::prune(now);
  }

  std::string shortage() const override {
    if (!room_.is_short()) return {};
    return fmt::format("the disk of {} is full, and only deletions are taken until there is room",
                       file.parent_path().string());
  }

 private:
  void transact(Access access, const std::function<void()>& work) override {
    room_.make_room_for([&] {
      DatabaseStore::transact(access, [&] {
        work();
        room_.cover_growth();
      });
    });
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

  DiskRoom room_;
  /// Set while the batch in hand does not fit.
  std::optional<Tick> misfit_since_;
  std::mutex mutex_;
  std::optional<Leader> leader_;
};

}  // namespace

std::unique_ptr<Store> open_sqlite_store(const Options& options) {
  LockedFile locked{prepare_data_folder(options.data)};
  locked.lock = std::make_unique<FolderLock>(locked.file);
  locked.lock->take();
  Reserve(std::filesystem::canonical(locked.file).parent_path()).empty_if_disk_is_full();
  return std::make_unique<SqliteStore>(std::move(locked), options.retention);
}

}  // namespace rota::store
