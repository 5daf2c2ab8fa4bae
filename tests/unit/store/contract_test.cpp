// What Store promises, on both databases.

#include <future>

#include "scheduler/store/database.hpp"
#include "scheduler/store/flow_store.hpp"
#include "scheduler/store/maintenance.hpp"
#include "tests/unit/store/fixture.hpp"

namespace rota::store::testing {
namespace {

auto comparable(const Run& run) {
  return std::tie(run.id, run.job, run.fire, run.flow, run.previous, run.number, run.sequence,
                  run.log_size, run.revision, run.attempt, run.shard_index, run.shard_total,
                  run.exit_code, run.state, run.trigger, run.reason, run.route, run.choice,
                  run.open, run.scheduled_at, run.started_at, run.finished_at, run.group,
                  run.executor, run.message, run.details);
}

Write remember_deleted(JobId id) {
  return {[id](Connection& db) {
    db.execute("INSERT INTO deleted_jobs (name, last_run, id) VALUES ($2, 0, $1)", {id, "a"});
  }};
}

}  // namespace

TEST_CASE("groups, jobs and executors come back as they were committed") {
  Installation it(EACH_DATABASE);
  const Snapshot first = it.restart();
  const Group group{.name = "main",
                    .description = "账单",
                    .token = "new",
                    .previous_token = "old",
                    .previous_token_until = from_millis(9),
                    .max_waiting = 5,
                    .max_waiting_bytes = 5000,
                    .created_at = from_millis(5)};
  it.batch.groups = {{.name = "main", .token = "overwritten"}, group};
  const JobId id = it.add_job("report", "main", R"(, "schedule": {"cron": "0 30 2 * * ?"},
      "labels": {"team": "a"}, "secrets": {"env": {"KEY": "hush"}})");
  it.status(id).next_due = from_millis(77);
  it.status(id).counts[RunState::lost] = 3;
  it.status(id).trouble.edit() = {5, 2, from_millis(66)};
  it.batch.executors = {{.group = "main",
                         .id = "e1",
                         .incarnation = "i",
                         .profile = ExecutorProfile{.slots = 7},
                         .state = ExecutorState::draining,
                         .drained = true}};
  it.counters.next_sequence = 42;
  it.commit();

  const Snapshot loaded = it.restart();
  CHECK(loaded.installation == first.installation);
  CHECK(loaded.epoch > first.epoch);
  CHECK(!loaded.backed_up_at);
  CHECK(loaded.counters.next_job == 2);
  CHECK(loaded.counters.next_sequence == 42);
  CHECK(loaded.groups == std::vector{group});
  CHECK(*loaded.jobs.at(0).spec == *it.jobs[0].spec);
  CHECK(loaded.jobs.at(0).updated_at == from_millis(2000));
  CHECK(loaded.job_statuses.at(0).next_due == from_millis(77));
  CHECK(loaded.job_statuses.at(0).counts == it.status(id).counts);
  CHECK(loaded.job_statuses.at(0).trouble == it.status(id).trouble);
  CHECK(loaded.executors.at(0).profile->slots == 7);
  CHECK(loaded.executors.at(0).drained);
  CHECK(it.ask(find_revision, id, 1)->definition.find("hush") == std::string::npos);
}

TEST_CASE("a run keeps every field, and is loaded while it is open") {
  Installation it(EACH_DATABASE);
  const JobId job = it.add_job("a");
  it.add_run(job, RunState::succeeded);
  Run& added = it.add_run(job, RunState::pending, from_millis(1'700'000'000'000));
  added.fire = added.flow = 1;
  added.attempt = 2;
  added.trigger = Trigger::rerun;
  added.reason = Reason::restored;
  added.details.edit() = {.params = "",
                          .hash_key = "key",
                          .executors = {"e1"},
                          .actor = "ann",
                          .inputs = Inputs::of({{"up", "\"x\""}}),
                          .output = "out",
                          .progress = 0,
                          .message_code = "waits",
                          .message_arguments = {{"executor", "e1"}},
                          .not_before = from_millis(3),
                          .count = 9,
                          .last_scheduled_at = from_millis(4),
                          .held = true};
  Run run = added;
  it.commit();
  const Snapshot loaded = it.restart();
  REQUIRE(loaded.open_runs.size() == 1);
  CHECK((comparable(loaded.open_runs[0]) == comparable(run)));

  run.state = RunState::failed;
  run.open = false;
  run.route = Route::broadcast;
  run.choice = Choice::requested;
  run.sequence = 1'000'000'000'000;
  run.shard_index = run.revision = 3;
  run.log_size = run.shard_total = 5;
  run.exit_code = -1;
  run.started_at = run.scheduled_at - 5ms;
  run.finished_at = run.scheduled_at + 1h;
  run.executor = "e1";
  run.message = "it's $1 失败";
  run.details = {};
  it.batch.changed_runs = {run};
  it.commit();
  const ListedRun stored = it.ask(find_run, run.id).value();
  CHECK((comparable(stored.run) == comparable(run)));
  CHECK(it.restart().open_runs.empty());
}

TEST_CASE("a membership change keeps its cause's code and arguments") {
  Installation it(EACH_DATABASE);
  const TextMap arguments{{"silence", "30s"}, {"why", "\"失败\""}};
  it.batch.membership_changes = {{.cause = "its own words"},
                                 {.cause_code = "silent", .cause_arguments = arguments}};
  it.commit();
  const auto changes = it.ask(list_membership_changes, Groups{}, Paging{}).items;
  CHECK(changes.at(0).cause_code == "silent");
  CHECK(changes.at(0).cause_arguments == arguments);
  CHECK(changes.at(1).cause == "its own words");
  CHECK(changes.at(1).cause_code.empty());
}

TEST_CASE("a run's inputs are read from its flow, and are not in its row") {
  Installation it(EACH_DATABASE);
  const auto shape = std::make_shared<FlowShape>(
      7, std::vector<FlowNode>{{1, "g", "a"}, {2, "h", "b", {{0}}}, {3, "g", "c", {{0}, {1}}}});
  const std::string large(4000, 'x');
  const JobId job = it.add_job("c");
  it.add_run(job, RunState::succeeded);
  it.batch.flow_shapes = {shape};
  it.batch.flows = {FlowGraph::of({.id = 1, .state = RunState::failed}, shape).flow};
  it.batch.flow_steps = {{.flow = 1, .position = 0, .fire = 1, .output = large},
                         {.flow = 1, .position = 1, .fire = 9, .output = "rerun since"}};
  it.add_run(job, RunState::succeeded).details.edit().inputs = {1, 2, 4000};
  it.add_run(job, RunState::pending).details.edit().inputs = {8, 2, 1};
  it.commit();
  CHECK(it.count("runs WHERE length(details) > 100") == 0);

  CHECK(it.restart().open_runs.at(0).details->unreadable);
  it.store->read([&](Connection& db) {
    Run shown = find_run(db, 2)->run;
    FlowReader(db).show_inputs(shown);
    CHECK(shown.details->inputs.texts() == TextMap{{"a", large}});
  });
}

TEST_CASE("only running flows are loaded, with their steps") {
  Installation it(EACH_DATABASE);
  const auto shape = std::make_shared<FlowShape>(
      7, std::vector<FlowNode>{{4, "g", "a; 报 告"}, {5, "h", "b", {{0, Condition::always}}}});
  it.batch.flow_shapes = {shape, shape};
  it.batch.flows = {FlowGraph::of({.id = 1}, shape).flow,
                    FlowGraph::of({.id = 2, .job = 4, .cancelled_by = "ann"}, shape).flow,
                    FlowGraph::of({.id = 1, .state = RunState::failed}, shape).flow};
  it.batch.flow_steps = {{.flow = 2, .state = RunState::succeeded, .output = "x"}};
  it.commit();
  const auto flows = it.restart().running_flows;
  REQUIRE(flows.size() == 1);
  CHECK(flows[0].shape->nodes == shape->nodes);
  CHECK(flows[0].flow.cancelled_by == "ann");
  CHECK(flows[0].steps.at(0).output == "x");
  CHECK(flows[0].steps.at(1).state == RunState::pending);
  CHECK(it.count("flow_shapes") == 1);
  CHECK(it.ask(list_flows, FlowFilter{.state = RunState::failed}, Paging{}).items.at(0).id == 1);
  CHECK(it.ask(list_flows, FlowFilter{.job = 4}, Paging{}).items.size() == 1);
  const auto page = it.ask(list_flows, FlowFilter{}, Paging{1});
  CHECK(it.ask(list_flows, FlowFilter{}, Paging{1, page.next_cursor}).items.at(0).id == 1);
}

TEST_CASE("a deleted job keeps its runs, its name and its id") {
  Installation it(EACH_DATABASE);
  const JobId job = it.add_job("gone");
  it.add_run(job, RunState::succeeded);
  it.commit();
  it.add_run(job, RunState::cancelled);
  it.batch.deleted_jobs = {job};
  it.commit();
  CHECK(it.restart().jobs.empty());
  CHECK(it.run_ids({.job = job}) == std::vector<RunId>{2, 1});
  CHECK(it.ask(find_run, 1)->job_name == "gone");
  CHECK(it.ask(job_id_used, job));
  CHECK(!it.ask(job_id_used, job + 1));
}

TEST_CASE("a refused write is undone alone") {
  Installation it(EACH_DATABASE);
  const Write halfway{[](Connection& db) {
    remember_deleted(2).work(db);
    throw Error(Cause::forbidden, "no");
  }};
  const Write malformed{[](Connection& db) { db.execute("SELECT nothing FROM nowhere"); }};
  std::vector writes{remember_deleted(1), halfway, remember_deleted(1), malformed,
                     remember_deleted(3)};
  it.batch.alerts = {{.cause = "boom", .channels = {"mail", "chat"}}};
  it.commit(writes);
  CHECK(!writes[0].refusal);
  CHECK(writes[1].refusal.value().cause() == Cause::forbidden);
  CHECK(writes[2].refusal.value().cause() == Cause::conflict);
  CHECK(writes[3].refusal.value().cause() == Cause::internal);
  CHECK(!writes[4].refusal);
  CHECK(it.count("deleted_jobs WHERE id IN (1, 3)") == 2);
  CHECK(it.count("deleted_jobs") == 2);
  CHECK(it.count("alerts WHERE state = 'pending'") == 2);
}

TEST_CASE("a batch that the database refuses does not pass for an outage for ever") {
  Installation it(EACH_DATABASE);
  const Run stored = it.add_run(it.add_job("a"), RunState::succeeded);
  it.commit();
  it.batch.new_runs = {stored};
  CHECK_THROWS_AS(it.commit(), Error);
  CHECK(refusal_of([&] { it.commit(); }).cause() == Cause::conflict);
  it.batch = {};
  it.add_job("b");
  it.commit();
  CHECK(it.count("jobs") == 2);
}

TEST_CASE("a batch is stored once, whatever became of the try before") {
  Installation it(EACH_DATABASE);
  it.add_run(it.add_job("a"), RunState::succeeded);
  it.batch.membership_changes = {{.executor = "e1"}};
  std::vector<Write> failing{{[](Connection&) { throw Error(Cause::unavailable, "cut"); }}};
  CHECK(refusal_of([&] { it.commit(failing); }).cause() == Cause::unavailable);
  CHECK(it.count("runs") == 0);
  std::vector writes{remember_deleted(9)};
  it.store->commit(it.seal(), writes);
  it.commit(writes);
  CHECK(!writes[0].refusal);
  CHECK(it.count("runs") == 1);
  CHECK(it.ask(list_membership_changes, Groups{}, Paging{}).items.size() == 1);
}

TEST_CASE("a database that has lost commits ends the lead") {
  Installation it(EACH_DATABASE);
  it.commit();
  write_directly(it.options, [](auto& db) { db.execute("UPDATE installation SET batch = 0"); });
  CHECK_THROWS_AS(it.commit(), LeadLost);
}

TEST_CASE("an open read neither holds up a commit nor sees it") {
  Installation it(EACH_DATABASE);
  const JobId job = it.add_job("a");
  it.store->read([&](Connection& db) {
    CHECK(!find_job(db, job));
    it.commit();
    CHECK(!find_job(db, job));
    CHECK(it.ask(find_job, job));
  });
  CHECK_THROWS_AS(it.store->read(remember_deleted(1).work), Error);
}

TEST_CASE("text with NUL or broken UTF-8 fails no commit and matches no prefix") {
  Installation it(EACH_DATABASE);
  it.add_run(it.add_job("a"), RunState::failed).message = std::string("x\0y\xff", 4);
  it.commit();
  CHECK(it.ask(find_run, 1)->run.message.find('y') != std::string::npos);
  CHECK(it.ask(list_jobs, JobFilter{.name = std::string("a\0b", 3)}, Paging{}).items.empty());
}

TEST_CASE("a database from a newer version is refused") {
  Installation it(EACH_DATABASE);
  write_directly(it.options,
                 [](auto& db) { db.execute("INSERT INTO migrations VALUES ('999_future.sql')"); });
  const std::string message = refusal_of([&] { it.restart(); }).what();
  CHECK(message.find("newer version") != std::string::npos);
}

}  // namespace rota::store::testing
