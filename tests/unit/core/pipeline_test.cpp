// Repairs, joins, bounds on flows, backfills, lateness and maintenance.

#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

constexpr std::string_view nightly =
    R"("schedule": {"cron": "30 0 * * *", "timezone": "Europe/Berlin"})";

struct Rhombus : Harness {
  JobId top = add("", "top");
  JobId left = add(R"("after": ["top"])", "left");
  JobId right = add(R"("after": ["top"])", "right");
  JobId bottom = add(R"("after": ["left", "right"])", "bottom");
  RunId flow = trigger(top, {.params = "p"});

  Rhombus() { finish(flow); }
};

TEST_CASE_METHOD(Rhombus, "the rerun of a step repairs its own flow, whose join runs once") {
  finish(last(left), Outcome::failed);
  finish(last(right), Outcome::failed);
  const RunId failed_right = last(right);
  CHECK_THROWS_WITH(rerun(last(bottom)), mentions("rerun flow"));
  const RunId again = rerun(failed_right);
  CHECK(run(again).flow == flow);
  CHECK(starts.back().flow_params == "p");
  CHECK_THROWS_WITH(rerun(failed_right), mentions("has not ended"));
  finish(again, Outcome::succeeded, "R");
  CHECK(story(bottom) == "2 skipped:upstream");
  CHECK_THROWS_WITH(rerun(failed_right), mentions("has since succeeded"));

  finish(rerun(last(left)), Outcome::succeeded, "L");
  CHECK(starts.back().inputs == TextMap{{"left", "L"}, {"right", "R"}});
  finish(last(bottom));
  CHECK(story(bottom) == "2 skipped:upstream, succeeded");
  CHECK(store.flows.size() == 1);
  CHECK(store.flows.at(flow).flow.state == RunState::succeeded);
}

TEST_CASE_METHOD(Rhombus, "a step is not rerun under a later one that is going") {
  CHECK_THROWS_WITH(rerun(flow), mentions("later step is still going"));
  finish(last(left));
  finish(last(right));
  CHECK_THROWS_WITH(rerun(last(left)), mentions("later step is still going"));
  finish(last(bottom));
  finish(rerun(last(left)));
  CHECK(story(bottom) == "succeeded, running");
}

TEST_CASE_METHOD(Rhombus, "a flow that was read before its repair is not repaired again") {
  finish(last(left), Outcome::failed);
  finish(last(right));
  const FlowGraph read = store.flows.at(flow);
  instant_outcome = Outcome::succeeded;
  rerun_flow(flow);
  CHECK_THROWS_WITH(core().rerun_flow(read, "bob"), mentions("just ended"));
}

TEST_CASE_METHOD(Harness, "join: any runs once, when all have ended and one as asked") {
  const JobId top = add("", "top");
  const JobId left = add(R"("after": ["top"])", "left");
  const JobId right = add(R"("after": ["top"])", "right");
  const JobId bottom = add(R"("after": ["left", "right"], "join": "any")");
  for (const Outcome first : {Outcome::failed, Outcome::succeeded}) {
    finish(trigger(top));
    finish(last(left), first);
    CHECK(runs(bottom).size() == (first == Outcome::failed ? 0 : 1));
    finish(last(right), Outcome::failed);
  }
  CHECK(story(bottom) == "skipped:upstream, running");
}

TEST_CASE_METHOD(Harness, "join: all waits for the latest end of each parent, in whichever flow") {
  const JobId a = add("", "a");
  const JobId b = add("", "b");
  const JobId child = add(R"("after": ["a", "b"], "join": "all")");
  const RunId first = trigger(b);
  finish(first);
  CHECK(store.flows.at(first).flow.state == RunState::succeeded);
  finish(trigger(b), Outcome::failed);
  finish(trigger(a));
  CHECK(story(child) == "3 skipped:upstream");
  restart();
  finish(rerun(last(b)));
  finish(last(child), Outcome::failed);
  finish(rerun(last(child)));
  finish(trigger(a));
  CHECK(story(child) == "3 skipped:upstream, failed, succeeded, skipped:upstream");
}

TEST_CASE_METHOD(Harness, "repairing a join leaves the next round's arrivals alone") {
  const JobId a = add("", "a");
  const JobId b = add("", "b");
  const JobId child = add(R"("after": ["a", "b"], "join": "all")");
  finish(trigger(a));
  finish(trigger(b));
  const RunId failed = last(child);
  finish(failed, Outcome::failed);
  finish(trigger(a));
  finish(rerun(failed));
  finish(trigger(b));
  CHECK(run(last(child)).state == RunState::running);
}

TEST_CASE_METHOD(Harness, "backfills join by date, and apart from other fires") {
  const JobId a = add(nightly, "a");
  const JobId b = add(R"("schedule": {"cron": "0 4 * * *", "timezone": "Europe/Berlin"})", "b");
  const JobId child = add(R"("after": ["a", "b"], "join": "all")");
  const auto days = [&](JobId job, const char* from, const char* to) {
    backfill(job, parse_time(from), parse_time(to));
  };
  instant_outcome = Outcome::succeeded;
  days(a, "2026-11-30T23:00:00Z", "2026-12-03T22:00:00Z");
  trigger(b);
  restart();
  days(b, "2026-12-01T23:00:00Z", "2026-12-04T22:00:00Z");
  days(b, "2026-12-01T23:00:00Z", "2026-12-02T22:00:00Z");
  trigger(a);
  std::vector<Time> joined;
  for (const auto& start : starts) {
    if (start.job == child) joined.push_back(start.scheduled_at);
  }
  CHECK(joined == std::vector{parse_time("2026-12-02T03:00:00Z"),
                              parse_time("2026-12-03T03:00:00Z"), wall()});
}

TEST_CASE_METHOD(Harness, "an apply points out parents that never share a flow") {
  const auto warnings = [&](std::string_view b, std::string_view child) {
    return apply({.jobs = {draft("a", ""), draft("b", b), draft("c", child)}})
        .at(2)
        .warnings->size();
  };
  CHECK(warnings("", R"("after": ["a", "b"])") == 1);
  CHECK(warnings("", R"("after": ["a", "b"], "join": "all")") == 0);
  CHECK(warnings(R"("after": ["a"])", R"("after": ["a", "b"])") == 0);
}

TEST_CASE_METHOD(Harness, "flow_concurrency holds triggers, due times and reruns") {
  const JobId top = add(R"("flow_concurrency": 1, "schedule": {"every": "1m"})", "top");
  const JobId next = add(R"("after": ["top"])");
  const RunId first = trigger(top);
  finish(first);
  finish(last(next), Outcome::failed);
  finish(trigger(top));
  const RunId waiting = trigger(top);
  pass(1min);
  CHECK(story(top) == "2 succeeded, 2 pending:flows");
  CHECK_THROWS_WITH(rerun(runs(next).front().id), mentions("waits its turn"));
  rerun_flow(first);
  restart();
  CHECK(story(next) == "failed, running");
  finish(last(next));
  CHECK(run(last(next)).flow == first);
  CHECK(run(waiting).reason == Reason::flows);
  instant_outcome = Outcome::succeeded;
  finish(last(next));
  CHECK(story(top) == "4 succeeded");
}

TEST_CASE_METHOD(Harness, "flow_timeout cancels a flow, and starts again with its rerun") {
  const JobId top = add(R"("flow_timeout": "1m")", "top");
  const JobId next = add(R"("after": ["top"])");
  const RunId flow = trigger(top);
  finish(flow);
  restart(59s);
  CHECK(story(next) == "running");
  pass(1s);
  CHECK(run(last(next)).message == "Cancelled by flow_timeout");
  finish(last(next), Outcome::cancelled);
  pass(1h);
  rerun_flow(flow);
  pass(59s);
  finish(last(next));
  CHECK(store.flows.at(flow).flow.state == RunState::succeeded);
  CHECK(alerts() == "timed_out recovered");
}

TEST_CASE_METHOD(Harness, "a flow that is rerun while it goes has its whole time again") {
  const JobId top = add(R"("flow_timeout": "1m")", "top");
  const JobId left = add(R"("after": ["top"])");
  const JobId right = add(R"("after": ["top"])");
  const RunId flow = trigger(top);
  finish(flow);
  finish(last(left), Outcome::failed);
  pass(50s);
  rerun_flow(flow);
  pass(59s);
  CHECK(story(right) == "running");
  pass(1s);
  CHECK(story(right) == "cancelled");
}

TEST_CASE_METHOD(Harness, "under flow_timeout dates go one by one, and each answers for itself") {
  const JobId top = add(std::string(nightly) + R"(, "flow_timeout": "1m")", "top");
  const JobId next = add(R"("after": ["top"])");
  backfill(top, wall() - 3 * 24h, wall());
  const RunId bad = starts.back().run;
  finish(bad);
  CHECK(story(top) == "succeeded, 2 pending:backfill");
  const RunId slow = last(next);
  instant_outcome = Outcome::succeeded;
  pass(1min);
  finish(slow, Outcome::cancelled);
  pass(5min);
  CHECK(story(next) == "cancelled, 2 succeeded");
  CHECK(alerts() == "timed_out");
  CHECK(store.statuses.at(top).marks->failures.size() == 1);
  rerun_flow(bad);
  CHECK(alerts() == "timed_out recovered");
  CHECK(store.statuses.at(top).marks->failures.empty());
}

TEST_CASE("reruns that wait for their turn leave room for other flows") {
  Harness rota({"a"}, {.max_open_runs = 40});
  const JobId top = rota.add(nightly, "top");
  rota.add(R"("after": ["top"])");
  rota.instant_outcome = Outcome::failed;
  const Backfill month = rota.backfill(top, rota.wall() - 30 * 24h, rota.wall(), 1);
  rota.instant_outcome.reset();
  int repaired = 0;
  const auto repair_all = [&] {
    for (const auto& [id, graph] : rota.store.flows) {
      rota.core().repair(month, {graph.flow.scheduled_at, std::make_shared<FlowGraph>(graph)},
                         "ann");
      ++repaired;
    }
  };
  CHECK_THROWS_WITH(repair_all(), mentions("too many unfinished steps"));
  CHECK(repaired == 10);
}

TEST_CASE_METHOD(Harness, "a backfill's dates go a few at a time, each with its whole flow") {
  const JobId top = add(std::string(nightly) + R"(, "overlap": "allow")", "top");
  const JobId next = add(R"("after": ["top"], "overlap": "allow")");
  const Backfill week = backfill(top, wall() - 7 * 24h, wall(), 2);
  for (const std::size_t i : {0, 1}) finish(starts.at(i).run);
  restart();
  CHECK(story(top) == "2 succeeded, 5 pending:backfill");
  CHECK(starts.back().scheduled_at == parse_time("2026-12-26T23:30:00Z"));
  CHECK(starts.back().scheduled_date == "2026-12-27");

  for (std::size_t i = 2; i < starts.size(); ++i)
    finish(starts[i].run, starts[i].job == next ? Outcome::failed : Outcome::succeeded);
  for (const auto& [id, graph] : store.flows)
    core().repair(week, {graph.flow.scheduled_at, std::make_shared<FlowGraph>(graph)}, "ann");
  sync();
  restart();
  CHECK(story(next) == "7 failed, 2 running");
  finish(last(next));
  CHECK(story(next) == "7 failed, running, succeeded, running");
  core().cancel_backfill(week, "ann");
  sync();
  CHECK(story(next) == "7 failed, cancelled, succeeded, cancelled");
  CHECK_THROWS_WITH(core().cancel_backfill(week, "ann"), mentions("already ended"));
}

TEST_CASE("a long backfill is made over several commits, and a crash loses none of it") {
  Harness rota(no_executors, {.rows_in_batch = 4});
  const JobId job = rota.add(nightly);
  const Time now = rota.wall();
  rota.core().backfill(
      {.job = job,
       .unmade = past_due_times(rota.core().due_time_rule(job), now - 30 * 24h, now, now)});
  rota.commit();
  CHECK(rota.runs(job).size() == 4);
  rota.restart();
  CHECK(rota.runs(job).size() == 30);
}

TEST_CASE_METHOD(Harness, "cancelling a backfill spares the job's other fires") {
  const JobId job = add(nightly);
  const Backfill first = backfill(job, wall() - 10 * 24h, wall());
  backfill(job, wall() - 2 * 24h, wall());
  trigger(job);
  core().cancel_backfill(first, "ann");
  sync();
  CHECK(story(job) == "10 cancelled, 3 pending:overlap");
}

TEST_CASE_METHOD(Harness, "one day's failure is made good only by that day's success") {
  const JobId job = add(nightly);
  backfill(job, wall() - 3 * 24h, wall());
  const RunId bad = starts.back().run;
  instant_outcome = Outcome::succeeded;
  finish(bad, Outcome::failed);
  pass(5min);
  CHECK(story(job) == "failed, 2 succeeded");
  CHECK(alerts() == "failed");
  CHECK(store.alerts.back().scheduled_date == "2026-12-30");
  rerun(bad);
  CHECK(alerts() == "failed recovered");
  CHECK(store.statuses.at(job).marks->failures.empty());
}

TEST_CASE_METHOD(Harness, "a job is failing until it succeeds, whatever is skipped or cancelled") {
  const JobId job = add();
  const RunId failed = trigger(job);
  finish(failed, Outcome::failed);
  for (int i = 0; i < 20; ++i) cancel(trigger(job, {.delay = 1h}));
  CHECK(store.statuses.at(job).marks->failures.at(0).run == failed);
  finish(trigger(job));
  CHECK(store.statuses.at(job).marks->failures.empty());
}

TEST_CASE_METHOD(Harness, "late_after tells of a flow that has not succeeded, for any reason") {
  const JobId top = add(R"("schedule": {"every": "1h"},
      "alerts": {"late_after": "10m", "events": ["late", "recovered"]})",
                        "top");
  const JobId next = add(R"("after": ["top"])");
  const auto night = [&](Duration takes) {
    pass(*store.statuses.at(top).next_due - wall());
    finish(last(top));
    pass(takes);
  };
  night(9min);
  finish(last(next));
  night(10min);
  CHECK(alerts() == "late");
  CHECK(store.alerts.back().scheduled_at == wall() - 10min);
  const RunId late = last(next);
  restart();
  edit(next, R"("after": ["top"], "overlap": "allow")");
  backfill(top, wall() - 5h, wall() - 4h);
  finish(last(top));
  finish(last(next));
  CHECK(alerts() == "late");
  finish(late);
  CHECK(alerts() == "late recovered");
  restart(1h);
  CHECK(alerts() == "late recovered late");
}

TEST_CASE("a one-off that is paused across its time follows misfire") {
  const auto [misfire, expected, told] = GENERATE(table<std::string, std::string, std::string>(
      {{"run_once", "running", ""}, {"skip", "skipped:misfire", "skipped"}}));
  Harness rota;
  const std::string members =
      R"("schedule": {"at": "2027-01-01T01:00:00Z"}, "misfire": ")" + misfire + '"';
  const JobId job = rota.add(members);
  rota.pause(job);
  rota.restart(2h);
  rota.edit(job, members + R"(, "description": "edited meanwhile")");
  for (int twice = 0; twice < 2; ++twice) {
    rota.pause(job, false);
    rota.pass(1s);
    CHECK(rota.story(job) == expected);
    rota.pause(job);
  }
  CHECK(rota.alerts() == told);
}

TEST_CASE_METHOD(Harness, "an interval keeps its phase through other edits, and in a pause") {
  const std::string kind = GENERATE("every", "delay");
  const Time began = wall();
  const JobId job = add(fmt::format(R"("schedule": {{"{}": "1h"}})", kind));
  for (const char* more :
       {R"("jitter": "1s")", R"("end": "2030-01-01T00:00:00Z")", R"("timezone": "Asia/Tokyo")"}) {
    pass(7min);
    edit(job, fmt::format(R"("schedule": {{"{}": "1h", {}}})", kind, more));
    CHECK(store.statuses.at(job).next_due == began + 1h);
  }
  if (kind == "delay") return;
  pause(job);
  restart(3h);
  backfill(job, wall() - 1h, wall());
  CHECK(starts.back().scheduled_at == began + 3h);
}

TEST_CASE_METHOD(Harness, "an edit does not restart no_success_within, but a resume does") {
  const JobId job = add(R"("alerts": {"no_success_within": "1h"})");
  pass(30min);
  pause(job);
  pause(job, false);
  pass(50min);
  edit(job, R"("alerts": {"no_success_within": "1h"}, "params": "new")");
  CHECK(alerts().empty());
  pass(10min);
  CHECK(alerts() == "no_success");
}

TEST_CASE("in maintenance nothing starts, and afterwards due times follow misfire") {
  const auto [misfire, caught_up] =
      GENERATE(table<std::string, int>({{"run_once", 1}, {"skip", 0}, {"run_all", 10}}));
  Harness rota;
  rota.instant_outcome = Outcome::succeeded;
  const JobId job = rota.add(R"("schedule": {"every": "1m"}, "misfire": ")" + misfire + '"');
  const JobId manual = rota.add();
  const JobId paused = rota.add(R"("schedule": {"every": "1m"}, "paused": true)");
  rota.core().set_maintenance("g", rota.wall() + 10min + 30s);
  rota.trigger(manual);
  rota.core().put_group(
      {.name = "g", .description = "edited", .alerts = {std::vector<std::string>{"ops"}}});
  rota.pass(10min + 29s);
  CHECK(rota.starts.empty());
  CHECK(rota.story(manual) == "pending:maintenance");
  rota.restart();
  rota.pass(2s);
  std::map<RunState, std::int64_t> counts;
  for (const Run& run : rota.runs(job)) {
    counts[run.state] += run.details->count;
    CHECK((run.state == RunState::succeeded || run.reason == Reason::maintenance));
  }
  CHECK(counts[RunState::succeeded] == caught_up);
  CHECK(counts[RunState::succeeded] + counts[RunState::skipped] == 10);
  CHECK(rota.story(manual) == "succeeded");
  CHECK(rota.story(paused).empty());
  CHECK(rota.alerts().empty());
}

}  // namespace
}  // namespace rota::test
