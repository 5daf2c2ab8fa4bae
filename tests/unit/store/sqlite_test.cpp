// What is particular to a data folder, and copies of a whole installation.

#include "scheduler/store/sqlite.hpp"

#include <sys/resource.h>

#include <csignal>

#include "scheduler/store/maintenance.hpp"
#include "tests/unit/store/fixture.hpp"

namespace rota::store::testing {
namespace {

namespace files = std::filesystem;

void fill_a_little(Installation& it) {
  it.batch.groups = {{.name = "main", .token = "token"}};
  const JobId job = it.add_job("报告");
  for (int i = 0; i < 5000; ++i) it.add_run(job, RunState::succeeded);
  it.batch.logs = {{1, 0, std::string("a\0b", 3)}};
  it.batch.membership_changes = {{.executor = "e1"}, {.executor = "e2"}};
  it.commit();
}

}  // namespace

TEST_CASE("a data folder is private, and serves one scheduler") {
  const Installation it(sql::Dialect::sqlite);
  constexpr auto others = files::perms::group_all | files::perms::others_all;
  CHECK((files::status(it.options.data).permissions() & others) == files::perms::none);
  for (const auto& file : files::directory_iterator(it.options.data)) {
    CHECK((file.status().permissions() & others) == files::perms::none);
  }
  CHECK(refusal_of([&] { Store::open(it.options); }).cause() == Cause::conflict);
}

TEST_CASE("a commit is refused while the write lock is held, and goes through afterwards") {
  Installation it(sql::Dialect::sqlite);
  it.add_job("a");
  write_directly(it.options, [&](Connection&) {
    CHECK(refusal_of([&] { it.commit(); }).cause() == Cause::unavailable);
    CHECK(it.count("jobs") == 0);
  });
  it.commit();
  CHECK(it.count("jobs") == 1);
}

TEST_CASE("a commit is refused while files cannot grow, and goes through afterwards") {
  Installation it(sql::Dialect::sqlite);
  it.batch.logs = {{1, 0, std::string(4 << 20, 'x')}};
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1 << 20, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Error error = refusal_of([&] { it.commit(); });
  setrlimit(RLIMIT_FSIZE, &usual);
  CHECK(error.cause() == Cause::unavailable);
  it.commit();
  CHECK(it.ask(read_log, 1, 0, 8 << 20).text.size() == 4 << 20);
}

TEST_CASE("the write-ahead log starts afresh under steady commits") {
  Installation it(sql::Dialect::sqlite, {.max_log_bytes = 8 << 20});
  for (int run = 1; run <= 200; ++run) {
    it.batch.logs = {{run, 0, std::string(1 << 20, 'x')}};
    it.commit();
    it.prune_fully(read_clocks());
    REQUIRE(files::file_size(it.options.data / "rota.db-wal") < 140 << 20);
  }
  CHECK(files::file_size(it.options.data / "rota.db") < 16 << 20);
}

TEST_CASE("a restored backup moves every number past the original's") {
  Installation original(EACH_DATABASE);
  fill_a_little(original);
  const files::path copy = original.folder.path / "backup.db";
  CHECK(backup(original.options, copy) > 0);
  CHECK(refusal_of([&] { backup(original.options, copy); }).cause() == Cause::conflict);
  original.counters.next_sequence += 1'000'000;
  original.add_run(original.add_job("later"), RunState::running);
  original.commit();
  const Snapshot last = original.restart();
  CHECK(!last.restored);

  // It replaces a database that was killed, whose write-ahead log is still there.
  Installation it(sql::Dialect::sqlite);
  it.add_job("replaced");
  it.commit();
  files::copy(it.options.data, it.folder.path / "killed");
  it.options.data = it.folder.path / "killed";
  files::copy_file(copy, it.options.data / database_file, files::copy_options::overwrite_existing);
  const Snapshot restored = it.restart();
  CHECK(restored.restored);
  CHECK(restored.installation == last.installation);
  CHECK(restored.epoch > last.epoch);
  CHECK(restored.counters.next_job > last.counters.next_job);
  CHECK(restored.counters.next_run > last.counters.next_run);
  CHECK(restored.counters.next_sequence > last.counters.next_sequence);
  CHECK(restored.jobs.at(0).spec->name == "报告");
  CHECK(it.count("runs") == 5000);
  CHECK(it.restart().restored);
  it.commit();
  CHECK(!it.restart().restored);
}

TEST_CASE("an installation moves to PostgreSQL whole, and only into an unused database") {
  Installation it(sql::Dialect::sqlite);
  fill_a_little(it);
  const Snapshot before = it.restart();
  it.options.database = fresh_postgres();
  CHECK(refusal_of([&] { move_to_postgres(it.options, {}); }).cause() == Cause::conflict);
  it.store.reset();
  std::string finished;
  move_to_postgres(it.options, [&](std::string_view stage, std::int64_t done, std::int64_t total) {
    if (done == total) finished.append(stage).append(" ");
  });
  CHECK(finished == "copying comparing ");
  CHECK(refusal_of([&] { move_to_postgres(it.options, {}); }).field() == "database");

  const Snapshot after = it.restart();
  CHECK(after.installation == before.installation);
  CHECK(after.epoch == before.epoch + 1);
  CHECK(after.groups == before.groups);
  CHECK(it.run_ids({.job = 1}).size() == 5000);
  CHECK(it.ask(read_log, 1, 0, 10).text == std::string("a\0b", 3));
  it.batch.membership_changes = {{.executor = "e3"}};
  it.commit();
  CHECK(it.ask(list_membership_changes, Groups{}, Paging{}).items.at(0).executor == "e3");
}

}  // namespace rota::store::testing
