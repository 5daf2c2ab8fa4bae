#include <fmt/core.h>

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

struct ThreeExecutors : Harness {
  ThreeExecutors() : Harness({"a", "b", "c"}) {}

  /// Triggers the job so many times, and says where all its runs have gone.
  std::string fire(JobId job, int times) {
    while (times-- > 0) trigger(job);
    return route_taken(job);
  }
  JobId add_routed(std::string_view route) {
    return add(fmt::format(R"("route": "{}", "overlap": "allow")", route));
  }
};

TEST_CASE_METHOD(ThreeExecutors, "an executor's absence moves only its jobs, and only meanwhile") {
  instant_outcome = Outcome::succeeded;
  std::vector<JobId> jobs;
  jobs.reserve(30);
  while (jobs.size() < 30) jobs.push_back(add(R"("schedule": {"every": "10s"})"));
  pass(10s);
  silence("b");
  pass(10s);
  reboot("b");
  pass(10s);
  std::set<std::string> taken;
  for (const JobId job : jobs) taken.insert(route_taken(job));
  CHECK(taken == std::set<std::string>{"aaa", "bab", "bcb", "ccc"});
}

TEST_CASE_METHOD(ThreeExecutors, "after a restart, a run waits a few seconds for its owner") {
  const JobId job = add_routed("consistent_hash");
  const std::string owner = fire(job, 1);
  silence(owner);
  restart();
  const RunId waiting = trigger(job);
  pass(4s);
  CHECK(run(waiting).state == RunState::pending);
  const bool comes_back = GENERATE(true, false);
  comes_back ? silence(owner, false) : pass(1s);
  CHECK(run(waiting).state == RunState::running);
  CHECK((run(waiting).executor == owner) == comes_back);
}

TEST_CASE_METHOD(ThreeExecutors, "a hash_key sends different jobs to one executor") {
  std::set<std::string> owners;
  for (int i = 0; i < 10; ++i) {
    owners.insert(run(trigger(add(R"("hash_key": "tenant")"))).executor);
    owners.insert(run(trigger(add(), {.hash_key = "tenant"})).executor);
  }
  CHECK(owners.size() == 1);
}

TEST_CASE_METHOD(ThreeExecutors, "max_load_factor evens out the hashed jobs") {
  core().put_group({.name = "g", .ring = {.max_load_factor = 1}});
  for (int i = 0; i < 30; ++i) add(R"("schedule": {"every": "1s"})");
  pass(1s);
  for (const ExecutorStatus& each : core().executors("g")) CHECK(each.running == 10);
}

TEST_CASE_METHOD(ThreeExecutors, "the ordered routes take the first or last executor that is up") {
  const JobId first = add_routed(GENERATE("first", "failover"));
  const JobId last = add_routed("last");
  CHECK(fire(first, 2) + fire(last, 2) == "aacc");
  core().disconnect({"g", "a"}, Phrase::verbatim("test"));
  core().set_drained({"g", "c"}, true);
  CHECK(fire(first, 1) + fire(last, 1) == "aabccb");
}

TEST_CASE_METHOD(ThreeExecutors, "the rotating routes use each executor in turn") {
  const std::string taken =
      fire(add_routed(GENERATE("round_robin", "least_frequently_used", "least_recently_used")), 6);
  CHECK(std::set(taken.begin(), taken.begin() + 3).size() == 3);
  CHECK(taken.substr(0, 3) == taken.substr(3));
}

TEST_CASE_METHOD(ThreeExecutors, "round_robin and random spread jobs that fire together") {
  for (int i = 0; i < 90; ++i) add(R"("schedule": {"every": "1s"}, "route": "round_robin")");
  pass(1s);
  for (const ExecutorStatus& each : core().executors("g")) CHECK(each.running == 30);
  const std::string taken = fire(add_routed("random"), 60);
  for (const char id : {'a', 'b', 'c'}) CHECK(std::ranges::count(taken, id) > 8);
}

TEST_CASE_METHOD(ThreeExecutors, "least_loaded avoids busy executors, and busyover its own runs") {
  fire(add_routed("first"), 2);
  fire(add_routed("last"), 2);
  CHECK(fire(add_routed("least_loaded"), 2) == "bb");
  const JobId job = add_routed("busyover");
  CHECK(fire(job, 4).substr(0, 3) == "abc");
  CHECK(story(job) == "3 running, pending:overlap");
}

TEST_CASE_METHOD(ThreeExecutors, "a refused run goes to the next choice without spending a retry") {
  const JobId job = add_routed("first");
  const RunId refused = trigger(job);
  finish(refused, Outcome::refused);
  CHECK(route_taken(job) == "b");
  CHECK(run(refused).choice == Choice::next);
  instant_outcome = Outcome::refused;
  finish(refused, Outcome::refused);
  pass(5s);
  CHECK(story(job) == "failed");
  CHECK_THAT(run(refused).message, mentions("Refused by"));
}

TEST_CASE_METHOD(ThreeExecutors, "a start that never went out moves when its executor drops out") {
  const JobId job = add_routed("first");
  silence("a");
  trigger(job);
  pass(5s);
  CHECK(story(job) == "running");
  CHECK(route_taken(job) == "b");
}

TEST_CASE_METHOD(ThreeExecutors, "a broadcast retries shard by shard, and has one outcome") {
  const JobId job = add(R"("route": "broadcast", "retry": {"max": 1, "backoff": "1s"})");
  CHECK(fire(job, 1) == "abc");
  CHECK(starts[2].shard_index == 2);
  CHECK(starts[2].shard_total == 3);
  finish(starts[0].run);
  finish(starts[1].run, Outcome::failed);
  pass(2s);
  CHECK(route_taken(job) == "abcb");
  CHECK(starts.back().shard_index == 1);
  finish(starts[3].run, Outcome::failed);
  CHECK(alerts().empty());
  finish(starts[2].run);
  CHECK(alerts() == "failed");
}

TEST_CASE_METHOD(ThreeExecutors, "executor_labels narrow the choice, and a waiting run says so") {
  CHECK(fire(add(R"("route": "broadcast", "executor_labels": {"id": "b"})"), 1) == "b");
  const RunId waiting = trigger(add(R"("executor_labels": {"id": "d"})"));
  CHECK_THAT(run(waiting).message, mentions("executor_labels"));
  join("d");
  CHECK(run(waiting).state == RunState::running);
}

TEST_CASE_METHOD(ThreeExecutors, "a run stops waiting for a requested executor that is forgotten") {
  const JobId job = add();
  silence("c");
  pass(5s);
  trigger(job, {.executors = {"c"}});
  trigger(job);
  CHECK(story(job) == "2 pending:no_executor");
  core().delete_executor({"g", "c"});
  sync();
  CHECK(story(job) == "skipped:no_executor, running");
  CHECK_THROWS_WITH(trigger(job, {.executors = {"c"}}), mentions("not an executor of group g"));
}

TEST_CASE("a restart does not split a broadcast again, even if its one shard still waits") {
  Harness rota(no_executors);
  rota.join("a", 1);
  rota.trigger(rota.add());
  const JobId job = rota.add(R"("route": "broadcast")");
  rota.trigger(job);
  rota.join("b");
  rota.restart();
  CHECK(rota.story(job) == "pending:no_slot");
}

TEST_CASE("runs wait for a slot in order, and hold up no other executor") {
  Harness rota({"b"});
  rota.join("a", 1);
  const JobId crowded = rota.add(R"("route": "first", "overlap": "allow")");
  const RunId first = rota.trigger(crowded);
  rota.trigger(crowded);
  rota.trigger(crowded);
  CHECK(rota.run(rota.trigger(rota.add(R"("route": "least_loaded")"))).executor == "b");
  rota.finish(first);
  CHECK(rota.story(crowded) == "succeeded, running, pending:no_slot");
}

TEST_CASE_METHOD(Harness, "a second live executor with the same id is refused") {
  CHECK_THROWS_WITH(
      core().heartbeat({.group = "g", .id = "a", .incarnation = "twin"}, Protocol::rota, ""),
      mentions("--id"));
}

}  // namespace
TEST_CASE_METHOD(Harness, "a job waits for an executor that can honour all of it") {
  core().set_drained({"g", "a"}, true);
  join("c", 64, Protocol::rota, {Ability::env});
  const JobId plain = add(R"("env": {"A": "1"})");
  const JobId as_user = add(R"("env": {"A": "1"}, "user": "nobody")");
  trigger(plain);
  const RunId waiting = trigger(as_user);
  CHECK(story(plain) == "running");
  CHECK(story(as_user) == "pending:no_executor");
  CHECK(run(waiting).details->message_arguments ==
        TextMap{{"fields", "env, user"}, {"kind", "command"}});
  join("b");
  CHECK(route_taken(as_user) == "b");
  CHECK(run(waiting).details->message_code.empty());
}

}  // namespace rota::test
