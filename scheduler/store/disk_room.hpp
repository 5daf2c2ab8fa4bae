#pragma once

#include <functional>

#include "scheduler/store/checkpointer.hpp"
#include "scheduler/store/reserve.hpp"

namespace rota::store {

/// Keeps a SQLite database able to commit when its disk is full. It belongs to the writer's thread.
///
/// A commit goes to the log, and makes the database file grow only when the log is copied. If there
/// is no room by then, the log can never start afresh, and not even a deletion can be committed. So
/// a transaction commits only if the reserve covers all the growth that is still to come, and the
/// log never gives back all of its own room.
class DiskRoom {
 public:
  DiskRoom(Sqlite& writer, const std::filesystem::path& file);

  /// Runs `attempt`, one whole transaction, and runs it again with room from the reserve if need
  /// be. Throws DiskFull if all of the reserve is not enough.
  void make_room_for(const std::function<void()>& attempt);
  /// Last in each transaction. Throws DiskFull if it must not be committed.
  void cover_growth();
  /// Refills the reserve, and settles is_short().
  void take_stock();

  /// What room is left should go to finishing what is under way, and to deleting.
  bool is_short() const { return short_; }
  /// Whether the log has room of its own for a small transaction.
  bool takes_small_changes() const;

 private:
  /// How much the database file will grow when the log is copied.
  std::int64_t growth();
  void borrow_for(const std::function<void()>& attempt, const Error& refusal);

  Sqlite& writer_;
  std::filesystem::path file_;
  std::filesystem::path log_file_;
  Reserve reserve_;
  Checkpointer checkpointer_;
  std::int64_t page_size_;
  bool short_ = false;
  /// While the disk refuses to fill the reserve, it is asked only at each review.
  bool refused_ = false;
  Tick next_review_;
};

}  // namespace rota::store
