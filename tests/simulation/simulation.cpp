#include "tests/simulation/simulation.hpp"

#include <algorithm>
#include <memory>

#include "common/error.hpp"
#include "tests/simulation/users.hpp"
#include "tests/simulation/workers.hpp"

namespace rota::simulation {
namespace {

class Simulation {
 public:
  explicit Simulation(const Scenario& scenario) : world_(scenario) {
    world_.network_trouble_percent = world_.one_of({0, 2, 8});
    add_worker<RotaWorker>("main", std::string(canary));
    for (int i = world_.below(3); i >= 0; --i)
      add_worker<RotaWorker>("main", fmt::format("r{}", i));
    if (world_.chance(50)) add_worker<XxlJobWorker>("main", "x0");
    world_.chance(50) ? add_worker<RotaWorker>("side", "r9")
                      : add_worker<XxlJobWorker>("side", "x9");
  }

  void run(Totals& totals) {
    set_up();
    keep_doing(world_.one_of<Duration>({500ms, 3s}),
               [this] { leader_.later(0ms, [this] { users_.act(); }); });
    keep_doing(world_.one_of<Duration>({3s, 15s}), [this] { trouble_a_worker(); });
    keep_doing(world_.one_of<Duration>({20s, 200s}), [this] { trouble_the_scheduler(); });
    pass(world_.scenario.length);
    totals.stormy_commits += leader_.commits();

    world_.trace("the storm is over");
    world_.stormy = false;
    for (const auto& worker : workers_) worker->cut_off(0ms);
    wait_until("the scheduler is back", [this] { return leader_.is_up_to_stay(); });
    pass(1s);
    check_jobs_advance();
    wind_down();
    auditor_.check_history();
    add_to(totals);
  }

 private:
  template <class Kind>
  void add_worker(std::string group, std::string id) {
    workers_.push_back(std::make_unique<Kind>(world_, leader_, auditor_,
                                              ExecutorKey{std::move(group), std::move(id)}));
  }

  void pass(Duration span) {
    world_.run(span, [this] { leader_.turn(); });
  }

  template <class Done>
  void wait_until(std::string_view what, Done done) {
    for (int seconds = 0; !done(); ++seconds) {
      require(seconds < 3000, Rule::liveness, "it never came about that {}", what);
      pass(1s);
    }
  }

  void keep_doing(Duration longest_pause, const std::function<void()>& action) {
    world_.after(world_.up_to(longest_pause), [this, longest_pause, action] {
      if (!world_.stormy) return;
      action();
      keep_doing(longest_pause, action);
    });
  }

  /// A crash may take the first commit, and with it the groups.
  void set_up() {
    wait_until("the jobs are stored", [this] {
      if (leader_.core() != nullptr && leader_.core()->groups().empty()) {
        leader_.later(0ms, [this] { users_.set_up(); });
      }
      return !auditor_.store().jobs.empty();
    });
    world_.disturbed_until = std::max(world_.disturbed_until, world_.steady());
    for (const auto& worker : workers_) worker->start();
  }

  void trouble_a_worker() {
    Worker& worker = *workers_[1 + world_.below(workers_.size() - 1)];
    const int roll = world_.below(10);
    if (roll < 4) return worker.kill();
    if (roll < 6) return worker.drain();
    if (roll < 7) return worker.resize();
    world_.trace("{} is cut off", worker.key().id);
    worker.cut_off(world_.up_to(world_.one_of<Duration>({3s, 30s})));
  }

  void trouble_the_scheduler() {
    if (world_.chance(40)) return world_.chance(50) ? leader_.crash() : leader_.stop();
    // The ledger needs the wall clock to go one way within a batch.
    if (leader_.core() != nullptr && leader_.core()->uncommitted() > 0) return;
    const Duration size = world_.up_to(world_.one_of<Duration>({2s, 20s, 20s, 5min}));
    world_.clock_error += size > 20s || world_.chance(50) ? size : -size;
    world_.clock_has_stepped = true;
    world_.trace("the wall clock steps to {}", format_time(world_.wall()));
    world_.disturbed_until = std::max(world_.disturbed_until, world_.steady());
  }

  void check_jobs_advance() {
    const Scheduler& core = *leader_.core();
    const auto has_open_fire = [&](JobId job) {
      return std::ranges::any_of(auditor_.open_runs(), [&](RunId id) {
        const Run& run = auditor_.store().runs.at(id);
        return run.job == job && run.trigger == Trigger::schedule && !is_finished(run.state);
      });
    };
    wait_until("every job is up to date", [&] {
      return std::ranges::all_of(auditor_.store().jobs, [&](const auto& entry) {
        const auto& [id, job] = entry;
        if (core.find_job(id) == nullptr) return false;
        const Schedule& schedule = job.spec->schedule;
        if (const auto due = core.job_status(id).next_due) {
          return *due + schedule.jitter() >= world_.wall();
        }
        return schedule.kind() != Schedule::Kind::delay || job.spec->paused || has_open_fire(id);
      });
    });
  }

  /// With no more due times and the executors well, everything must come to an end.
  void wind_down() {
    leader_.later(0ms, [this] {
      Scheduler& core = *leader_.core();
      for (const ExecutorStatus& each : core.executors({})) {
        core.set_drained({each.executor.group, each.executor.id}, false);
      }
      leader_.after_lookup({.edits = true}, [this, &core] {
        for (const Group& group : core.groups()) {
          for (const Job& job : core.jobs_in(group.name)) users_.retire(job);
        }
      });
    });
    pass(1s);
    const test::MemoryStore& store = auditor_.store();
    wait_until("every run has ended", [&] {
      const auto is_over = [&](RunId id) {
        const Run& run = store.runs.at(id);
        return is_finished(run.state) && run.sequence == 0;
      };
      const auto is_idle = [](const auto& worker) { return worker->holding().empty(); };
      return std::ranges::all_of(auditor_.open_runs(), is_over) &&
             std::ranges::all_of(workers_, is_idle) && leader_.core()->uncommitted() == 0;
    });
    pass(8s);           // Stray messages arrive.
    world_.freeze(1h);  // Lost runs are remembered for a while, in case of a late result.
    pass(0ms);
    wait_until("every run is closed", [this] { return auditor_.open_runs().empty(); });
    for (const auto& [id, graph] : store.flows) {
      require(is_finished(graph.flow.state), Rule::liveness, "flow {} never ends", id);
    }
  }

  void add_to(Totals& totals) const {
    const test::MemoryStore& store = auditor_.store();
    totals.commits += leader_.commits();
    totals.crashes += leader_.crashes();
    totals.runs += std::ssize(store.runs);
    totals.executions += static_cast<std::int64_t>(auditor_.executions());
    totals.flows += std::ssize(store.flows);
    for (const auto& [id, run] : store.runs) {
      totals.states |= 1U << static_cast<unsigned>(run.state);
      totals.reasons |= 1U << static_cast<unsigned>(run.reason);
    }
  }

  World world_;
  Settings settings_{.lost_after = 10s,
                     .lost_hold = 15s,
                     .max_open_runs = world_.chance(10) ? 25U : 10'000U,
                     .rows_in_batch = world_.chance(30) ? 1U : 0U,
                     .seed = world_.scenario.seed};
  Auditor auditor_{world_, settings_};
  Leader leader_{world_, auditor_, settings_};
  Users users_{world_, leader_, auditor_};
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace

void simulate(const Scenario& scenario, Totals& totals) { Simulation(scenario).run(totals); }

}  // namespace rota::simulation
