#pragma once

// Models of the two kinds of executor, each with its end of the scheduler's transport.

#include <map>

#include "tests/simulation/leader.hpp"

namespace rota::simulation {

/// What both kinds do: run tasks, and report results until they are acknowledged.
class Worker {
 public:
  Worker(World& world, Leader& leader, Auditor& auditor, ExecutorKey key);
  virtual ~Worker() = default;

  const ExecutorKey& key() const { return key_; }
  std::vector<RunId> holding() const;

  void start();
  /// Its tasks and results die with it, and it is started again later.
  void kill();
  /// It finishes what it has and leaves, and is started again later.
  void drain() { draining_ = true; }
  void cut_off(Duration span) { cut_off_until_ = world_.steady() + span; }
  void resize() { profile_.slots = 1 + world_.below(4); }

 protected:
  struct Task {
    JobId job = 0;
    std::int64_t sequence = 0;
    bool may_publish_much = false;
  };

  virtual void came_up() = 0;
  /// The scheduler has orders for it.
  virtual void serve() = 0;

  /// Runs `action` after `wait`, unless this incarnation has ended.
  void later(Duration wait, std::function<void()> action);
  /// The delays with which copies of a message arrive: none if it is lost.
  std::vector<Duration> passages();
  bool troubled(int percent) { return key_.id != canary && world_.mishap(percent); }
  bool reachable() const { return world_.steady() >= cut_off_until_; }

  void begin(const Start& start);
  void stop(RunId run);

  World& world_;
  Leader& leader_;
  Auditor& auditor_;
  ExecutorKey key_;
  ExecutorProfile profile_;
  int incarnation_ = 0;
  bool alive_ = false;
  bool draining_ = false;
  std::map<RunId, Task> tasks_;

 private:
  void end(RunId run, Outcome outcome);
  void deliver(const Result& result);

  Tick cut_off_until_;
  /// By sequence, since a run can be refused and come back.
  std::map<std::int64_t, RunId> unacknowledged_;
};

/// It dials out, holds a heartbeat open and recognises repeats.
class RotaWorker : public Worker {
 public:
  using Worker::Worker;

 private:
  /// A heartbeat that the scheduler holds open.
  struct Poll {
    int incarnation = 0;
    std::int64_t beat = 0;
    int scheduler_crashes = 0;

    bool operator==(const Poll&) const = default;
  };

  void came_up() override;
  void serve() override { answer(false); }
  void beat();
  void receive(const Heartbeat& heartbeat, int incarnation);
  void answer(bool even_if_empty);
  void obey(const Orders& orders);

  std::int64_t beat_ = 0;
  std::int64_t epoch_ = 0;
  std::int64_t sequence_ = 0;
  std::optional<Poll> poll_;
};

/// It is called, one call at a time, would run a repeat again, and can only stop a job as a whole.
class XxlJobWorker : public Worker {
 public:
  using Worker::Worker;

 private:
  void came_up() override;
  void serve() override;
  void probe();
  void call(const Orders& orders);
  void report_for_it(RunId run, std::int64_t sequence, Outcome outcome);

  /// The scheduler's number of crashes when the call that is under way began.
  std::optional<int> calling_;
};

}  // namespace rota::simulation
