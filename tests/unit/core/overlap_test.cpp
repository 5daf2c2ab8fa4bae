#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

TEST_CASE_METHOD(Harness, "20 triggers give 20 runs, one at a time and in order") {
  const JobId job = add();
  for (int i = 0; i < 20; ++i) trigger(job);
  CHECK(story(job) == "running, 19 pending:overlap");
  pass(1min);
  restart();
  CHECK(story(job) == "running, 19 pending:overlap");
  for (const Run& each : runs(job)) {
    REQUIRE(starts.back().run == each.id);
    finish(each.id);
  }
  CHECK(story(job) == "20 succeeded");
}

TEST_CASE_METHOD(Harness, "max_queued bounds scheduled fires alone") {
  const JobId job = add(R"("schedule": {"every": "1s"}, "misfire": "run_all", "max_queued": 2)");
  for (int i = 0; i < 4; ++i) trigger(job);
  pass(3s);
  CHECK(story(job) == "running, 5 pending:overlap, skipped:queue_full");
}

TEST_CASE_METHOD(Harness, "a minutely job that hangs for hours gets one catch-up run") {
  const JobId job = add(R"("schedule": {"cron": "* * * * *"})");
  pass(3h + 30s);
  CHECK(story(job) == "running, pending:overlap, skipped:folded*178");
  const RunId hung = starts.front().run;
  cancel(hung);
  instant_outcome = Outcome::succeeded;
  finish(hung, Outcome::cancelled);
  CHECK(story(job) == "cancelled, succeeded, skipped:folded*178");
  CHECK(starts.back().scheduled_at == wall() - 30s);
}

TEST_CASE_METHOD(Harness, "with run_all, waiting fires do not fold") {
  const JobId job = add(R"("schedule": {"every": "1m"}, "misfire": "run_all", "max_queued": 3)");
  pass(10min);
  CHECK(story(job) == "running, 3 pending:overlap, skipped:queue_full*6");
}

TEST_CASE_METHOD(Harness, "overlap skip keeps one record for a stretch, and allow holds nothing") {
  const JobId skip = add(R"("schedule": {"every": "1s"}, "overlap": "skip")");
  const JobId allow = add(R"("schedule": {"every": "1s"}, "overlap": "allow")");
  pass(5s);
  finish(runs(skip).front().id);
  pass(1s);
  CHECK(story(skip) == "succeeded, skipped:overlap*4, running");
  CHECK(story(allow) == "6 running");
}

TEST_CASE_METHOD(Harness, "overlap replace starts the new run once the old one has stopped") {
  const JobId job = add(R"("overlap": "replace")");
  const RunId old = trigger(job);
  trigger(job);
  pass(10s);
  CHECK(story(job) == "cancelled, pending:overlap");
  CHECK(stops == std::set{old});
  finish(old, Outcome::cancelled);
  CHECK(story(job) == "cancelled, running");
}

TEST_CASE("overlap_scope executor allows one run on each executor") {
  Harness rota({"a", "b"});
  const JobId job = rota.add(R"("route": "round_robin", "overlap_scope": "executor")");
  for (int i = 0; i < 3; ++i) rota.trigger(job);
  CHECK(rota.story(job) == "2 running, pending:overlap");
  const Run second = rota.runs(job)[1];
  rota.finish(second.id);
  CHECK(rota.story(job) == "running, succeeded, running");
  CHECK(rota.run(rota.last(job)).executor == second.executor);
}

TEST_CASE("with overlap_scope executor, a hung shard holds up only its own executor") {
  Harness rota({"a", "b"});
  const JobId job = rota.add(
      R"("route": "broadcast", "overlap_scope": "executor", "max_queued": 1, "schedule": {"every": "1s"})");
  for (int i = 0; i < 3; ++i) {
    rota.pass(1s);
    rota.finish(rota.last(job));
  }
  CHECK(rota.story(job) ==
        "running, succeeded, pending:overlap, succeeded, skipped:queue_full, succeeded");
}

TEST_CASE("a change of overlap binds the fires that still wait") {
  Harness rota(no_executors);
  const JobId job = rota.add(R"("overlap": "allow")");
  for (int i = 0; i < 3; ++i) rota.trigger(job);
  rota.edit(job, R"("overlap": "queue")");
  rota.join("a");
  CHECK(rota.story(job) == "running, 2 pending:overlap");
  rota.edit(job, R"("overlap": "allow")");
  CHECK(rota.story(job) == "3 running");
}

TEST_CASE("a lost run holds up the next one while it may still be going") {
  Harness rota({"a", "b"});
  const JobId job = rota.add(R"("route": "first")");
  const RunId lost = rota.trigger(job);
  rota.trigger(job);
  rota.silence("a");
  rota.pass(5min);
  CHECK(rota.story(job) == "lost, pending:overlap");
  SECTION("until lost_hold runs out") { rota.pass(30s); }
  SECTION("until an operator releases it") { rota.core().release(lost); }
  SECTION("until its executor comes back without it") { rota.reboot("a"); }
  rota.sync();
  CHECK(rota.story(job) == "lost, running");
}

TEST_CASE("a lost run's hold ends with its timeout") {
  Harness rota({"a", "b"});
  const JobId job = rota.add(R"("route": "first", "timeout": "1m")");
  rota.trigger(job);
  rota.trigger(job);
  rota.silence("a");
  rota.pass(59s);
  CHECK(rota.story(job) == "lost, pending:overlap");
  rota.pass(1s);
  CHECK(rota.story(job) == "lost, running");
}

TEST_CASE("an XXL-JOB executor gets one run of a job at a time, and no start twice") {
  Harness rota(no_executors);
  rota.join("x", 64, Protocol::xxl_job);
  const JobId job = rota.add(R"("overlap": "allow")");
  const RunId first = rota.trigger(job);
  rota.trigger(job);
  rota.restart();
  rota.pass(10s);
  CHECK(rota.starts.size() == 1);
  rota.finish(first);
  CHECK(rota.story(job) == "succeeded, running");
}

}  // namespace
}  // namespace rota::test
