#pragma once

#include <algorithm>
#include <thread>

#include "common/time.hpp"

namespace rota::cli {

/// Executors keep working while the scheduler restarts, so whoever watches them waits too.
inline constexpr Duration follow_patience = 2min;

/// Polls quickly while things happen, and slowly while they do not.
class Pacer {
 public:
  void wait(bool after_news) {
    pause_ = after_news ? 10ms : std::min<Duration>(pause_ * 2, 500ms);
    std::this_thread::sleep_for(pause_);
  }

  /// For a poll whose cost grows with what is watched: keeps it to a fifth of the time.
  void wait_after_work_since(Tick start) {
    const Duration taken = read_clocks().steady - start;
    wait(false);
    std::this_thread::sleep_for(std::min<Duration>(4 * taken, 5s) - pause_);
  }

 private:
  Duration pause_ = 10ms;
};

}  // namespace rota::cli
