#include "tests/unit/store/fixture.hpp"

namespace rota::store::testing {
namespace {

Now later(Now now, Duration by) { return {now.wall + by, now.steady + by}; }

}  // namespace

TEST_CASE("old runs go, but for open ones and each job's last 20") {
  Installation it(EACH_DATABASE, {.max_age = 24h});
  const Now now = read_clocks();
  const JobId quiet = it.add_job("quiet");
  const JobId busy = it.add_job("busy");
  Run open = it.add_run(busy, RunState::running, now.wall - 72h);
  for (int i = 0; i < 25; ++i) it.add_run(quiet, RunState::failed, now.wall - 48h);
  for (int i = 0; i < 5000; ++i) it.add_run(busy, RunState::succeeded, now.wall - 48h);
  for (int i = 0; i < 30; ++i) it.add_run(busy, RunState::succeeded, now.wall - 1h);
  it.batch.logs = {{open.id, 0, "kept"}, {2, 0, "removed"}};
  it.batch.flows = {{.id = 2, .state = RunState::failed}, {.id = 3}};
  it.batch.flow_steps = {{.flow = 2}, {.flow = 3}};
  it.commit();
  it.prune_fully(now);
  CHECK(it.run_ids({.job = quiet}).size() == 20);
  CHECK(it.run_ids({.job = busy}, 7).size() == 31);
  CHECK(it.run_ids({.job = busy}).back() == open.id);
  CHECK(it.count("logs") == 1);
  CHECK(it.count("flows") == 1);
  CHECK(it.count("flow_steps") == 1);

  // What was spared goes once it is no longer protected.
  open.open = false;
  open.state = RunState::cancelled;
  it.batch.changed_runs = {open};
  it.batch.deleted_jobs = {quiet};
  it.commit();
  it.prune_fully(later(now, 1min));
  CHECK(it.count("runs") == 30);
  CHECK(it.ask(usage).log_bytes == 0);
}

TEST_CASE("history and logs level off at their own budgets") {
  Installation it(EACH_DATABASE, {.max_history_bytes = 200'000, .max_log_bytes = 50'000});
  const JobId job = it.add_job("a");
  const RunId open = it.add_run(job, RunState::running).id;
  it.batch.logs = {{open, 0, "still being written"}};
  Now now = read_clocks();
  for (int round = 0; round < 10; ++round) {
    for (int i = 0; i < 2000; ++i) it.add_run(job, RunState::succeeded).message = "完成";
    it.batch.logs.push_back({it.counters.next_run - 1, 0, std::string(20'000, 'x')});
    it.batch.logs.push_back({it.counters.next_run - 2, 0, std::string(20'000, 'x')});
    it.commit();
    it.prune_fully(now = later(now, 1s));
    REQUIRE(it.ask(usage).history_bytes <= 200'000);
    REQUIRE(it.ask(usage).log_bytes <= 50'000);
  }
  CHECK(it.ask(usage).history_bytes % (it.count("runs") - 1) == 0);
  CHECK(it.count("runs") > 20);
  CHECK(it.count("run_blocks") <= 3);
  CHECK(!it.ask(read_log, open, 0, 100).text.empty());
  CHECK(!it.ask(read_log, it.counters.next_run - 1, 0, 100).text.empty());
}

TEST_CASE("a clock that leaps a year ahead erases nothing") {
  Installation it(EACH_DATABASE);
  const Now now = read_clocks();
  const JobId job = it.add_job("a");
  for (int i = 0; i < 100; ++i) it.add_run(job, RunState::succeeded, now.wall);
  for (int i = 0; i < 10; ++i) it.add_run(job, RunState::succeeded, now.wall + 365 * 24h);
  for (int i = 0; i < 100; ++i) it.add_run(job, RunState::succeeded, now.wall + 1h);
  it.batch.membership_changes = {{.at = now.wall}};
  it.batch.idempotent_calls = {{1, {job, "key"}, now.wall}};
  it.batch.tallies = {{"main", now.wall}};
  it.batch.alerts = {{.at = now.wall, .channels = {"sent", "waiting"}}};
  std::vector<Write> deliver{{[](Connection& db) {
    db.execute("UPDATE alerts SET state = 'delivered' WHERE channel = 'sent'");
  }}};
  it.commit(deliver);
  const auto counts = [&] {
    return std::vector{it.count("runs"), it.count("membership_changes"),
                       it.count("idempotent_calls"), it.count("tallies"), it.count("alerts")};
  };

  it.prune_fully(now);
  it.prune_fully({now.wall + 365 * 24h, now.steady + 1h});
  it.restart();
  it.prune_fully({now.wall + 365 * 24h, now.steady + 1h});
  it.prune_fully(later(now, 2h));
  CHECK(counts() == std::vector<std::int64_t>{210, 1, 1, 2, 2});
  it.prune_fully(later(now, 40 * 24h));
  CHECK(counts() == std::vector<std::int64_t>{20, 0, 0, 1, 1});
}

}  // namespace rota::store::testing
