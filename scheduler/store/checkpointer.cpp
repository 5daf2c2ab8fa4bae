#include "scheduler/store/checkpointer.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

namespace rota::store {
namespace {

constexpr int page_bytes = 4096;
/// Past this, the writer waits for the copying and for readers.
constexpr int long_log_pages = (128 << 20) / page_bytes;
/// So few that the writer may as well copy them.
constexpr int few_pages = 256;
constexpr int most_rounds = 3;

}  // namespace

Checkpointer::Checkpointer(Sqlite& writer, const std::filesystem::path& file,
                           std::int64_t usual_bytes)
    : writer_(writer), own_(file), usual_pages_(static_cast<int>(usual_bytes / page_bytes)) {
  keep_at_most(4 * usual_pages_);
  own_.configure("schema_version");  // A connection finds the log when it first reads.
  // This replaces SQLite's own checkpoints.
  sqlite3_wal_hook(
      writer_.handle(),
      [](void* pages, sqlite3*, const char*, int count) {
        *static_cast<int*>(pages) = count;
        return SQLITE_OK;
      },
      &pages_);
  thread_ = std::thread([this] { copy_when_asked(); });
}

Checkpointer::~Checkpointer() {
  sqlite3_wal_hook(writer_.handle(), nullptr, nullptr);
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Checkpointer::copy_when_asked() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return copying_ || stopping_; });
    if (stopping_) return;
    lock.unlock();
    // After a failure the log only grows, and commits report it if the disk is the cause.
    sqlite3_wal_checkpoint_v2(own_.handle(), nullptr, SQLITE_CHECKPOINT_PASSIVE, nullptr, nullptr);
    // SQLite syncs only after the last page, which would leave the writer to wait for all of them.
    sqlite3_file* file = nullptr;
    sqlite3_file_control(own_.handle(), "main", SQLITE_FCNTL_FILE_POINTER, &file);
    file->pMethods->xSync(file, SQLITE_SYNC_NORMAL);
    lock.lock();
    copying_ = false;
    changed_.notify_all();
  }
}

void Checkpointer::before_write() {
  if (pages_ < usual_pages_) {
    rounds_ = waited_at_pages_ = 0;
    return;
  }
  std::unique_lock lock(mutex_);
  const bool overdue = pages_ >= waited_at_pages_ + long_log_pages;
  if (overdue) changed_.wait(lock, [&] { return !copying_; });
  if (copying_) return;
  if (overdue || rounds_ == most_rounds || (rounds_ > 0 && pages_ - asked_at_pages_ <= few_pages)) {
    finish_copying(overdue);
    return;
  }
  ++rounds_;
  asked_at_pages_ = pages_;
  copying_ = true;
  changed_.notify_all();
}

bool Checkpointer::restart_log() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !copying_; });
  keep_at_most(usual_pages_);
  return sqlite3_wal_checkpoint_v2(writer_.handle(), nullptr, SQLITE_CHECKPOINT_RESTART, nullptr,
                                   nullptr) != SQLITE_BUSY;
}

void Checkpointer::keep_at_most(int pages) {
  writer_.configure(fmt::format("journal_size_limit = {}", pages * page_bytes));
}

void Checkpointer::finish_copying(bool overdue) {
  // Queries that overlap would keep the log for ever, so now and then they are waited for. A backup
  // takes longer than that, and the log grows until it ends.
  if (overdue) waited_at_pages_ = pages_;
  writer_.set_patience(250ms);
  sqlite3_wal_checkpoint_v2(writer_.handle(), nullptr,
                            overdue ? SQLITE_CHECKPOINT_RESTART : SQLITE_CHECKPOINT_PASSIVE,
                            nullptr, nullptr);
  writer_.set_patience(Sqlite::usual_patience);
  keep_at_most(4 * usual_pages_);
  rounds_ = 0;
}

}  // namespace rota::store
