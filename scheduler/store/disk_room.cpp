#include "scheduler/store/disk_room.hpp"

#include <algorithm>

namespace rota::store {
namespace {

constexpr std::int64_t small_change_bytes = 256 << 10;

}  // namespace

DiskRoom::DiskRoom(Sqlite& writer, const std::filesystem::path& file)
    : writer_(writer),
      file_(std::filesystem::canonical(file)),
      log_file_(file_.string() + "-wal"),
      reserve_(file_.parent_path()),
      checkpointer_(writer, file, reserve_.usual_size() / 2),
      page_size_(query_integer(writer, "PRAGMA page_size").value()) {
  take_stock();
}

std::int64_t DiskRoom::growth() {
  const std::int64_t pages = query_integer(writer_, "PRAGMA page_count").value();
  return std::max<std::int64_t>(pages * page_size_ - size_of_file(file_), 0);
}

void DiskRoom::make_room_for(const std::function<void()>& attempt) {
  checkpointer_.before_write();
  try {
    attempt();
  } catch (const DiskFull& refusal) {
    refused_ = false;
    try {
      borrow_for(attempt, refusal);
    } catch (...) {
      take_stock();
      throw;
    }
  }
  take_stock();
}

void DiskRoom::borrow_for(const std::function<void()>& attempt, const Error& refusal) {
  // A little at a time, since whatever filled the disk may take what is let go.
  std::int64_t kept = reserve_.size() - growth();
  for (std::int64_t loan = small_change_bytes;; kept -= loan, loan *= 4) {
    reserve_.shrink_to(kept);
    // A backup holds the log, which would swallow the reserve. That is no fault of the transaction.
    if (!checkpointer_.restart_log()) throw Error(refusal);
    try {
      return attempt();
    } catch (const DiskFull&) {
      if (kept <= 0) throw;
    }
  }
}

void DiskRoom::cover_growth() {
  const std::int64_t coming = growth();
  if (coming == 0) return;
  // The last quarter is for the log, which a deletion needs.
  const std::int64_t for_log = reserve_.usual_size() / 4 - size_of_file(log_file_);
  if (!reserve_.grow_to(coming + std::max<std::int64_t>(for_log, 0))) throw DiskFull(file_);
}

void DiskRoom::take_stock() {
  const std::int64_t usual = reserve_.usual_size();
  const std::int64_t coming = growth();
  // In wide steps, so that most commits leave the file alone.
  const std::int64_t wanted = usual + coming - coming % (usual / 2);
  const Tick now = read_clocks().steady;
  if (now >= next_review_) {
    next_review_ = now + 250ms;
    refused_ = false;
    reserve_.shrink_to(wanted);
  }
  refused_ = refused_ || !reserve_.grow_to(wanted);
  if (!refused_) {
    short_ = false;
    return;
  }
  // The file never shrinks, so what deleting frees is pages inside it.
  const std::int64_t free_pages = query_integer(writer_, "PRAGMA freelist_count").value();
  const std::int64_t spare = reserve_.size() + free_pages * page_size_ - coming;
  short_ = spare < (short_ ? 3 * usual / 4 : usual / 2);
}

bool DiskRoom::takes_small_changes() const { return size_of_file(log_file_) >= small_change_bytes; }

}  // namespace rota::store
