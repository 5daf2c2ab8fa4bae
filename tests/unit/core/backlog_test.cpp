#include <fmt/core.h>

#include "common/error.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

TriggerCall batch_of(JobId job, int count, const TriggerRequest& model = {}, bool keyed = false) {
  TriggerCall call{.actor = "ann", .fingerprint = count};
  for (int i = 0; i < count; ++i) {
    TriggerRequest& request = call.items.emplace_back(TriggerCall::Item{job, model}).request;
    request.params = std::to_string(i);
    if (keyed) request.key = fmt::format("order-{}", i);
  }
  return call;
}

/// The parameters of the starts so far.
std::string params_started(const Harness& rota) {
  std::string text;
  for (const Start& start : rota.starts) text += start.params;
  return text;
}

std::size_t runs_in_memory(Harness& rota) {
  return static_cast<std::size_t>(std::ranges::count_if(rota.store.runs, [&](const auto& entry) {
    return rota.core().find_run(entry.first) != nullptr;
  }));
}

/// Ends the runs in the order in which they start, until none is left.
void work_off(Harness& rota, std::size_t from = 0) {
  for (std::size_t next = from; next < rota.starts.size(); ++next)
    rota.finish(rota.starts[next].run);
}

TEST_CASE_METHOD(Harness, "500 triggers give 500 runs in order, with a few in memory") {
  const JobId job = add(R"("max_queued": 1)");
  trigger(batch_of(job, 500));
  CHECK(story(job) == "running, 499 pending:overlap");
  CHECK(runs_in_memory(*this) <= 5);
  restart();
  CHECK(core().backlog(job).waiting == 499);
  work_off(*this);
  CHECK(story(job) == "500 succeeded");
  CHECK(std::ranges::is_sorted(starts, {}, &Start::run));
  CHECK(store.lanes.empty());
}

TEST_CASE_METHOD(Harness, "a trigger with room to start writes nothing of the backlog") {
  core().trigger({.items = {{add()}}});
  const Batch batch = core().take_batch();
  CHECK(batch.new_runs.size() == 1);
  CHECK((batch.lanes.empty() && batch.deleted_lanes.empty() && batch.lane_changes.empty()));
}

TEST_CASE_METHOD(Harness, "a delayed trigger starts at its time, and not before") {
  const JobId job = add();
  const Time due = wall() + 30min;
  const RunId run = trigger(job, {.delay = 30min});
  CHECK(story(job) == "pending:delayed");
  CHECK(runs_in_memory(*this) == 0);
  CHECK(core().backlog(job).next_due == due);
  restart(10min);
  pass(20min - 1ms);
  CHECK(starts.empty());
  pass(1ms);
  CHECK(this->run(run).started_at == due);
  CHECK(this->run(trigger(job, {.at = wall() - 1h})).scheduled_at == wall());
  CHECK_THROWS_WITH(trigger(job, {.delay = 11 * 365 * 24h}),
                    mentions("delay: must be at most ten years"));
}

TEST_CASE_METHOD(Harness, "a clock that is put back delays no trigger that was due") {
  const JobId job = add();
  trigger(batch_of(job, 20));
  step_clock(-1h);
  trigger(job, {.delay = 1min});
  work_off(*this);
  CHECK(story(job) == "20 succeeded, pending:delayed");
}

TEST_CASE_METHOD(Harness, "a key names one waiting fire, and is free once that starts") {
  const JobId job = add();
  const RunId first = trigger(job, {.params = "a", .key = "k", .delay = 1h});
  restart();
  const AcceptedFire moved =
      trigger({.items = {{job, {.params = "b", .key = "k", .delay = 1min}}}}).fires.front();
  CHECK((moved.id == first && moved.replaced));
  pass(1min);
  CHECK(params_started(*this) == "b");
  CHECK_FALSE(cancel(job, "k"));
  CHECK(trigger(job, {.key = "k", .delay = 1h}) != first);
  CHECK(cancel(job, "k"));
  CHECK_FALSE(cancel(job, "k"));
  pass(2h);
  CHECK(story(job) == "running, cancelled");
}

TEST_CASE_METHOD(Harness, "a fire that is moved by key keeps its age for retention") {
  const JobId job = add();
  const Time accepted = wall();
  const RunId id = trigger(job, {.key = "k", .delay = 1h});
  pass(30min);
  trigger(job, {.key = "k", .delay = 1h});
  CHECK(run(id).accepted_at == accepted);
  step_clock(-24h);
  trigger(job, {.key = "k", .delay = 1h});
  CHECK(story(job) == "pending:delayed");
}

TEST_CASE_METHOD(Harness, "the rerun of a fire that was cancelled ahead of its time waits for it") {
  const JobId job = add(R"("overlap": "skip", "expires_after": "1m")");
  const RunId cancelled = trigger(job, {.key = "k", .delay = 1h});
  cancel(job, "k");
  rerun(cancelled);
  restart();
  pass(1h - 1ms);
  REQUIRE(story(job) == "cancelled, pending:delayed");
  const RunId busy = trigger(job);
  pass(1ms);
  finish(busy);
  CHECK(story(job) == "cancelled, running, succeeded");
}

TEST_CASE("a key still names a fire that waits for an executor") {
  Harness rota(no_executors);
  const JobId job = rota.add();
  const RunId first = rota.trigger(job, {.key = "k"});
  CHECK(rota.trigger(job, {.key = "k", .delay = 1h}) == first);
  rota.join("a");
  CHECK(rota.story(job) == "pending:delayed");
}

TEST_CASE_METHOD(Harness, "a cancel that is asked while its fire is read from the store wins") {
  const JobId job = add();
  trigger(batch_of(job, 50, {.delay = 10s}, true));
  Lookup lookup{.keys = {{job, "order-49"}}};
  CHECK_FALSE(core().look_up(lookup));
  Answers answers = store.commit(core().take_batch());
  CHECK_FALSE(core().look_up(lookup));
  core().committed(std::move(answers));
  REQUIRE(core().look_up(lookup));
  CHECK(core().cancel_waiting(lookup.keys, "ann") == std::vector<RunId>{50});
  instant_outcome = Outcome::succeeded;
  pass(10s);
  CHECK(story(job) == "49 succeeded, cancelled");
}

TEST_CASE("higher priorities go first, within a job and across jobs") {
  Harness rota(no_executors);
  const JobId low = rota.add(R"("priority": -1, "overlap": "allow")");
  const JobId usual = rota.add();
  rota.trigger(low, {.params = "f"});
  rota.trigger(usual, {.params = "c"});
  rota.trigger(usual, {.params = "e", .delay = 2s});
  rota.trigger(low, {.params = "d", .delay = 1s, .priority = 0});
  rota.trigger(usual, {.params = "b", .priority = 5});
  rota.trigger(usual, {.params = "a", .priority = 100});
  rota.pass(3s);
  SECTION("in one life") {}
  SECTION("after a restart") { rota.restart(); }
  rota.join("a", 1);
  work_off(rota);
  CHECK(params_started(rota) == "abcdef");
}

TEST_CASE("jobs that are due at one instant get the slots by priority") {
  Harness rota(no_executors);
  rota.join("a", 1);
  const JobId usual = rota.add(R"("schedule": {"cron": "* * * * *"})");
  const JobId urgent = rota.add(R"("schedule": {"cron": "* * * * *"}, "priority": 1)");
  rota.pass(1min);
  CHECK(rota.story(urgent) + " " + rota.story(usual) == "running pending:no_slot");
}

TEST_CASE_METHOD(Harness, "fires expire on time, however deep in the backlog") {
  const JobId job = add(R"("expires_after": "1h")");
  trigger(batch_of(job, 30));
  trigger(batch_of(job, 30, {.expires_after = 1min}));
  trigger(job, {.delay = 1h});
  restart();
  pass(1min);
  CHECK(story(job) == "running, 29 pending:overlap, 30 skipped:expired, pending:delayed");
  pause(job);
  pass(1h);
  CHECK(story(job) == "running, 59 skipped:expired, pending:paused");
}

TEST_CASE_METHOD(Harness, "a scheduled fire expires too") {
  const JobId job = add(R"("schedule": {"every": "1h"}, "expires_after": "1m")");
  pass(2h + 1min);
  CHECK(story(job) == "running, skipped:expired");
}

TEST_CASE_METHOD(Harness, "concurrency is how many go before overlap applies") {
  const JobId queue = add(R"("concurrency": 2)");
  const JobId skip = add(R"("concurrency": 2, "overlap": "skip")");
  const JobId replace = add(R"("concurrency": 2, "overlap": "replace")");
  for (const JobId job : {queue, skip, replace}) {
    for (int i = 0; i < 3; ++i) trigger(job);
  }
  CHECK(story(queue) == "2 running, pending:overlap");
  CHECK(story(skip) == "2 running, skipped:overlap");
  CHECK(story(replace) == "cancelled, running, pending:overlap");
}

TEST_CASE_METHOD(Harness,
                 "a backfill waits its turn under skip and replace, and the schedule goes on") {
  const std::string overlap = GENERATE("skip", "replace");
  const JobId job = add(R"("schedule": {"cron": "0 * * * *"}, "overlap": ")" + overlap + '"');
  backfill(job, wall() - 20h, wall() - 1h);
  pass(1h);
  CHECK(story(job) == "running, 20 pending:overlap");
  work_off(*this);
  CHECK(story(job) == "21 succeeded");
  CHECK(starts.at(1).scheduled_at == wall());
}

TEST_CASE_METHOD(Harness, "a schedule that is always due does not keep the backlog out") {
  const JobId job = add(R"("schedule": {"every": "1s"}, "params": "s")");
  pass(1s);
  trigger(batch_of(job, 3));
  for (std::size_t i = 0; i < 6; ++i) {
    pass(2s);
    finish(starts.at(i).run);
  }
  CHECK(params_started(*this) == "s0s1s2s");
}

TEST_CASE("another job's schedule does not wait behind a whole backlog") {
  Harness rota(no_executors);
  rota.join("a", 1);
  rota.trigger(batch_of(rota.add(R"("overlap": "allow")"), 5));
  rota.add(R"("schedule": {"every": "1m"}, "params": "s")");
  rota.pass(1min);
  work_off(rota);
  CHECK(params_started(rota) == "01s234");
}

TEST_CASE_METHOD(Harness, "every step of a backfill runs, however slow it is") {
  const JobId extract = add(R"("schedule": {"cron": "0 0 * * *"})", "extract");
  const JobId load = add(R"("after": ["extract"], "max_queued": 1, "overlap": "skip")");
  backfill(extract, wall() - 365 * 24h, wall() - 1h);
  pause(load);
  work_off(*this);
  restart();
  CHECK(story(load) == "365 pending:paused");
  pause(load, false);
  work_off(*this, 365);
  CHECK(story(load) == "365 succeeded");
}

TEST_CASE_METHOD(Harness, "a job whose flows fall behind waits for them") {
  const JobId root = add("", "root");
  const JobId step = add(R"("after": ["root"], "paused": true)");
  instant_outcome = Outcome::succeeded;
  trigger(batch_of(root, 1010));
  CHECK(story(root) == "1000 succeeded, 10 pending:flows");
  pause(step, false);
  CHECK(story(step) == "1010 succeeded");
}

TEST_CASE_METHOD(Harness,
                 "a pause holds the backlog, but not what is asked for at once during it") {
  const JobId job = add();
  trigger(batch_of(job, 10));
  pause(job);
  trigger(job, {.params = "x"});
  trigger(job, {.params = "y", .delay = 1s});
  restart(1min);
  work_off(*this);
  CHECK(story(job) == "succeeded, 9 pending:paused, succeeded, pending:paused");
  pause(job, false);
  work_off(*this, 2);
  CHECK(params_started(*this) == "0x123456789y");
}

TEST_CASE_METHOD(Harness, "retries back off in the store, and can be cancelled there") {
  const JobId job = add(R"("overlap": "allow", "retry": {"max": 1, "backoff": "1h"})");
  instant_outcome = Outcome::failed;
  trigger(batch_of(job, 40));
  CHECK(story(job) == "40 failed, 40 pending:backoff");
  CHECK(runs_in_memory(*this) == 0);
  restart();
  cancel(1);
  instant_outcome = Outcome::succeeded;
  pass(2h);
  CHECK(story(job) == "40 failed, cancelled, 39 succeeded");
  CHECK(starts.back().attempt == 2);
}

TEST_CASE_METHOD(Harness,
                 "past max_waiting a call is refused whole, and its idempotency key stays unused") {
  Group group = *core().find_group("g");
  group.max_waiting = 10;
  group.max_waiting_bytes = 4000;
  core().put_group(group);
  const JobId job = add();
  trigger(batch_of(job, 8, {.delay = 1h}, true));
  TriggerCall more = batch_of(job, 3, {.delay = 1h});
  more.idempotency_key = "once";
  CHECK_THROWS_WITH(trigger(more), mentions("max_waiting of 10"));
  CHECK_THROWS_WITH(trigger(job, {.params = std::string(4000, 'x')}),
                    mentions("max_waiting_bytes"));
  trigger(batch_of(job, 8, {.delay = 2h}, true));
  CHECK(story(job) == "8 pending:delayed");

  cancel(job, "order-0");
  CHECK_FALSE(trigger(more).repeated);
  restart();
  CHECK(trigger(more).repeated);
  more.fingerprint = 77;
  CHECK_THROWS_WITH(trigger(more), mentions("other triggers"));
}

TEST_CASE_METHOD(Harness, "a bad item refuses its batch") {
  TriggerCall call = batch_of(add(), 3);
  call.items[2].request.executors = {"nobody"};
  CHECK_THROWS_WITH(trigger(call), mentions("triggers[2].executors"));
  sync();
  CHECK(store.runs.empty());
}

TEST_CASE_METHOD(Harness, "cancelling or deleting a backlog writes few rows") {
  const JobId job = add();
  trigger(batch_of(job, 300, {}, true));
  SECTION("cancelling") { CHECK(core().cancel_backlog(job, "ann") == 299); }
  SECTION("deleting") { core().delete_job(job); }
  CHECK(core().uncommitted() < 10);
  sync();
  CHECK(story(job).ends_with("cancelled"));
  CHECK(core().metrics().pending == 0);
  CHECK(core().waiting_in("g") == std::pair<std::int64_t, std::int64_t>(0, 0));
}

TEST_CASE_METHOD(Harness, "after a restore, due fires are not repeated and future ones are kept") {
  const JobId job = add();
  trigger(batch_of(job, 20));
  trigger(batch_of(job, 20, {.delay = 1h}));
  trigger(job, {.key = "later", .delay = 3h});
  restart(2h, true);
  restart();
  CHECK(story(job) == "lost, 39 skipped:restored, pending:delayed");
  reboot("a");
  pass(1h);
  CHECK(story(job) == "lost, 39 skipped:restored, running");
}

TEST_CASE_METHOD(Harness, "a backlog goes with its job to another group") {
  core().put_group({.name = "h", .token = "t"});
  JobDraft draft = Harness::draft("mover", "");
  draft.spec.group = "h";
  const JobId job = core().create_job(draft, "ann").id;
  trigger(batch_of(job, 20));
  instant_outcome = Outcome::succeeded;
  edit(job, "");
  CHECK(story(job) == "20 succeeded");
  CHECK(core().waiting_in("h").first == 0);
}

TEST_CASE_METHOD(Harness,
                 "a fire that waited for an executor follows a job that moves and pauses") {
  core().put_group({.name = "h", .token = "t"});
  JobDraft draft = Harness::draft("mover", "");
  draft.spec.group = "h";
  const JobId job = core().create_job(draft, "ann").id;
  const RunId id = trigger(job);
  edit(job, R"("paused": true)");
  cancel(id);
  CHECK(run(id).group == "g");
}

TEST_CASE("a group with too many open runs stops no other") {
  Harness rota({"a"}, {.max_open_runs = 10});
  rota.core().put_group({.name = "idle", .token = "t"});
  JobDraft draft = Harness::draft("pile", R"("schedule": {"every": "1s"}, "misfire": "run_all")");
  draft.spec.group = "idle";
  const JobId pile = rota.core().create_job(draft, "ann").id;
  rota.backfill(pile, rota.wall() - 100s, rota.wall());
  rota.instant_outcome = Outcome::succeeded;
  const JobId other = rota.add(R"("schedule": {"every": "1s"})");
  rota.pass(1min);
  CHECK(rota.story(pile).find("skipped:overload") != std::string::npos);
  CHECK(rota.story(other) == "60 succeeded");
}

TEST_CASE_METHOD(Harness,
                 "an old backlog raises one alert, and recovers only once it has caught up") {
  const JobId job = add(R"("alerts": {"backlog_older_than": "10m"})");
  trigger(batch_of(job, 10, {.delay = 1h}));
  pass(1h + 9min);
  CHECK(alerts().empty());
  pass(1min);
  finish(starts.front().run);
  CHECK(alerts() == "backlog_too_old");
  work_off(*this, 1);
  CHECK(alerts() == "backlog_too_old recovered");
}

}  // namespace
}  // namespace rota::test
