#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "tests/simulation/auditor.hpp"

namespace rota::simulation {

/// The scheduler's process: the real core, with a model of the loop that commits its batches.
class Leader {
 public:
  Leader(World& world, Auditor& auditor, const Settings& settings);

  /// Null while it is down.
  Scheduler* core() { return core_ ? &*core_ : nullptr; }
  bool is_up_to_stay() const { return core_ && !stopping_; }
  int commits() const { return commits_; }
  int crashes() const { return crashes_; }

  /// Runs `action` after `wait`, unless the process is down or has crashed since.
  void later(Duration wait, std::function<void()> action);
  /// Runs `answer` once everything decided so far is committed. A crash drops it.
  void once_committed(std::function<void()> answer);
  /// Runs `decide` once the core has what it needs, as the engine does. A crash drops it.
  void after_lookup(Lookup lookup, std::function<void()> decide);
  /// Calls `notify` whenever the executor has new committed orders.
  void on_orders(const ExecutorKey& key, std::function<void()> notify);

  /// What the loop does after each event.
  void turn();
  void crash();
  /// Stops cleanly, and starts again later.
  void stop();

 private:
  void start();
  void begin_commit();
  void end_commit(const Batch& batch, Tick since);
  void tell_executors();

  World& world_;
  Auditor& auditor_;
  Settings settings_;
  int crash_per_mille_;
  std::optional<Scheduler> core_;
  int commits_ = 0;
  int crashes_ = 0;

  bool stopping_ = false;
  bool committing_ = false;
  std::optional<Tick> dirty_since_;
  std::optional<Tick> wake_;
  std::vector<std::function<void()>> answers_;
  std::vector<std::pair<Lookup, std::function<void()>>> deferred_;
  std::map<ExecutorKey, std::function<void()>> listeners_;
};

}  // namespace rota::simulation
