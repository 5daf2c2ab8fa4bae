#include <fmt/core.h>

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

constexpr std::string_view minutely = R"("schedule": {"cron": "* * * * *"})";

std::string minutely_with(std::string_view members) {
  return fmt::format("{}, {}", minutely, members);
}

/// Executors that finish every run at once.
struct Prompt : Harness {
  Prompt() { instant_outcome = Outcome::succeeded; }
};

TEST_CASE_METHOD(Prompt, "a due time starts a run on the millisecond") {
  const JobId job = add(R"("schedule": {"every": "90s"})");
  pass(90s - 1ms);
  CHECK(starts.empty());
  pass(1ms);
  CHECK(story(job) == "succeeded");
  CHECK(run(last(job)).scheduled_at == wall());
}

TEST_CASE_METHOD(Prompt, "a one-off job fires once, even with a restart right after") {
  const JobId job = add(R"("schedule": {"at": "2027-01-01T00:00:05Z"})");
  pass(5s);
  restart();
  pass(1min);
  CHECK(story(job) == "succeeded");
  CHECK_FALSE(core().job_status(job).next_due);
  CHECK_THROWS_WITH(add(R"("schedule": {"at": "2026-01-01T00:00:00Z"})"), mentions("never fire"));
}

TEST_CASE_METHOD(Prompt, "every 30d keeps its exact next time across a restart") {
  pass(250ms);
  const JobId job = add(R"("schedule": {"every": "30d"})");
  restart(100h);
  CHECK(core().job_status(job).next_due == parse_time("2027-01-31T00:00:00.250Z"));
}

TEST_CASE_METHOD(Prompt, "nothing fires from a schedule that was changed just before it was due") {
  const JobId job = add(minutely);
  pass(59'500ms);
  edit(job, R"("schedule": {"cron": "@hourly"})");
  pass(2min);
  CHECK(story(job).empty());
}

TEST_CASE_METHOD(Prompt, "paused and deleted jobs do not come back with a restart") {
  const JobId paused = add(minutely);
  const JobId deleted = add(minutely);
  pass(1min);
  pause(paused);
  core().delete_job(deleted);
  sync();
  restart(10min);
  CHECK(starts.size() == 2);
  pause(paused, false);
  pass(1min);
  CHECK(story(paused) == "2 succeeded");
  CHECK(add() > deleted);
}

TEST_CASE_METHOD(Prompt, "misfire decides what is caught up after 100,000 missed due times") {
  const JobId once = add(minutely);
  const JobId skip = add(minutely_with(R"("misfire": "skip")"));
  const JobId all = add(minutely_with(R"("misfire": "run_all", "max_queued": 5)"));
  restart(100'000min + 30s);
  CHECK(story(once) == "skipped:misfire*99999, succeeded");
  CHECK(story(skip) == "skipped:misfire*100000");
  CHECK(story(all) == "skipped:misfire*99995, 5 succeeded");
  CHECK(run(last(once)).scheduled_at == wall() - 30s);
  pass(30s);
  CHECK(story(skip) == "skipped:misfire*100000, succeeded");
}

TEST_CASE_METHOD(Prompt, "a fire within misfire_grace is only late") {
  const JobId job = add(minutely_with(R"("misfire": "skip")"));
  restart(70s);
  CHECK(story(job) == "succeeded");
}

TEST_CASE_METHOD(Prompt, "a step forward, or a suspension, is a misfire") {
  const JobId job = add(minutely);
  GENERATE(true, false) ? step_clock(1h + 30s) : suspend(1h + 30s);
  CHECK(story(job) == "skipped:misfire*59, succeeded");
}

TEST_CASE_METHOD(Prompt, "no due time fires twice when the clock steps back an hour") {
  const JobId job =
      add(GENERATE(as<std::string>(), minutely,
                   R"("schedule": {"every": "1m", "start": "2026-01-01T00:00:00Z"})"));
  pass(2min);
  step_clock(-1h);
  restart();
  pause(job);
  pause(job, false);
  pass(1h);
  CHECK(story(job) == "2 succeeded");
  pass(1min);
  CHECK(story(job) == "3 succeeded");
}

TEST_CASE_METHOD(Prompt, "jobs fire again once a clock that was a year ahead is corrected") {
  const JobId job = add(minutely);
  pass(90s);
  step_clock(8760h);
  step_clock(-8760h);
  if (GENERATE(true, false)) restart();
  pass(2min);
  CHECK(story(job) == "succeeded, skipped:misfire*525599, 3 succeeded");
  CHECK(run(last(job)).scheduled_at == parse_time("2027-01-01T00:03:00Z"));
}

TEST_CASE("days without executors leave a few records that say why") {
  Harness rota(no_executors);
  const JobId once = rota.add(minutely);
  const JobId skip = rota.add(minutely_with(R"("misfire": "skip")"));
  const JobId all = rota.add(minutely_with(R"("misfire": "run_all", "max_queued": 3)"));
  rota.pass(72h + 30s);
  CHECK(rota.store.runs.size() < 12);
  CHECK_THAT(rota.runs(all).front().message, mentions("group g has none"));
  rota.instant_outcome = Outcome::succeeded;
  rota.join("a");
  const auto counts = [&](JobId job) {
    const OutcomeCounts& of = rota.core().job_status(job).counts;
    return std::vector{of[RunState::succeeded], of[RunState::skipped]};
  };
  CHECK(counts(once) == std::vector<std::int64_t>{1, 4319});
  CHECK(counts(skip) == std::vector<std::int64_t>{0, 4320});
  CHECK(counts(all) == std::vector<std::int64_t>{3, 4317});
}

TEST_CASE("skips keep to one record when due times are handled a little late") {
  // misfire_grace is a whole number of periods, so a millisecond decides what is overdue.
  const bool hung = GENERATE(true, false);
  Harness rota(hung ? std::vector<std::string>{"a"} : no_executors);
  const std::string misfire = GENERATE("run_once", "skip");
  const JobId job =
      rota.add(fmt::format(R"("schedule": {{"every": "1s"}}, "misfire": "{}")", misfire));
  for (int second = 0; second < 300; ++second) rota.suspend(second % 2 == 0 ? 1001ms : 999ms);
  CHECK(std::ranges::count(rota.runs(job), RunState::skipped, &Run::state) <= 2);
  CHECK(rota.core().job_status(job).counts[RunState::skipped] > 280);
}

TEST_CASE_METHOD(Harness, "delay counts from the end of the last run, across a restart") {
  const JobId job = add(R"("schedule": {"delay": "10s"})");
  pass(1min);
  restart();
  CHECK(story(job) == "running");
  finish(last(job), Outcome::failed);
  CHECK(core().job_status(job).next_due == wall() + 10s);
}

TEST_CASE_METHOD(Prompt, "jitter puts a start off, and leaves its due time") {
  const JobId job = add(R"("schedule": {"cron": "* * * * *", "jitter": "30s"}, "misfire": "skip")");
  pass(20min + 30s);
  CHECK(story(job) == "20 succeeded");
  std::set<Duration> offsets;
  for (const Run& each : runs(job)) {
    CHECK(each.scheduled_at.time_since_epoch() % 1min == 0ms);
    offsets.insert(*each.started_at - each.scheduled_at);
  }
  CHECK(offsets.size() > 15);
  CHECK(*offsets.rbegin() <= 30s);
}

TEST_CASE_METHOD(Prompt, "a jitter longer than the interval makes no fire miss its turn") {
  const JobId job = add(R"("schedule": {"every": "10s", "jitter": "5m"}, "misfire": "skip")");
  pass(10min + 10s - 1ms);
  CHECK(story(job) == "60 succeeded");
}

TEST_CASE_METHOD(Harness, "after a restore, nothing that may have run runs again") {
  const JobId job = add(minutely_with(R"("retry": {"max": 3, "on_lost": true})"));
  pass(2min);
  starts.clear();
  restart(10min + 30s, true);
  reboot("a");
  pass(20s);
  CHECK(starts.empty());
  CHECK(story(job) == "lost, skipped:restored*11");
}

TEST_CASE_METHOD(Prompt, "a backfill fires each due time of a past range") {
  const JobId job = add(minutely_with(R"("overlap": "skip", "max_queued": 1)"));
  backfill(job, wall() - 10min, wall() - 6min);
  CHECK(story(job) == "5 succeeded");
  CHECK(starts.front().scheduled_at == wall() - 10min);
  CHECK_THROWS_WITH(backfill(job, wall() - 1000h, wall()), mentions("shorter range"));
}

TEST_CASE_METHOD(Prompt, "a long backfill goes through one executor in order") {
  const JobId job = add(minutely_with(R"("overlap_scope": "executor")"));
  backfill(job, wall() - 9000min, wall() - 1min);
  CHECK(story(job) == "9000 succeeded");
  CHECK(std::ranges::is_sorted(starts, {}, &Start::scheduled_at));
}

TEST_CASE("past max_open_runs, due times are skipped and triggers wait") {
  Harness rota({"a"}, {.max_open_runs = 3});
  const JobId job = rota.add(minutely_with(R"("overlap": "allow")"));
  rota.pass(10min);
  CHECK(rota.story(job) == "3 running, skipped:overload*7");
  const RunId waiting = rota.trigger(job);
  CHECK(rota.run(waiting).reason == Reason::overload);
  rota.finish(rota.starts.front().run);
  CHECK(rota.run(waiting).state == RunState::running);
}

}  // namespace
}  // namespace rota::test
