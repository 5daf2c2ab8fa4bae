// Several schedulers on one PostgreSQL database.

#include "scheduler/store/postgres.hpp"

#include <future>
#include <thread>

#include "scheduler/store/maintenance.hpp"
#include "tests/unit/store/fixture.hpp"

namespace rota::store::testing {
namespace {

void delete_lease(const Options& options) {
  write_directly(options, [](Connection& db) { db.execute("DELETE FROM lease"); });
}

}  // namespace

TEST_CASE("schedulers that start together migrate once, and one of them leads") {
  const Options options{.database = fresh_postgres()};
  std::vector<std::future<std::pair<std::unique_ptr<Store>, bool>>> starting(4);
  for (auto& each : starting) {
    each = std::async(std::launch::async, [&] {
      auto store = Store::open(options);
      const bool leads = store->try_lead("http://any");
      return std::pair(std::move(store), leads);
    });
  }
  for (const auto& each : starting) each.wait();
  int leaders = 0;
  for (auto& each : starting) leaders += each.get().second ? 1 : 0;
  CHECK(leaders == 1);
}

TEST_CASE("the lead passes at once when it is given up") {
  Installation it(sql::Dialect::postgres);
  const auto second = Store::open(it.options);
  CHECK(!second->try_lead("http://second"));
  const Leader first = second->leader().value();
  CHECK(first.url == "http://first");
  it.store->resign();
  CHECK(!second->leader());
  REQUIRE(second->try_lead("http://second"));
  CHECK(second->load().epoch > first.epoch);
  CHECK(it.store->leader()->url == "http://second");
  CHECK_THROWS_AS(it.commit(), LeadLost);
}

TEST_CASE("a leader that is stuck in a commit neither blocks the takeover nor commits") {
  Installation it(sql::Dialect::postgres);
  const auto second = Store::open(it.options);
  it.add_job("never stored");
  std::vector<Write> stuck{{[&](Connection& db) {
    db.execute("SELECT 1");
    delete_lease(it.options);
    CHECK(second->try_lead("http://second"));
  }}};
  CHECK(refusal_of([&] { it.commit(stuck); }).cause() == Cause::unavailable);
  CHECK_THROWS_AS(it.commit(), LeadLost);
  CHECK_THROWS_AS(it.store->prune(read_clocks()), LeadLost);
  CHECK(second->load().jobs.empty());
}

TEST_CASE("a leader whose lease row is deleted steps down, and may lead again") {
  Installation it(sql::Dialect::postgres);
  const std::int64_t epoch = it.store->leader()->epoch;
  delete_lease(it.options);
  const auto wait_for_loss = [&] {
    for (int tries = 0; tries < 3000; ++tries) {
      it.store->check_lead();
      std::this_thread::sleep_for(10ms);
    }
  };
  CHECK_THROWS_AS(wait_for_loss(), LeadLost);
  REQUIRE(it.store->try_lead("http://first"));
  CHECK(it.store->load().epoch > epoch);
}

TEST_CASE("a scheduler does not take the lead once a newer one has migrated") {
  Installation it(sql::Dialect::postgres);
  it.store->resign();
  write_directly(it.options, [](auto& db) { db.execute("INSERT INTO migrations VALUES ('999')"); });
  CHECK_THROWS_WITH(it.store->try_lead("http://first"), mentions("newer version"));
  CHECK(!it.store->leader());
}

TEST_CASE("connections that the server closed while they were idle are replaced") {
  Installation it(sql::Dialect::postgres);
  CHECK(it.count("jobs") == 0);
  Postgres(it.options.database, 30s).execute(R"(SELECT pg_terminate_backend(pid, 20000)
      FROM pg_stat_activity WHERE application_name = 'rota' AND pid <> pg_backend_pid())");
  it.add_job("a");
  it.commit();
  CHECK(it.count("jobs") == 1);
}

TEST_CASE("a server that does not answer is given up on") {
  Postgres db(fresh_postgres(), 200ms);
  CHECK(refusal_of([&] { db.execute("SELECT pg_sleep(20)"); }).cause() == Cause::unavailable);
}

TEST_CASE("no error shows the password") {
  const TemporaryFolder nobody_listens;
  const std::string socket = "?host=" + nobody_listens.path.string();
  for (const char* url : {"postgresql://u:hush@/db", "postgresql://u:hush%zz@/db",
                          "postgresql://u:x@hush@/db", "postgresql://u:hush/x@/db", "u:hush@/db"}) {
    const std::string message = refusal_of([&] { Store::open({.database = url + socket}); }).what();
    CAPTURE(message);
    CHECK(message.find("hush") == std::string::npos);
  }
}

}  // namespace rota::store::testing
