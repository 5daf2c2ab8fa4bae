#include "tests/simulation/workers.hpp"

#include <algorithm>

#include "common/error.hpp"

namespace rota::simulation {

namespace {

/// Up to four lines that begin with the run's id. Some are long enough to be stored apart.
std::string output_of(RunId run, bool may_be_large) {
  std::string text;
  for (int line = 0; line < run % 5; ++line) {
    text += fmt::format("{}{} {}", line > 0 ? "\n" : "", run, line);
    if (may_be_large && run % 3 == 0) text.append(2000, '.');
  }
  return text;
}

}  // namespace

Worker::Worker(World& world, Leader& leader, Auditor& auditor, ExecutorKey key)
    : world_(world), leader_(leader), auditor_(auditor), key_(std::move(key)) {
  profile_ = {.inline_slots = 1000, .labels = {{"pool", "common"}}, .tasks = {TaskKind::command}};
  profile_.abilities.push_back(Ability::for_each);
  resize();
  if (key_.id == canary) profile_.inline_handlers = {std::string(canary)};
  leader_.on_orders(key_, [this] { serve(); });
}

std::vector<RunId> Worker::holding() const {
  std::vector<RunId> runs;
  for (const auto& [run, task] : tasks_) runs.push_back(run);
  for (const auto& [sequence, run] : unacknowledged_) runs.push_back(run);
  return runs;
}

void Worker::start() {
  world_.trace("{} starts", key_.id);
  alive_ = true;
  draining_ = false;
  came_up();
}

void Worker::kill() {
  if (!std::exchange(alive_, false)) return;
  world_.trace("{} is gone", key_.id);
  ++incarnation_;
  for (const auto& [run, task] : std::exchange(tasks_, {})) auditor_.task_ended(run, std::nullopt);
  unacknowledged_.clear();
  world_.after(world_.up_to(world_.one_of<Duration>({100ms, 3s, 30s})), [this] { start(); });
}

void Worker::later(Duration wait, std::function<void()> action) {
  world_.after(wait, [this, life = incarnation_, action = std::move(action)] {
    if (alive_ && life == incarnation_) action();
  });
}

std::vector<Duration> Worker::passages() {
  const int trouble = world_.network_trouble_percent;
  if (!reachable() || troubled(trouble)) return {};
  std::vector<Duration> delays{world_.up_to(troubled(trouble) ? 8000ms : 10ms)};
  if (troubled(trouble)) delays.push_back(world_.up_to(8s));
  return delays;
}

void Worker::begin(const Start& start) {
  if (troubled(draining_ ? 50 : 4)) {
    unacknowledged_[start.sequence] = start.run;
    return deliver({start.run, start.sequence, Outcome::refused});
  }
  auditor_.task_began(key_.id, start);
  tasks_[start.run] = {start.job, start.sequence,
                       start.max_output > small_output_bytes && !start.item};
  const bool ordinary = start.job_name != canary && world_.stormy;
  Duration takes = world_.up_to(ordinary ? 1500ms : 50ms);
  if (ordinary && world_.chance(6)) takes = world_.up_to(40s);
  Outcome outcome = ordinary && world_.chance(20) ? Outcome::failed : Outcome::succeeded;
  if (start.timeout > 0ms && takes > start.timeout && !troubled(20)) {
    takes = start.timeout;
    outcome = Outcome::timed_out;
  }
  later(takes, [this, run = start.run, outcome] { end(run, outcome); });
}

void Worker::stop(RunId run) {
  later(world_.up_to(800ms), [this, run] { end(run, Outcome::cancelled); });
}

void Worker::end(RunId run, Outcome outcome) {
  const auto task = tasks_.extract(run);
  if (!task) return;
  auditor_.task_ended(run, outcome);
  unacknowledged_[task.mapped().sequence] = run;
  deliver({.run = run,
           .sequence = task.mapped().sequence,
           .outcome = outcome,
           .output = output_of(run, task.mapped().may_publish_much)});
}

void Worker::deliver(const Result& result) {
  if (!unacknowledged_.contains(result.sequence)) return;
  later(1s, [this, result] { deliver(result); });
  for (const Duration delay : passages()) {
    leader_.later(delay, [this, result] {
      world_.trace("{} reports run {} {}", key_.id, result.run, name_of(result.outcome));
      Report report{.group = key_.group, .id = key_.id, .results = {result}};
      if (result.outcome != Outcome::refused) {
        report.logs = {{result.run, 0, "log o"},
                       {result.run, 3, fmt::format(" of {}", result.run)}};
      }
      leader_.core()->report(std::move(report));
      leader_.once_committed([this, result] {
        auditor_.result_acknowledged(result);
        for (const Duration back : passages()) {
          later(back, [this, sequence = result.sequence] { unacknowledged_.erase(sequence); });
        }
      });
    });
  }
}

void RotaWorker::came_up() {
  beat_ = epoch_ = sequence_ = 0;
  beat();
}

void RotaWorker::beat() {
  const bool leaving = draining_ && holding().empty();
  const bool forgets = world_.planted(Plant::executor_runs_repeats);
  const bool hides = forgets || world_.planted(Plant::executor_hides_what_it_runs);
  const Heartbeat heartbeat{
      .group = key_.group,
      .id = key_.id,
      .incarnation = std::to_string(incarnation_),
      .replaces = std::to_string(incarnation_ - 1),
      .beat = ++beat_,
      .installation = "test",
      .epoch = epoch_,
      .sequence = forgets ? 0 : sequence_,
      .presence = leaving     ? Presence::leaving
                  : draining_ ? Presence::draining
                              : Presence::ready,
      .profile = profile_,
      .holding = hides && key_.id != canary ? std::vector<RunId>() : holding()};
  for (const Duration delay : passages()) {
    leader_.later(delay, [this, heartbeat, life = incarnation_] { receive(heartbeat, life); });
  }
  if (leaving) return kill();
  later(3s, [this, number = beat_] {
    if (number != beat_) return;
    // It gives up on the answer, which the scheduler may notice.
    leader_.later(1ms, [this, number] {
      if (!poll_ || poll_->beat != number || !reachable() || !troubled(50)) return;
      poll_.reset();
      leader_.core()->disconnect(key_, Phrase::verbatim("its heartbeat was aborted"));
    });
    beat();
  });
}

void RotaWorker::receive(const Heartbeat& heartbeat, int incarnation) {
  // A dead process's connections are closed by the time that it has been started again.
  if (alive_ && incarnation != incarnation_) return;
  world_.trace("{} incarnation {} beat {} {} sequence {}", key_.id, incarnation, heartbeat.beat,
               name_of(heartbeat.presence), heartbeat.sequence);
  try {
    leader_.core()->heartbeat(heartbeat, Protocol::rota, "127.0.0.1");
  } catch (const Error&) {
    return;  // An earlier incarnation still counts as live.
  }
  const Poll poll{incarnation, heartbeat.beat, leader_.crashes()};
  poll_ = poll;
  answer(false);
  leader_.later(2s, [this, poll] {
    if (poll_ == poll) answer(true);
  });
}

void RotaWorker::answer(bool even_if_empty) {
  if (!poll_ || poll_->scheduler_crashes != leader_.crashes()) return;
  const Orders orders = leader_.core()->take_orders(key_, troubled(30) ? 1 : 100);
  if (orders.starts.empty() && orders.stops.empty() && !even_if_empty) return;
  for (const Start& start : orders.starts) auditor_.sent(key_.id, start);
  const Poll poll = *std::exchange(poll_, std::nullopt);
  if (poll.incarnation != incarnation_) return;
  for (const Duration delay : passages()) {
    later(delay, [this, orders, poll] {
      if (poll.beat != beat_) return;
      obey(orders);
      beat();
    });
  }
}

void RotaWorker::obey(const Orders& orders) {
  if (orders.epoch < epoch_) return;
  epoch_ = orders.epoch;
  for (const Start& start : orders.starts) {
    if (start.sequence <= sequence_ && !world_.planted(Plant::executor_runs_repeats)) continue;
    sequence_ = start.sequence;
    begin(start);
  }
  for (const Stop& each : orders.stops) stop(each.run);
}

void XxlJobWorker::came_up() {
  if (draining_ && holding().empty()) return kill();
  later(2s, [this] { came_up(); });
  for (const Duration delay : passages()) {
    leader_.later(delay, [this] {
      leader_.core()->heartbeat({.group = key_.group, .id = key_.id, .profile = profile_},
                                Protocol::xxl_job, "127.0.0.1");
      probe();
    });
  }
}

/// The scheduler asks whether it still has the runs that it was sent.
void XxlJobWorker::probe() {
  if (!alive_ || !reachable() || calling_ == leader_.crashes()) return;
  const std::vector<RunId> held = holding();
  for (const Assigned& each : leader_.core()->assigned_to(key_)) {
    if (each.sent && std::ranges::count(held, each.run) == 0) {
      report_for_it(each.run, each.sequence, Outcome::lost);
    }
  }
}

void XxlJobWorker::report_for_it(RunId run, std::int64_t sequence, Outcome outcome) {
  leader_.core()->report(
      {.group = key_.group, .id = key_.id, .results = {{run, sequence, outcome}}});
}

void XxlJobWorker::serve() {
  if (calling_ == leader_.crashes()) return;
  const Orders orders = leader_.core()->take_orders(key_, 2);
  if (orders.starts.empty() && orders.stops.empty()) return;
  for (const Start& start : orders.starts) auditor_.sent(key_.id, start);
  calling_ = leader_.crashes();
  leader_.later(world_.up_to(troubled(world_.network_trouble_percent) ? 3000ms : 10ms),
                [this, orders] {
                  call(orders);
                  calling_.reset();
                  serve();
                });
}

void XxlJobWorker::call(const Orders& orders) {
  const bool connects = alive_ && reachable();
  for (const Stop& each : orders.stops) {
    for (const auto& [run, task] : tasks_) {
      if (connects && task.job == each.job) stop(run);
    }
  }
  for (const Start& start : orders.starts) {
    if (!connects) {
      report_for_it(start.run, start.sequence, Outcome::refused);
    } else if (!passages().empty()) {
      begin(start);
    }
  }
}

}  // namespace rota::simulation
