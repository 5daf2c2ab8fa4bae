#pragma once

#include <algorithm>
#include <cstddef>

#include "common/time.hpp"

namespace rota::core {

/// How many rows of bulk work one batch may carry. Every other start waits for that commit, and
/// a row costs from 5 to 100 µs with the database and with how scattered it is. So this follows how
/// long commits take.
class Pace {
 public:
  std::size_t rows() const { return fixed_rows != 0 ? fixed_rows : rows_; }
  /// See Settings::rows_in_batch.
  std::size_t fixed_rows = 0;

  /// `limited` says that more rows were waiting than the batch could carry.
  void batch_taken(Tick now, bool synced, bool limited) {
    taken_at_ = now;
    synced_ = synced;
    limited_ = limited;
    // The next bulk work may be of a dearer kind than the last.
    if (now - limited_at_ > forgotten_after) rows_ = std::min(rows_, first_rows);
    if (limited) limited_at_ = now;
  }

  void batch_committed(Tick now) {
    if (!synced_) return;
    const Duration took = now - taken_at_;
    quickest_ = std::min(quickest_, took);
    // On a slow disk the batches stay large enough for the sync to be the smaller part.
    const Duration allowed = 3 * quickest_ + aim;
    if (took > allowed) {
      const auto fitting =
          static_cast<std::size_t>(static_cast<std::int64_t>(rows_) * allowed / took);
      rows_ = std::max(fewest_rows, std::min(fitting, rows_ - rows_ / 8));
    } else if (limited_) {
      rows_ = std::min(most_rows, rows_ + rows_ / 8);
    }
  }

 private:
  static constexpr Duration aim = 20ms;
  static constexpr std::size_t fewest_rows = 256;
  static constexpr std::size_t first_rows = 512;
  static constexpr std::size_t most_rows = 4096;
  static constexpr Duration forgotten_after = 500ms;

  std::size_t rows_ = first_rows;
  Tick limited_at_;
  Duration quickest_ = 1h;
  Tick taken_at_;
  bool synced_ = false;
  bool limited_ = false;
};

}  // namespace rota::core
