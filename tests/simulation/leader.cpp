#include "tests/simulation/leader.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace rota::simulation {
namespace {

void check_phases(const Scheduler& core) {
  try {
    core.check_phases();
  } catch (const std::logic_error& broken) {
    throw Violation(Rule::phases, broken.what());
  }
}

void plant_in(Snapshot& snapshot, const World& world) {
  if (world.planted(Plant::load_drops_pending_runs)) {
    std::erase_if(snapshot.open_runs, [](const Run& run) {
      return run.state == RunState::pending && run.flow == 0 && run.id == run.fire &&
             run.shard_total == 1;
    });
  }
  if (world.planted(Plant::load_drops_lanes)) snapshot.lanes.clear();
  if (world.planted(Plant::load_drops_unmade_dates)) snapshot.unmade_backfills.clear();
  for (Group& group : snapshot.groups) {
    if (world.planted(Plant::load_ends_maintenance)) group.maintenance_until.reset();
  }
  for (FlowGraph& graph : snapshot.running_flows) {
    for (FlowStep& step : graph.steps) {
      const FanOut& fan_out = step.details->fan_out;
      if (!world.planted(Plant::load_forgets_items) || fan_out.total <= fan_out.reached) continue;
      step.details.edit().fan_out.total = fan_out.reached;
    }
  }
  for (Lane& lane : snapshot.lanes) {
    if (world.planted(Plant::load_writes_off_lanes))
      lane.restored = {world.wall(), snapshot.counters.next_run};
  }
  for (StoredPool& pool : snapshot.pools) {
    if (world.planted(Plant::load_drops_pool_starts)) pool.starts.clear();
  }
  for (Run& run : snapshot.open_runs) {
    if (world.planted(Plant::load_drops_pool_slots)) run.details.edit().pools.clear();
    if (world.planted(Plant::load_drops_sequences)) run.sequence = 0;
    if (world.planted(Plant::load_revives_cancelled_runs) && run.details->held &&
        run.state == RunState::cancelled && run.id == run.fire &&
        std::ranges::count(snapshot.jobs, run.job, &Job::id) > 0) {
      run.details.edit().held = false;
      run.state = RunState::running;
    }
  }
  for (FlowGraph& graph : snapshot.running_flows) {
    if (!world.planted(Plant::load_drops_flow_edges)) break;
    std::vector<FlowNode> nodes = graph.shape->nodes;
    for (FlowNode& node : nodes) {
      node.dependants.clear();
      if (node.after.size() > 1) node.after.back() = node.after.front();
    }
    graph.shape = std::make_shared<FlowShape>(graph.shape->id, std::move(nodes));
  }
}

}  // namespace

Leader::Leader(World& world, Auditor& auditor, const Settings& settings)
    : world_(world),
      auditor_(auditor),
      settings_(settings),
      crash_per_mille_(world.one_of({0, 2, 5, 30})) {
  start();
}

void Leader::start() {
  world_.trace("the scheduler starts");
  Snapshot snapshot = auditor_.load();
  plant_in(snapshot, world_);
  ++settings_.seed;
  core_.emplace(settings_, std::move(snapshot), world_.now());
}

void Leader::crash() {
  if (!core_) return;
  world_.trace("the scheduler crashes");
  core_.reset();
  ++crashes_;
  stopping_ = committing_ = false;
  dirty_since_.reset();
  wake_.reset();
  answers_.clear();
  deferred_.clear();
  const Duration outage = world_.up_to(world_.one_of<Duration>({50ms, 50ms, 1s, 20s}));
  world_.disturbed_until = std::max(world_.disturbed_until, world_.steady() + outage);
  world_.after(outage, [this] { start(); });
}

void Leader::stop() {
  later(0ms, [this] {
    world_.disturbed_until = std::max(world_.disturbed_until, world_.steady());
    stopping_ = true;
    core_->wind_down();
    once_committed([this] { later(0ms, [this] { crash(); }); });
  });
}

void Leader::later(Duration wait, std::function<void()> action) {
  world_.after(wait, [this, life = crashes_, action = std::move(action)] {
    if (!core_ || life != crashes_) return;
    core_->set_time(world_.now());
    action();
  });
}

void Leader::once_committed(std::function<void()> answer) {
  if (world_.planted(Plant::answers_before_commit)) return answer();
  answers_.push_back(std::move(answer));
}

void Leader::after_lookup(Lookup lookup, std::function<void()> decide) {
  if (!core_->look_up(lookup))
    return void(deferred_.emplace_back(std::move(lookup), std::move(decide)));
  try {
    decide();
  } catch (const Error& refusal) {
    world_.trace("refused: {}", refusal.what());
  }
}

void Leader::on_orders(const ExecutorKey& key, std::function<void()> notify) {
  listeners_[key] = std::move(notify);
}

void Leader::turn() {
  if (!core_) return;
  core_->set_time(world_.now());
  check_phases(*core_);
  if (core_->next_wake() <= world_.steady()) {
    core_->advance(world_.one_of({1, 3, 4096}));
    check_phases(*core_);
  }
  tell_executors();
  if (core_->uncommitted() > 0 && !dirty_since_) dirty_since_ = world_.steady();
  if (!committing_ && dirty_since_) begin_commit();
  if (!committing_) {
    for (const auto& answer : std::exchange(answers_, {})) answer();
  }
  const Tick wake = core_->next_wake();
  if (wake_ && *wake_ <= wake) return;
  wake_ = std::min(wake, world_.steady() + 1s);
  later(*wake_ - world_.steady(), [this, at = *wake_] {
    if (wake_ == at) wake_.reset();
  });
}

void Leader::tell_executors() {
  const auto silent = [](const ExecutorStatus& each) {
    return each.running > 0 && each.executor.state == ExecutorState::offline;
  };
  if (world_.planted(Plant::sends_wait_for_a_silent_executor) &&
      std::ranges::any_of(core_->executors({}), silent)) {
    return;
  }
  for (const Protocol protocol : {Protocol::rota, Protocol::xxl_job}) {
    for (const ExecutorKey& key : core_->take_ready(protocol)) listeners_.at(key)();
  }
}

void Leader::begin_commit() {
  committing_ = true;
  Duration takes = world_.up_to(30ms);
  if (world_.stormy && world_.below(1000) == 0) {
    takes = world_.up_to(15s);
    world_.disturbed_until = std::max(world_.disturbed_until, world_.steady() + takes);
  }
  later(takes, [this, batch = core_->take_batch(), since = *std::exchange(dirty_since_, {}),
                answers = std::exchange(answers_, {})] {
    end_commit(batch, since);
    if (!core_) return;
    for (const auto& answer : answers) answer();
  });
  if (world_.planted(Plant::sends_before_commit)) {
    core_->committed({});
    tell_executors();
  }
}

void Leader::end_commit(const Batch& batch, Tick since) {
  std::optional<CrashPoint> point = world_.scenario.crash;
  ++commits_;
  if (world_.stormy && world_.below(1000) < crash_per_mille_ &&
      (!point || point->commit != commits_)) {
    point = {commits_, world_.chance(50)};
  }
  const bool crashes = point && point->commit == commits_;
  Answers answers;
  if (!crashes || point->kept) {
    answers = auditor_.commit(batch, since);
    if (world_.planted(Plant::lookups_find_no_key) && batch.questions.reads.empty())
      answers.runs.clear();
  } else if (world_.planted(Plant::crash_tears_a_batch) && batch.jobs.empty()) {
    auditor_.commit({.counters = batch.counters, .job_statuses = batch.job_statuses}, since);
  }
  if (crashes) return crash();
  core_->committed(std::move(answers));
  committing_ = false;
  for (auto& [lookup, decide] : std::exchange(deferred_, {}))
    after_lookup(std::move(lookup), std::move(decide));
  const bool tampered = world_.planted(Plant::load_revives_cancelled_runs) ||
                        world_.planted(Plant::load_drops_pool_slots) ||
                        world_.planted(Plant::load_drops_lanes);
  if (core_->uncommitted() == 0 && !tampered) auditor_.compare(*core_);
}

}  // namespace rota::simulation
