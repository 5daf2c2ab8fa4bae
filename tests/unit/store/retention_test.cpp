#include "scheduler/store/usage.hpp"
#include "tests/unit/store/fixture.hpp"

namespace rota::store::testing {
namespace {

Now later(Now now, Duration by) { return {now.wall + by, now.steady + by}; }

GroupUsage usage_in(Installation& it, const std::string& group) {
  GroupUsage usage;
  it.store->read([&](Connection& db) {
    db.query(
        "SELECT history_bytes, revision_bytes, log_bytes FROM group_usage WHERE group_name = $1",
        {group}, [&](const sql::Row& row) {
          usage = {row.integer(0), row.integer(1), row.integer(2)};
        });
  });
  return usage;
}

/// Lengthens the log of a run that is in the batch.
void add_log(Installation& it, Run& run, int chunks, std::int64_t chunk_bytes) {
  for (int i = 0; i < chunks; ++i, run.log_size += chunk_bytes) {
    it.batch.logs.push_back({run.id, run.log_size, std::string(chunk_bytes, 'x')});
  }
}

RunId add_logged_run(Installation& it, JobId job, RunState state, int chunks,
                     std::int64_t chunk_bytes) {
  Run& run = it.add_run(job, state);
  add_log(it, run, chunks, chunk_bytes);
  return run.id;
}

std::int64_t stored_log(Installation& it, RunId run) {
  return std::ssize(it.ask(read_log, run, 0, max_log_bytes).text);
}

void edit(Installation& it, JobId id) {
  Job& job = it.jobs.at(id - 1);
  ++job.revision;
  job.updated_at += 1s;
  it.batch.jobs.push_back({job, "tester"});
}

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
  it.batch.new_runs.at(1).flow = 2;
  it.batch.new_runs.at(2).flow = 3;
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

TEST_CASE("what small groups leave of a budget is shared by the large ones") {
  CHECK(fair_level({500}, 100) == 100);
  CHECK(fair_level({500, 10, 70}, 100) == 45);
  CHECK(fair_level({500, 10, 30}, 100) == 60);
  CHECK(fair_level({60, 10, 30}, 100) >= 60);
}

TEST_CASE("noisy groups lose their own oldest runs, down to equal shares") {
  constexpr std::int64_t budget = 400'000;
  Installation it(EACH_DATABASE, {.max_history_bytes = budget});
  const JobId quiet = it.add_job("a", "quiet");
  const JobId fast = it.add_job("b", "fast");
  const JobId slow = it.add_job("c", "slow");
  Now now = read_clocks();
  for (int round = 0; round < 5; ++round) {
    for (int i = 0; i < 9000; ++i) {
      it.add_run(fast, RunState::succeeded);
      if (i % 5 == 0) it.add_run(slow, RunState::succeeded);
      if (i % 300 == 0) it.add_run(quiet, RunState::succeeded);
    }
    it.commit();
    it.prune_fully(now = later(now, 1s));
    REQUIRE(it.ask(usage).history_bytes <= budget);
    if (round == 2) it.restart();
  }
  CHECK(it.run_ids({.job = quiet}).size() == 150);
  const std::int64_t share = (budget - usage_in(it, "quiet").history_bytes) / 2;
  for (const auto& [job, group] : {std::pair(fast, "fast"), std::pair(slow, "slow")}) {
    CHECK(usage_in(it, group).history_bytes > share - 300);
    // The chain from the newest reaches all that are left, so there is no gap.
    const std::vector<RunId> left = it.run_ids({.job = job});
    CHECK(std::ssize(left) == it.count("runs WHERE job = " + std::to_string(job)));
    CHECK(it.run_ids({.groups = {{group}}}) == left);
  }
  CHECK(it.count("run_blocks WHERE group_name = 'fast'") <= 2);
}

TEST_CASE("a job's latest failure keeps its run and its log, until the next or the job's end") {
  const RunState failure = GENERATE(RunState::failed, RunState::timed_out, RunState::lost);
  Installation it(EACH_DATABASE, {.max_history_bytes = 1, .max_log_bytes = 1});
  const JobId job = it.add_job("a");
  Now now = read_clocks();
  const auto bury = [&] {
    add_logged_run(it, job, RunState::cancelled, 1, 100);
    for (int i = 0; i < 50; ++i) add_logged_run(it, job, RunState::succeeded, 1, 100);
    it.commit();
    it.prune_fully(now = later(now, 1min));
  };
  add_logged_run(it, job, RunState::failed, 1, 100);
  for (int round = 0; round < 2; ++round) {
    const RunId latest = add_logged_run(it, job, failure, 1, 100);
    bury();
    CHECK(it.count("runs") == 21);
    CHECK(it.run_ids({.job = job}, 7).back() == latest);
    CHECK(stored_log(it, latest) == 100);
    CHECK(it.count("logs") == 1);
  }
  it.batch.deleted_jobs = {job};
  it.commit();
  it.prune_fully(later(now, 1h));
  CHECK(it.count("runs") + it.count("logs") == 0);
  CHECK(it.ask(usage).history_bytes == 0);
  CHECK(it.ask(usage).log_bytes == 0);
}

TEST_CASE("running logs cost only their own group, and the longest lose their beginnings") {
  constexpr std::int64_t budget = 1'000'000;
  Installation it(EACH_DATABASE, {.max_log_bytes = budget});
  const JobId quiet = it.add_job("a", "quiet");
  const JobId noisy = it.add_job("b", "noisy");
  const RunId others = add_logged_run(it, quiet, RunState::succeeded, 10, 10'000);
  const RunId own = add_logged_run(it, noisy, RunState::succeeded, 1, 10'000);
  const RunId own_failure = add_logged_run(it, noisy, RunState::failed, 5, 10'000);
  std::vector<Run> running(4);
  for (Run& run : running) run = it.add_run(noisy, RunState::running);
  it.commit();
  Now now = read_clocks();
  for (int round = 0; round < 5; ++round) {
    // More chunks than one read takes.
    for (Run& run : running) add_log(it, run, 1100, 300);
    it.batch.changed_runs = running;
    it.commit();
    it.prune_fully(now = later(now, 1s));
    REQUIRE(it.ask(usage).log_bytes <= budget);
  }
  CHECK(stored_log(it, others) == 100'000);
  CHECK(stored_log(it, own) == 0);
  CHECK(stored_log(it, own_failure) == 50'000);
  for (const Run& run : running) {
    const LogChunk end = it.ask(read_log, run.id, 0, max_log_bytes);
    CHECK(end.text.size() > 150'000);
    CHECK(end.offset + std::ssize(end.text) == run.log_size);
  }
}

TEST_CASE("a log that was passed while it ran goes before newer ones once it has ended") {
  Installation it(EACH_DATABASE, {.max_log_bytes = 100'000});
  const JobId job = it.add_job("a");
  Run& started = it.add_run(job, RunState::running);
  add_log(it, started, 1, 50'000);
  Run slow = started;
  const Now now = read_clocks();
  const auto add_newer = [&] {
    for (int i = 0; i < 6; ++i) add_logged_run(it, job, RunState::succeeded, 1, 9000);
    it.commit();
    it.prune_fully(now);
  };
  add_newer();
  CHECK(stored_log(it, slow.id) == 50'000);
  CHECK(it.count("logs") == 1 + 5);
  slow.open = false;
  slow.state = RunState::succeeded;
  it.batch.changed_runs = {slow};
  add_newer();
  CHECK(stored_log(it, slow.id) == 0);
  CHECK(it.count("logs") == 5 + 6);
}

TEST_CASE("edits in a loop lose old revisions, and not runs or another group's revisions") {
  constexpr std::int64_t budget = 1'000'000;
  Installation it(EACH_DATABASE, {.max_history_bytes = budget});
  const JobId quiet = it.add_job("a", "quiet");
  const JobId large = it.add_job("b", "noisy", R"(, "params": ")" + std::string(50'000, 'x') + '"');
  for (int i = 0; i < 30; ++i) edit(it, quiet);
  for (int i = 0; i < 100; ++i) it.add_run(large, RunState::succeeded);
  Now now = read_clocks();
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 7; ++i) edit(it, large);
    it.commit();
    it.prune_fully(now = later(now, 1s));
    REQUIRE(it.ask(usage).history_bytes <= budget);
  }
  const std::vector<Revision> left = it.ask(list_revisions, large, Paging{}).items;
  CHECK(left.size() == 5 + 19);
  CHECK(left.front().revision == 141);
  CHECK(left.back().revision == 141 - 23);
  CHECK(it.ask(list_revisions, quiet, Paging{}).items.size() == 31);
  CHECK(it.count("runs") == 100);

  it.options.retention.max_history_bytes = 0;
  it.restart();
  it.batch.deleted_jobs = {quiet};
  it.commit();
  CHECK(usage_in(it, "quiet").history_bytes == 0);
  it.prune_fully(later(now, 1s));
  CHECK(it.count("revisions") == 5);
  CHECK(usage_in(it, "noisy").revision_bytes == 0);
}

TEST_CASE("a flow stays with its outputs while it has a run, and its graph while a flow has it") {
  Installation it(EACH_DATABASE);
  it.options.retention.max_age = 24h;
  it.restart();
  const Now now = read_clocks();
  const JobId job = it.add_job("a");
  const auto shape = std::make_shared<FlowShape>(7, std::vector<FlowNode>(1200));
  it.batch.flow_shapes = {shape};
  for (RunId id = 1; id <= 3; ++id) {
    it.add_run(job, RunState::succeeded, now.wall - 48h).flow = id;
    it.batch.flows.push_back(FlowGraph::of({.id = id, .state = RunState::succeeded}, shape).flow);
    for (int i = 0; i < 1200; ++i) it.batch.flow_steps.push_back({.flow = id, .position = i});
  }
  it.add_run(job, RunState::running, now.wall - 48h).flow = 1;
  it.add_run(job, RunState::running, now.wall - 48h).flow = 2;
  it.batch.flows.at(1).details.edit().has_stored_parts = true;
  for (int i = 0; i < 3000; ++i) {
    it.batch.item_results.push_back({.flow = 2, .fan_out = 5, .index = i});
    if (i < 100) it.batch.outputs.push_back({2, 5, i, "x"});
  }
  std::vector<Run> readers(it.batch.new_runs.end() - 2, it.batch.new_runs.end());
  for (int i = 0; i < 30; ++i) it.add_run(job, RunState::succeeded, now.wall - 48h);
  it.commit();
  it.prune_fully(now);
  CHECK(it.count("flows WHERE id < 3") == 2);
  CHECK(it.count("flow_steps") == 2 * 1200);
  CHECK(it.count("item_results") + it.count("outputs") == 3100);
  CHECK(it.count("flow_shapes") == 1);

  for (Run& run : readers) {
    run.state = RunState::succeeded;
    run.open = false;
  }
  it.batch.changed_runs = readers;
  it.commit();
  it.prune_fully({now.wall + 2s, now.steady + 2s});
  for (const char* table :
       {"flows", "flow_steps", "flow_shapes", "item_results", "outputs", "leftover_flows"})
    CHECK(it.count(table) == 0);
}

TEST_CASE("the steps of flows count in the history, once however often they end") {
  constexpr std::int64_t budget = 500'000;
  Installation it(EACH_DATABASE, {.max_history_bytes = budget});
  const JobId job = it.add_job("a");
  for (int i = 0; i < 100; ++i) {
    const RunId id = it.add_run(job, RunState::succeeded).id;
    it.batch.new_runs.back().flow = id;
    it.batch.flows.push_back({.id = id,
                              .job = job,
                              .group = "main",
                              .state = RunState::succeeded,
                              .step_count = 1,
                              .text_bytes = 10'000});
    it.batch.flow_steps.push_back({.flow = id, .output = std::string(10'000, 'x')});
  }
  const std::vector<Flow> flows = it.batch.flows;
  it.commit();
  const std::int64_t counted = it.ask(usage).history_bytes;
  CHECK(counted > 1'000'000);
  it.batch.flows = flows;
  for (Flow& flow : it.batch.flows) flow.reruns = 1;
  it.commit();
  CHECK(it.ask(usage).history_bytes == counted);

  it.prune_fully(read_clocks());
  const std::int64_t fitting = budget / (counted / 100);
  CHECK(it.count("flow_steps") == fitting);
  CHECK(it.ask(usage).history_bytes == fitting * (counted / 100));
}

}  // namespace rota::store::testing
