#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "scheduler/store/sqlite.hpp"

namespace rota::store {

/// Keeps SQLite's write-ahead log short without making commits wait for the copying.
///
/// A thread copies the log into the database. The log starts afresh only once all of it is copied,
/// which never happens while commits go on, so the writer copies the last few pages itself.
class Checkpointer {
 public:
  /// Copying starts when the log has `usual_bytes`.
  Checkpointer(Sqlite& writer, const std::filesystem::path& file, std::int64_t usual_bytes);
  ~Checkpointer();

  /// On the writer's thread, between transactions.
  void before_write();
  /// Likewise, on a full disk. Copies the log, so that the next commit starts it afresh and cuts it
  /// to its usual length. Returns false if another connection is in the way.
  bool restart_log();

 private:
  void copy_when_asked();
  void finish_copying(bool overdue);
  /// How much room the log keeps when it starts afresh.
  void keep_at_most(int pages);

  Sqlite& writer_;
  Sqlite own_;
  const int usual_pages_;
  /// The length of the log in pages, as of the last commit.
  int pages_ = 0;
  int asked_at_pages_ = 0;
  int rounds_ = 0;
  int waited_at_pages_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool copying_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rota::store
