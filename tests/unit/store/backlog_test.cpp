#include <fmt/core.h>

#include "tests/unit/store/fixture.hpp"

namespace rota::store::testing {
namespace {

/// A job with one lane of delayed fires, whose keys are their numbers.
struct WithBacklog : Installation {
  WithBacklog(sql::Dialect dialect, int count, Time accepted, Retention retention = {})
      : Installation(dialect, retention), job(add_job("orders")) {
    Lane lane{.id = 7,
              .job = job,
              .group = "main",
              .kind = LaneKind::delayed,
              .count = count,
              .head = {due}};
    for (int i = 0; i < count; ++i) {
      Run& run = add_run(job, RunState::pending, due + (count - i) * 1s);
      run.lane = lane.id;
      run.accepted_at = accepted;
      run.details.edit().key = std::to_string(run.id);
      batch.lane_changes.push_back({lane.id, LaneOrder::by_due_time, {run.scheduled_at, run.id}});
    }
    batch.lanes = {lane};
    commit();
  }

  Answers answers_to(Questions questions) {
    batch.questions = std::move(questions);
    return commit();
  }
  void finish(RunId id, Time at) {
    Run run = ask(find_run, id)->run;
    batch.lane_changes.push_back({run.lane, LaneOrder::by_due_time, {run.scheduled_at, id}, false});
    run.lane = 0;
    run.state = RunState::succeeded;
    run.open = false;
    run.started_at = run.finished_at = at;
    batch.changed_runs.push_back(run);
  }

  Time due = wall_now() + 1000h;
  JobId job;
};

}  // namespace

TEST_CASE("waiting runs are not loaded, and are found by lane, id and key") {
  WithBacklog it(EACH_DATABASE, 100, wall_now());
  it.batch.idempotent_calls = {{1, {0, "ann\nk"}, wall_now(), -5, {{9, true}, {3, false}}}};
  it.commit();
  const Snapshot snapshot = it.restart();
  CHECK(snapshot.open_runs.empty());
  CHECK(snapshot.lanes.at(0).count == 100);

  const Answers first = it.answers_to({.reads = {{7, LaneOrder::by_due_time, {}, Time::max(), 2}}});
  CHECK(first.runs.size() == 2);
  CHECK(first.read_ends.at(0).next->run == 98);
  CHECK(it.answers_to({.reads = {{7, LaneOrder::by_due_time, {}, it.due + 3s, 50}}}).runs.size() ==
        3);
  CHECK(it.answers_to({.fires = {5, 4000}}).runs.at(0).details->key == "5");
  CHECK(
      it.answers_to({.keys = {{it.job, "6"}, {it.job, "nobody"}, {it.job + 1, "7"}}}).runs.size() ==
      1);
  const IdempotentCall call =
      it.answers_to({.idempotency_keys = {{0, "ann\nk"}}}).idempotent_calls.at(0);
  CHECK((call.fingerprint == -5 && call.fires.at(0).replaced && call.fires.at(1).id == 3 &&
         !call.fires.at(1).replaced));

  CHECK(it.ask(find_run, 5)->run.reason == Reason::delayed);
  CHECK(it.run_ids({.job = it.job, .states = {RunState::pending}}, 7).size() == 100);
  CHECK(it.ask(count_unfinished_runs, Groups()).pending == 100);
  it.finish(6, wall_now());
  CHECK(it.answers_to({.keys = {{it.job, "6"}}}).runs.empty());
  CHECK(it.run_ids({.job = it.job, .key = "6"}) == std::vector<RunId>{6});
}

TEST_CASE("waiting runs belong to the group of their lane") {
  WithBacklog it(EACH_DATABASE, 10, wall_now());
  it.batch.lanes = it.restart().lanes;
  it.batch.lanes.at(0).group = "other";
  it.batch.jobs = {{it.jobs.at(0), "tester"}};
  it.commit();
  CHECK(it.ask(find_run, 5)->run.group == "other");
  CHECK(it.run_ids({.groups = {{"other"}}}).size() == 10);
  CHECK(it.run_ids({.groups = {{"other"}}, .job = it.job, .key = "5"}).size() == 1);
  CHECK(it.run_ids({.groups = {{"main"}}, .job = it.job}).empty());
}

TEST_CASE("a cancelled lane reads as cancelled at once, and is then worked off") {
  WithBacklog it(EACH_DATABASE, 3000, wall_now());
  it.batch.lane_cancellations = {{7, wall_now(), "ann"}};
  it.commit();
  CHECK(it.ask(find_run, 5)->run.message == "Cancelled by ann");
  CHECK(it.run_ids({.states = {RunState::pending}}).empty());
  it.store->prune(read_clocks());
  CHECK(it.restart().lanes.empty());
  it.prune_fully(read_clocks());
  CHECK(it.run_ids({.states = {RunState::cancelled}}).size() == 3000);
  CHECK(it.count("lanes") == 0);
  CHECK(it.answers_to({.reads = {{7, LaneOrder::by_due_time, {}, Time::max(), 5}}})
            .read_ends.at(0)
            .next == std::nullopt);
}

TEST_CASE("retention spares waiting runs, and keeps one that waited from its end") {
  const Now now = read_clocks();
  const bool by_size = GENERATE(false, true);
  WithBacklog it(EACH_DATABASE, 50, now.wall - 100h,
                 by_size ? Retention{.max_history_bytes = 1} : Retention{.max_age = 24h});
  for (int i = 0; i < 3000; ++i) it.add_run(it.job, RunState::succeeded, now.wall - 48h);
  it.commit();
  it.prune_fully(now);
  CHECK(it.count("runs") == 50 + 20);

  it.finish(1, now.wall - 1h);
  it.finish(2, now.wall - 60h);
  it.commit();
  it.prune_fully({now.wall, now.steady + 2s});
  CHECK(it.run_ids({.job = it.job}, 9).size() == 49 + 20);
  CHECK(it.run_ids({.job = it.job, .key = "1"}).size() == 1);
  CHECK(it.run_ids({.job = it.job, .key = "2"}).empty());
}

}  // namespace rota::store::testing
