#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

/// A job every minute in each of two groups, and a copy of the database from their first minute.
struct Copied : Harness {
  Copied() {
    instant_outcome = Outcome::succeeded;
    add_group("other");
    own = add(every_minute);
    foreign = add_to("other", every_minute);
    pass(90s);
    copy = store;
  }

  void put_back(bool marked = false) {
    store = copy;
    restart(1s, marked);
  }

  const std::string every_minute = R"("schedule": {"cron": "* * * * *"})";
  JobId own = 0;
  JobId foreign = 0;
  MemoryStore copy;
};

TEST_CASE_METHOD(Copied, "a copy that is put back unmarked repeats nothing, and work goes on") {
  if (GENERATE(false, true)) restart();
  pass(1min);
  const RunId highest = starts.back().run;
  starts.clear();
  put_back();
  CHECK(starts.empty());
  pass(1min);
  CHECK(story(own) == "succeeded, skipped:restored, succeeded");
  CHECK(story(foreign) == "succeeded, skipped:restored, succeeded");
  CHECK(starts.at(0).run > highest);

  restart();
  pass(1min);
  CHECK(story(own) == "succeeded, skipped:restored, 2 succeeded");
}

TEST_CASE_METHOD(Copied, "an executor's word writes off its own group's work and no other's") {
  silence("a");
  heartbeat_of("a").sequence = 1000;
  restart(1min);
  silence("a", false);
  pass(1min);
  CHECK(story(own) == "succeeded, skipped:restored, succeeded");
  CHECK(story(foreign) == "3 succeeded");
  CHECK(add() == foreign + 1);
}

TEST_CASE_METHOD(Copied, "a watermark shows a rollback, and an ordinary restart is none") {
  pass(1min);
  const Watermark seen = core().watermark();
  restart();
  pass(1min);
  CHECK(!core().is_behind(seen));
  CHECK(!core().is_behind(core().watermark()));
  silence("a");
  silence("other");
  put_back();
  REQUIRE(core().is_behind(seen));
  core().note_rollback();
  sync();
  CHECK(!core().is_behind(seen));
  CHECK(story(foreign) == "succeeded, skipped:misfire, skipped:restored");
  CHECK(add() > 1'000'000);
}

TEST_CASE_METHOD(Copied, "work that is accepted before the rollback is noticed still runs") {
  const JobId job = add();
  silence("a");
  pass(10s);
  for (int i = 0; i < 10; ++i) trigger(job);
  const RunId later = trigger(job, {.delay = 1h});
  copy = store;
  silence("a", false);
  REQUIRE(story(job) == "10 succeeded, pending:delayed");

  silence("a");
  put_back();
  for (int i = 0; i < 10; ++i) trigger(job);
  silence("a", false);
  pass(1s);
  CHECK(story(job) == "10 skipped:restored, pending:delayed, 10 succeeded");
  pass(1h);
  CHECK(run(later).state == RunState::succeeded);
}

TEST_CASE_METHOD(Copied, "a run that the restored database lacks counts for overlap") {
  const std::string scope = GENERATE("group", "executor");
  const JobId job = add(R"("overlap_scope": ")" + scope + R"(")");
  join("b");
  copy = store;
  instant_outcome.reset();
  const RunId going = trigger(job);
  const std::string host = run(going).executor;
  silence(host);
  put_back(GENERATE(false, true));
  core().note_rollback();
  trigger(job);
  silence(host, false);
  pass(20min);
  CHECK(story(job) == "pending:overlap");
  finish(going);
  pass(5s);
  CHECK(story(job) == "running");
}

TEST_CASE_METHOD(Copied, "a run that was going in the copy is held for as long as it goes on") {
  instant_outcome.reset();
  const JobId job = add();
  const RunId going = trigger(job);
  copy = store;
  put_back(true);
  trigger(job);
  pass(20min);
  CHECK(story(job) == "lost, pending:overlap");
  finish(going);
  CHECK(story(job) == "succeeded, running");
}

}  // namespace
}  // namespace rota::test
