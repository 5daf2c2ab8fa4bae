#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

struct WithPools : Harness {
  WithPools() : Harness({"a", "b"}) {
    core().put_pool({.name = "db", .slots = 1});
    core().put_pool({.name = "api", .slots = 1});
    sync();
  }
  JobId add_in(const std::string& pools) {
    return add(R"("overlap": "allow", "route": "first", "pools": [)" + pools + "]");
  }
};

TEST_CASE_METHOD(WithPools, "a pool bounds runs across jobs, through a restart") {
  const JobId one = add_in(R"("db")");
  const JobId two = add_in(R"("db")");
  const RunId first = trigger(one);
  for (int i = 0; i < 9; ++i) trigger(two);
  restart();
  CHECK(story(two) == "9 pending:pool");
  CHECK(core().pool_users("db", 10, [](std::string_view) { return true; }).holders.at(0).id ==
        first);
  finish(first);
  CHECK(story(two) == "running, 8 pending:pool");
  CHECK(run(first).details->pools.empty());
}

TEST_CASE_METHOD(WithPools, "a run that waits for a closed pool reserves no place in its others") {
  const JobId both = add_in(R"("db", "api")");
  const JobId other = add_in(R"("db")");
  const auto set_slots = [&](int slots) {
    core().put_pool({.name = "api", .slots = slots});
    sync();
  };
  const RunId first = trigger(other);
  SECTION("closed before it waits") {
    set_slots(0);
    trigger(both);
  }
  SECTION("closed while it waits") {
    trigger(both);
    set_slots(0);
  }
  const RunId second = trigger(other);
  trigger(other);
  finish(first);
  REQUIRE(story(other) == "succeeded, running, pending:pool");
  set_slots(1);
  finish(second);
  CHECK(story(both) == "running");
  CHECK(story(other) == "2 succeeded, pending:pool");
}

TEST_CASE("a busy executor and a busy pool do not starve a run that needs both") {
  Harness rota(no_executors);
  rota.join("a", 1);
  rota.join("b");
  rota.core().put_pool({.name = "db", .slots = 1});
  const JobId on_executor = rota.add(R"("overlap": "allow")");
  const JobId in_pool = rota.add(R"("overlap": "allow", "pools": ["db"])");
  const JobId both = rota.add(R"("pools": ["db"], "priority": 1)");
  std::vector<RunId> rivals;
  for (int i = 0; i < 5; ++i) {
    rivals.push_back(rota.trigger(on_executor, {.executors = {"a"}}));
    rivals.push_back(rota.trigger(in_pool, {.executors = {"b"}}));
  }
  const RunId run = rota.trigger(both, {.executors = {"a"}});
  for (std::size_t i = 0; i < 3; ++i) rota.finish(rivals[i]);
  REQUIRE(rota.story(both) == "running");
  rota.finish(run);
  CHECK(rota.story(in_pool) == "succeeded, running, 3 pending:pool");
}

TEST_CASE_METHOD(WithPools, "a run keeps its slot while it may still be going") {
  const JobId one = add_in(R"("db")");
  const JobId two = add_in(R"("db")");
  const RunId first = trigger(one);
  trigger(two);
  SECTION("when it is lost") { silence("a"); }
  SECTION("when it is cancelled") { cancel(first); }
  SECTION("when its job is deleted") { core().delete_job(one); }
  SECTION("when its job leaves the pool") { edit(one, ""); }
  pass(1min);
  restart();
  pass(1min);
  CHECK(story(two) == "pending:pool");
  finish(first);
  CHECK(story(two) == "running");
}

TEST_CASE_METHOD(WithPools, "runs that are going count in a pool that their job joins") {
  const JobId job = add(R"("overlap": "allow")");
  trigger(job);
  edit(job, R"("overlap": "allow", "pools": ["db"])");
  trigger(job);
  CHECK(story(job) == "running, pending:pool");
  core().put_pool({.name = "db", .slots = 2});
  sync();
  CHECK(story(job) == "2 running");
}

TEST_CASE_METHOD(WithPools, "a run that needs two pools holds neither, and is not overtaken") {
  const JobId db = add_in(R"("db")");
  const JobId api = add_in(R"("api")");
  const JobId both = add_in(R"("api", "db")");
  const JobId reversed = add_in(R"("db", "api")");
  const RunId on_db = trigger(db);
  const RunId on_api = trigger(api);
  const RunId pair = trigger(both);
  trigger(reversed);
  trigger(db);
  trigger(api);
  finish(on_db);
  CHECK(core().pool_status("db").used == 0);
  finish(on_api);
  CHECK(story(both) == "running");
  finish(pair);
  CHECK(story(reversed) == "running");
}

TEST_CASE_METHOD(WithPools, "a waiter keeps only one slot of a wide pool from the others") {
  core().put_pool({.name = "api", .slots = 3});
  trigger(add_in(R"("db")"));
  const JobId both = add_in(R"("api", "db")");
  const JobId api = add_in(R"("api")");
  for (const JobId job : {both, both, both, api, api, api}) trigger(job);
  CHECK(story(api) == "2 running, pending:pool");
}

TEST_CASE_METHOD(WithPools, "a run without an executor keeps nobody out of a pool") {
  trigger(add(R"("pools": ["db"], "executor_labels": {"gpu": "yes"})"));
  const JobId job = add_in(R"("db")");
  trigger(job);
  CHECK(story(job) == "running");
}

TEST_CASE_METHOD(WithPools, "a rate holds in every span, through a restart") {
  core().put_pool({.name = "api", .rate = Rate{3, 1min}});
  const JobId job = add_in(R"("api")");
  instant_outcome = Outcome::succeeded;
  trigger(job);
  pass(50s);
  for (int i = 0; i < 9; ++i) trigger(job);
  restart(9s);
  CHECK(starts.size() == 3);
  pass(1s);
  CHECK(starts.size() == 4);
  pass(50s);
  CHECK(starts.size() == 6);
}

TEST_CASE_METHOD(WithPools, "a pool is open only to its groups, and stays while it is used") {
  core().put_group({.name = "h", .token = "t"});
  core().put_pool({.name = "theirs", .groups = std::vector<std::string>{"h"}, .slots = 1});
  CHECK_THROWS_WITH(add_in(R"("theirs")"), mentions("pools: group g has no pool"));
  CHECK_THROWS_WITH(add_in(R"("nowhere")"), mentions("pools: group g has no pool"));
  const JobId job = add_in(R"("db")");
  CHECK_THROWS_WITH(
      core().put_pool({.name = "db", .groups = std::vector<std::string>{"h"}, .slots = 1}),
      mentions("must keep g"));
  CHECK_THROWS_WITH(core().delete_pool("db"), mentions("use the pool"));
  trigger(job);
  core().delete_job(job);
  core().delete_pool("db");
  sync();
  restart();
  CHECK(core().find_pool("db") == nullptr);
}

}  // namespace
}  // namespace rota::test
