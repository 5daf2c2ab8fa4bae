#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/core/run.hpp"

namespace rota {

/// At most `count` starts in any span of the length `per`.
struct Rate {
  std::int64_t count = 0;
  Duration per{};

  bool operator==(const Rate&) const = default;
};

/// A bound on runs, across jobs and executors.
struct Pool {
  std::string name;
  std::string description;
  /// Whose jobs may use it. Absent means every group's, and empty means none.
  std::optional<std::vector<std::string>> groups;
  /// At least one of these two is set.
  std::optional<std::int64_t> slots;
  std::optional<Rate> rate;

  bool is_open_to(std::string_view group) const {
    return !groups || std::ranges::find(*groups, group) != groups->end();
  }
  bool operator==(const Pool&) const = default;
};

inline Phrase pool_not_found(std::string_view name) {
  return {"pool_not_found", "there is no pool \"{pool}\"", name};
}

/// A pool with the starts that still count against its rate, so that a restart keeps to it.
struct StoredPool {
  struct Starts {
    /// The last of them.
    Time at;
    std::int64_t count = 0;
  };

  Pool pool;
  /// Oldest first.
  std::vector<Starts> starts;
};

struct PoolStatus {
  Pool pool;
  std::int64_t used = 0;
  /// Runs in its line. More may wait behind them, in their jobs' backlogs.
  std::int64_t waiting = 0;
  /// Starts that count against its rate now.
  std::int64_t recent_starts = 0;
  std::int64_t job_count = 0;
};

/// The first few of each: jobs and holders by id, and waiters in their order.
struct PoolUsers {
  using InGroup = std::function<bool(std::string_view group)>;

  std::vector<JobId> jobs;
  std::vector<Run> holders;
  std::vector<Run> waiters;
};

}  // namespace rota
