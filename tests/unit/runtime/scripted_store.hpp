#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "scheduler/store/store.hpp"
#include "tests/support/memory_store.hpp"

namespace rota::test {

/// A store in memory that stalls and fails when a test says so.
class ScriptedStore final : public store::Store {
 public:
  /// What a test may set and read, inside change() and await().
  struct Script {
    MemoryStore stored;
    /// Commits wait while this is set.
    bool stalled = false;
    /// Commits throw an Error with this cause.
    std::optional<Cause> failure;
    std::string shortage;
    bool has_lease = false;
    bool lease_is_free = true;
    /// The number of each batch that commit() was called with.
    std::vector<std::int64_t> tries;
    bool in_commit = false;
    int loads = 0;
  };

  void change(const std::function<void(Script&)>& edit) {
    const std::lock_guard lock(mutex_);
    edit(script_);
    changed_.notify_all();
  }
  /// False if it has not come true in a minute.
  bool await(const std::function<bool(const Script&)>& holds) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, 1min, [&] { return holds(script_); });
  }
  Script copy() {
    const std::lock_guard lock(mutex_);
    return script_;
  }

  bool try_lead(const std::string&) override {
    change([](Script& script) { script.has_lease = script.lease_is_free; });
    return leads();
  }
  bool leads() override {
    const std::lock_guard lock(mutex_);
    return script_.has_lease;
  }
  void resign() override {
    change([](Script& script) { script.has_lease = false; });
  }
  std::optional<store::Leader> leader() override { return {}; }

  Snapshot load() override {
    Snapshot snapshot;
    change([&](Script& script) {
      ++script.loads;
      snapshot = script.stored.load();
    });
    return snapshot;
  }
  Answers commit(const Batch& batch, std::span<store::Write>) override {
    std::unique_lock lock(mutex_);
    script_.tries.push_back(batch.number);
    script_.in_commit = true;
    changed_.notify_all();
    changed_.wait(lock, [this] { return !script_.stalled; });
    script_.in_commit = false;
    changed_.notify_all();
    if (!script_.has_lease) throw store::LeadLost("the lease was taken");
    if (script_.failure) throw Error(*script_.failure, "the disk is on fire");
    return script_.stored.commit(batch);
  }
  bool prune(Now) override { return false; }
  bool wants_pruning() const override { return false; }
  std::string shortage() const override {
    const std::lock_guard lock(mutex_);
    return script_.shortage;
  }
  void read(const std::function<void(store::Connection&)>&) override {
    throw std::logic_error("the engine does not read");
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Script script_;
};

}  // namespace rota::test
