#include "scheduler/runtime/engine.hpp"

#include <atomic>
#include <cstdlib>
#include <future>
#include <new>

#include "scheduler/core/codec.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/runtime/scripted_store.hpp"

namespace {
/// Allocations of exactly this size fail, which is a real way to break the core in mid-change.
std::atomic<std::size_t> failing_size = 0;
}  // namespace

void* operator new(std::size_t size) {
  void* memory = size != 0 && size == failing_size ? nullptr : std::malloc(size + 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return std::malloc(size + 1);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace rota::test {
namespace {

using Script = ScriptedStore::Script;
/// "stored", or the code of the refusal.
using Verdict = std::future<std::string>;

struct Watcher : Listener {
  void on_lead(Scheduler&) override {
    store.change([this](Script&) { ++leads; });
  }
  void on_round(Scheduler&) override {
    if (round_throws.exchange(false)) throw std::logic_error("a listener's bug");
  }

  ScriptedStore store;
  /// Guarded by the store.
  int leads = 0;
  std::atomic<bool> round_throws = false;
};

struct Running {
  Running() {
    engine.add_listener(watcher);
    engine.start("http://here");
  }
  ~Running() {
    failing_size = 0;
    resume();
    engine.stop();
  }

  bool await_lead(int count) {
    return store.await([&](const Script&) { return watcher.leads >= count; });
  }

  template <class Change>
  Verdict submit(Change change, std::size_t subject = 0,
                 Engine::Needs needs = Engine::Needs::room) {
    const auto verdict = std::make_shared<std::promise<std::string>>();
    engine.submit(
        [change, verdict](Turn& turn) {
          change(turn.core());
          return [verdict] { verdict->set_value("stored"); };
        },
        [verdict](const Error& error) { verdict->set_value(error.phrase().code); }, subject, needs);
    return verdict->get_future();
  }
  Verdict add_group(const std::string& name) {
    return submit([name](Scheduler& core) { core.put_group({.name = name, .token = "t"}); });
  }
  /// Returns once the calls before it have had their turns.
  std::string groups_in_core() {
    std::string names;
    engine.visit_and_wait([&](Scheduler& core) {
      for (const Group& group : core.groups()) names += group.name;
    });
    return names;
  }
  std::string groups_in_store() {
    std::string names;
    for (const auto& [name, group] : store.copy().stored.groups) names += name;
    return names;
  }
  /// Leaves the group's batch waiting inside the store.
  Verdict stall_on_group(const std::string& name) {
    store.change([](Script& script) { script.stalled = true; });
    Verdict verdict = add_group(name);
    REQUIRE(store.await([](const Script& script) { return script.in_commit; }));
    return verdict;
  }
  void resume() {
    store.change([](Script& script) { script.stalled = false; });
  }

  Watcher watcher;
  ScriptedStore& store = watcher.store;
  Engine engine{store, {}};
};

bool is_open(const Verdict& verdict) { return verdict.wait_for(0s) == std::future_status::timeout; }

}  // namespace

TEST_CASE_METHOD(Running, "calls are answered after their commit, and share one during a stall") {
  Verdict first = stall_on_group("a");
  Verdict second = add_group("b");
  Verdict third = add_group("c");
  CHECK(groups_in_core() == "abc");
  CHECK((is_open(first) && is_open(second) && is_open(third)));
  resume();
  CHECK(first.get() + second.get() + third.get() == "storedstoredstored");
  CHECK(store.copy().tries == std::vector<std::int64_t>{1, 2});
}

TEST_CASE_METHOD(Running, "a call that changes nothing still waits for what it may have seen") {
  Verdict first = stall_on_group("a");
  Verdict look = submit([](Scheduler&) {});
  groups_in_core();
  CHECK(is_open(look));
  resume();
  CHECK(look.get() == "stored");
}

TEST_CASE_METHOD(Running, "a batch is retried unchanged, and writes are refused meanwhile") {
  store.change([](Script& script) { script.failure = Cause::unavailable; });
  Verdict first = add_group("a");
  REQUIRE(store.await([](const Script& script) { return script.tries.size() >= 2; }));
  CHECK(add_group("b").get() == "cannot_store");
  CHECK(engine.status().storage_failure == "the disk is on fire");
  CHECK(first.get() == "unconfirmed");

  store.change([](Script& script) { script.failure.reset(); });
  REQUIRE(store.await([](const Script& script) { return !script.stored.groups.empty(); }));
  CHECK(groups_in_store() == "a");
  CHECK(store.copy().tries.back() == 1);
  CHECK(store.copy().loads == 1);
}

TEST_CASE_METHOD(Running, "while room is short, only the calls that need none are taken") {
  Verdict under_way = stall_on_group("a");
  store.change([](Script& script) { script.shortage = "the disk is full"; });
  resume();
  CHECK(under_way.get() == "stored");
  CHECK(add_group("b").get() == "cannot_store");
  CHECK(engine.status().storage_failure == "the disk is full");

  store.change([](Script& script) { script.shortage.clear(); });
  CHECK(submit([](Scheduler& core) { core.delete_group("a"); }, 0, Engine::Needs::no_room).get() ==
        "stored");
  CHECK(add_group("c").get() == "stored");
  CHECK(groups_in_store() == "c");
}

TEST_CASE_METHOD(Running, "a batch that the database refuses is dropped with its core") {
  Verdict first = stall_on_group("a");
  Verdict second = add_group("b");
  groups_in_core();
  store.change([](Script& script) { script.failure = Cause::conflict; });
  resume();
  CHECK(first.get() == "unconfirmed");
  CHECK(second.get() == "not_leading");
  store.change([](Script& script) { script.failure.reset(); });
  REQUIRE(await_lead(2));
  CHECK(add_group("c").get() == "stored");
  CHECK(groups_in_store() == "c");
}

TEST_CASE_METHOD(Running, "a lost lease ends the lead until it is free again") {
  Verdict first = stall_on_group("a");
  store.change([](Script& script) { script.has_lease = script.lease_is_free = false; });
  resume();
  CHECK(first.get() == "unconfirmed");
  CHECK(add_group("b").get() == "not_leading");
  store.change([](Script& script) { script.lease_is_free = true; });
  REQUIRE(await_lead(2));
  CHECK(groups_in_core().empty());
}

TEST_CASE_METHOD(Running, "a refusal keeps the core and the other calls' changes") {
  Verdict first = stall_on_group("a");
  Verdict second = add_group("b");
  CHECK(submit([](Scheduler& core) { core.delete_job(7); }).get() == "job_not_found");
  resume();
  CHECK(second.get() == "stored");
  CHECK(store.copy().loads == 1);
}

TEST_CASE_METHOD(Running, "a half-made change is never committed, and cannot be repeated") {
  const auto breaks = [](Scheduler& core) {
    core.put_group({.name = "half", .token = "t"});
    throw std::logic_error("a bug");
  };
  Verdict in_flight = stall_on_group("a");
  Verdict bystander = add_group("b");
  CHECK(submit(breaks, 1).get() == "internal_error");
  CHECK(bystander.get() == "not_leading");
  resume();
  CHECK(in_flight.get() == "stored");
  REQUIRE(await_lead(2));

  CHECK(submit(breaks, 1).get() == "internal_error");
  CHECK(add_group("c").get() == "stored");
  CHECK(groups_in_store() == "ac");
  CHECK(store.copy().loads == 2);
}

TEST_CASE_METHOD(Running, "calls that wait for the backlog are decided in order, and once") {
  REQUIRE(submit([](Scheduler& core) {
            core.put_group({.name = "g", .token = "t"});
            core.create_job({.spec = {.name = "j", .group = "g"}}, "ann");
          }).get() == "stored");
  const auto trigger = [this](const std::string& params) {
    const auto verdict = std::make_shared<std::promise<std::string>>();
    const TriggerCall call{.items = {{1, {.params = params, .key = "k", .delay = 1h}}},
                           .idempotency_key = params};
    engine.submit_with_lookup(
        [call](const Scheduler&) { return call.lookup(); },
        [call, verdict](Turn& turn) {
          const bool replaced = turn.core().trigger(call).fires.front().replaced;
          return [verdict, replaced] { verdict->set_value(replaced ? "replaced" : "new"); };
        },
        [verdict](const Error& error) { verdict->set_value(error.phrase().code); });
    return verdict->get_future();
  };
  Verdict stalled = stall_on_group("a");
  Verdict first = trigger("1");
  Verdict second = trigger("2");
  groups_in_core();
  SECTION("when the store answers") {
    resume();
    CHECK(first.get() + " " + second.get() == "new replaced");
    CHECK(store.copy().stored.runs.at(1).details->params == "2");
  }
  SECTION("when the lead is lost") {
    store.change([](Script& script) { script.has_lease = script.lease_is_free = false; });
    resume();
    CHECK(first.get() + " " + second.get() == "not_leading not_leading");
  }
}

TEST_CASE_METHOD(Running, "a listener's exception reloads the core") {
  watcher.round_throws = true;
  REQUIRE(await_lead(2));
  CHECK(add_group("a").get() == "stored");
}

TEST_CASE_METHOD(Running, "a job on which cores keep failing is set aside, and the others go on") {
  constexpr std::size_t name_size = 77'777;
  const auto draft = [](const std::string& name) {
    JobDraft job = read_job(JsonDocument().parse(
        R"({"name": "j", "group": "g", "task": {"command": "x"}, "schedule": {"every": "1s"},
            "misfire": "skip", "misfire_grace": "1s", "alerts": {"channels": ["ops"], "events": ["no_success"], "no_success_within": "1s"}})"));
    job.spec.name = name;
    return job;
  };
  REQUIRE(add_group("g").get() == "stored");
  REQUIRE(submit([&](Scheduler& core) {
            core.create_job(draft(std::string(name_size, 'x')), "ann");
            core.create_job(draft("bystander"), "ann");
            failing_size = name_size + 1;  // Its alert copies its name.
          }).get() == "stored");

  REQUIRE(await_lead(3));
  const auto is_due_after = [this](JobId job, Time time) {
    return store.await(
        [&](const Script& script) { return script.stored.statuses.at(job).next_due > time; });
  };
  const Time stopped_at = *store.copy().stored.statuses.at(1).next_due;
  CHECK(is_due_after(2, stopped_at + 1s));
  CHECK(store.copy().stored.statuses.at(1).next_due == stopped_at);
  CHECK(store.copy().loads == 3);

  REQUIRE(submit([&](Scheduler& core) { core.replace_job(1, draft("mended"), {}, "ann"); }).get() ==
          "stored");
  CHECK(is_due_after(1, stopped_at));
}

TEST_CASE_METHOD(Running, "a stop commits what is decided, resigns, and refuses later calls") {
  Verdict first = stall_on_group("a");
  Verdict second = add_group("b");
  groups_in_core();
  const auto stopping = std::async(std::launch::async, [this] { engine.stop(); });
  resume();
  stopping.wait();
  CHECK(first.get() + second.get() == "storedstored");
  CHECK_FALSE(store.leads());
  CHECK(add_group("c").get() == "not_leading");
}

}  // namespace rota::test
