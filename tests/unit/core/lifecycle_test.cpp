#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

TEST_CASE_METHOD(Harness, "a start is held back until its batch is committed") {
  core().trigger({.items = {{add()}}});
  CHECK(core().take_orders({"g", "a"}, 10).starts.empty());
  const Batch batch = core().take_batch();
  CHECK(batch.new_runs.size() == 1);
  CHECK(core().take_orders({"g", "a"}, 10).starts.empty());
  core().committed({});
  CHECK(core().take_orders({"g", "a"}, 10).starts.size() == 1);
}

TEST_CASE_METHOD(Harness, "a committed start that never went out survives a crash") {
  const JobId job = add();
  core().trigger({.items = {{job}}});
  store.commit(core().take_batch());
  restart();
  CHECK(starts.size() == 1);
  CHECK(story(job) == "running");
}

TEST_CASE_METHOD(Harness, "retries back off exponentially, across a restart, and then stop") {
  const JobId job = add(R"("retry": {"max": 2, "backoff": "10s"})");
  const RunId fire = trigger(job);
  for (const Duration backoff : {10s, 20s}) {
    finish(last(job), Outcome::failed);
    restart();
    pass(backoff - 1ms);
    CHECK(run(last(job)).reason == Reason::backoff);
    pass(backoff / 4 + 1ms);
    CHECK(run(last(job)).state == RunState::running);
  }
  CHECK(alerts().empty());
  finish(last(job), Outcome::timed_out);
  CHECK(story(job) == "2 failed, timed_out");
  CHECK(starts.back().attempt == 3);
  CHECK(run(last(job)).fire == fire);
  CHECK(alerts() == "timed_out");
}

TEST_CASE_METHOD(Harness, "a restarted executor's runs are lost at once, and retried if asked") {
  const JobId careful = add(R"("retry": {"max": 1})");
  const JobId eager = add(R"("retry": {"max": 1, "on_lost": true})");
  trigger(careful);
  trigger(eager);
  reboot("a");
  CHECK(story(careful) == "lost");
  CHECK(story(eager) == "lost, pending:backoff");
}

TEST_CASE_METHOD(Harness, "time for which the scheduler was down does not make a run lost") {
  const JobId job = add();
  const RunId going = trigger(job);
  silence("a");
  restart(1h);
  pass(29s);
  silence("a", false);
  finish(going);
  CHECK(story(job) == "succeeded");
}

TEST_CASE_METHOD(Harness, "a late result replaces lost, and cancels the retry") {
  const JobId job = add(R"("retry": {"max": 1, "on_lost": true, "backoff": "1m"})");
  const RunId first = trigger(job);
  silence("a");
  pass(30s);
  CHECK(story(job) == "lost, pending:backoff");
  finish(first);
  CHECK(story(job) == "succeeded, cancelled");
  CHECK(core().job_status(job).counts[RunState::lost] == 0);
  CHECK(core().job_status(job).last_success_at == wall());
}

TEST_CASE_METHOD(Harness, "a second result changes nothing") {
  const JobId job = add(R"("retry": {"max": 1})");
  const RunId only = trigger(job);
  finish(only);
  finish(only, Outcome::failed);
  CHECK(story(job) == "succeeded");
}

TEST_CASE("only a run's own executor can report on it") {
  Harness rota({"a", "b"});
  const JobId job = rota.add(R"("route": "first")");
  const RunId going = rota.trigger(job);
  rota.core().report({.group = "g", .id = "b", .results = {{going}}});
  rota.core().report({.group = "other", .id = "a", .results = {{going}}});
  rota.sync();
  CHECK(rota.story(job) == "running");
}

TEST_CASE_METHOD(Harness, "a cancelled run stays cancelled, with no retry") {
  const JobId job = add(R"("retry": {"max": 3})");
  const RunId first = trigger(job);
  std::string expected;
  SECTION("running") {
    cancel(first);
    CHECK(stops == std::set{first});
    expected = "cancelled";
  }
  SECTION("backing off") {
    finish(first, Outcome::failed);
    cancel(last(job));
    expected = "failed, cancelled";
  }
  SECTION("queued") {
    cancel(trigger(job));
    finish(first);
    expected = "succeeded, cancelled";
  }
  SECTION("waiting for an executor") {
    finish(first);
    core().set_drained({"g", "a"}, true);
    cancel(trigger(job));
    core().set_drained({"g", "a"}, false);
    expected = "succeeded, cancelled";
  }
  SECTION("committed but not sent") {
    finish(first);
    silence("a");
    cancel(trigger(job));
    silence("a", false);
    expected = "succeeded, cancelled";
  }
  restart();
  finish(first, Outcome::failed);
  pass(1min);
  CHECK(story(job) == expected);
  CHECK(starts.size() == 1);
  CHECK(store.load().open_runs.empty());
  CHECK_THROWS_WITH(cancel(first), mentions("already finished"));
}

TEST_CASE_METHOD(Harness, "the scheduler times a run out when its executor does not") {
  const JobId job = add(R"("timeout": "1m")");
  const RunId hung = trigger(job);
  CHECK(starts.back().timeout == 1min);
  pass(89s);
  CHECK(story(job) == "running");
  pass(1s);
  CHECK(story(job) == "timed_out");
  CHECK(stops == std::set{hung});
}

TEST_CASE_METHOD(Harness, "a timeout that is set during a run spares it, even after a restart") {
  const JobId job = add();
  trigger(job);
  edit(job, R"("timeout": "1s")");
  restart();
  pass(5min);
  CHECK(story(job) == "running");
}

TEST_CASE("a result that could not be delivered is awaited before its run is timed out") {
  Harness rota({"a"}, {.lost_after = 5min});
  const JobId job = rota.add(R"("timeout": "10s", "overlap": "allow")");
  const RunId ended_in_time = rota.trigger(job);
  rota.trigger(job);
  SECTION("the scheduler was suspended") { rota.suspend(1min); }
  SECTION("the executor was cut off") {
    rota.silence("a");
    rota.pass(1min);
    rota.silence("a", false);
  }
  rota.pass(2s);
  rota.finish(ended_in_time);
  CHECK(rota.story(job) == "succeeded, running");
  rota.pass(5min);
  CHECK(rota.story(job) == "succeeded, timed_out");
}

TEST_CASE_METHOD(Harness, "large variables count towards the size of an answer") {
  const std::string value(65536, 'x');
  const JobId job =
      add(R"("overlap": "allow", "env": {"A": ")" + value + R"(", "B": ")" + value + R"("})");
  for (int run = 0; run < 64; ++run) core().trigger({.items = {{job}}});
  core().take_batch();
  core().committed({});
  CHECK(core().take_orders({"g", "a"}, 64).starts.size() == 8);
  CHECK(core().take_orders({"g", "a"}, 64).starts.size() == 8);
}

TEST_CASE_METHOD(Harness, "pausing skips waiting fires and retries, but not triggers") {
  const JobId job = add(R"("schedule": {"every": "1s"}, "retry": {"max": 1})");
  pass(2s);
  finish(starts.front().run, Outcome::failed);
  pause(job);
  trigger(job);
  pass(1min);
  CHECK(story(job) == "failed, 2 skipped:paused, running");
}

TEST_CASE_METHOD(Harness, "an idempotency key names one run for a day, across restarts") {
  instant_outcome = Outcome::succeeded;
  const JobId job = add();
  const auto call = [&] {
    return trigger({.items = {{job}}, .idempotency_key = "k"}).fires.front().id;
  };
  const RunId first = call();
  restart(23h);
  CHECK(call() == first);
  restart(1h);
  CHECK(call() != first);
}

TEST_CASE_METHOD(Harness, "a rerun keeps the due time and the overrides") {
  const RunId first = trigger(add(R"("params": "usual")"), {.params = "special"});
  finish(first, Outcome::failed);
  pass(1min);
  rerun(first);
  CHECK(starts.back().run != first);
  CHECK(starts.back().params == "special");
  CHECK(starts.back().scheduled_at == run(first).scheduled_at);
}

TEST_CASE_METHOD(Harness, "a job that fails every second gives one alert, summaries, a recovery") {
  add(R"("schedule": {"every": "1s"}, "alerts": {"summary_every": "1m"})");
  instant_outcome = Outcome::failed;
  pass(90s);
  restart();
  pass(60s);
  instant_outcome = Outcome::succeeded;
  pass(5min);
  CHECK(alerts() == "failed failed+59 failed+60 recovered+30");
}

TEST_CASE_METHOD(Harness, "a job that fails every other run does not alert on every run") {
  const JobId job = add();
  for (int i = 0; i < 20; ++i) {
    finish(trigger(job), i % 2 == 0 ? Outcome::failed : Outcome::succeeded);
    pass(1s);
  }
  pass(2min);
  CHECK(alerts() == "failed recovered failed recovered+8");
}

TEST_CASE_METHOD(Harness, "slowness and silence raise their alerts once") {
  trigger(add(R"("alerts": {"running_longer_than": "1m", "no_success_within": "2m"})"));
  pass(10min);
  CHECK(alerts() == "running_too_long no_success");
  silence("a");
  pass(10min);
  CHECK(alerts() == "running_too_long no_success lost executor_offline no_executors");
}

}  // namespace
}  // namespace rota::test
