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
  Checkpointer(Sqlite& writer, const std::filesystem::path& file);
  ~Checkpointer();

  /// On the writer's thread, between transactions.
  void before_write();
  /// Likewise. Copies the whole log and gives its room back, and returns whether it could.
  bool empty_log();

 private:
  void copy_when_asked();
  void finish_copying(bool overdue);

  Sqlite& writer_;
  Sqlite own_;
  /// Copying starts at this length: half the reserve, since the log needs as much room again in the
  /// database before it gives up its own.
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
