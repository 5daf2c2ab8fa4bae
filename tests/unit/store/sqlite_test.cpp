// What is particular to a data folder, and copies of a whole installation.

#include "scheduler/store/sqlite.hpp"
#include "scheduler/core/scheduler.hpp"

#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "scheduler/store/data_folder.hpp"
#include "scheduler/store/maintenance.hpp"
#include "scheduler/store/postgres.hpp"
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
  CHECK(!last.backed_up_at);

  // It replaces a database that was killed, whose write-ahead log is still there.
  Installation it(sql::Dialect::sqlite);
  it.add_job("replaced");
  it.commit();
  files::copy(it.options.data, it.folder.path / "killed");
  it.options.data = it.folder.path / "killed";
  files::copy_file(copy, it.options.data / database_file, files::copy_options::overwrite_existing);
  const Snapshot restored = it.restart();
  CHECK(restored.backed_up_at);
  CHECK(restored.installation == last.installation);
  Scheduler core({}, restored, read_clocks());
  const Counters jumped = core.take_batch().counters;
  core.committed({});
  CHECK(core.announced_epoch() > last.epoch);
  CHECK(jumped.next_job > last.counters.next_job);
  CHECK(jumped.next_run > last.counters.next_run);
  CHECK(jumped.next_sequence > last.counters.next_sequence);
  CHECK(restored.jobs.at(0).spec->name == "报告");
  CHECK(it.count("runs") == 5000);
  CHECK(it.restart().backed_up_at);
  it.commit();
  CHECK(!it.restart().backed_up_at);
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
  CHECK(!after.backed_up_at);
  CHECK(after.installation == before.installation);
  CHECK(after.epoch == before.epoch + 1);
  CHECK(after.groups == before.groups);
  CHECK(it.run_ids({.job = 1}).size() == 5000);
  CHECK(it.ask(read_log, 1, 0, 10).text == std::string("a\0b", 3));
  it.batch.membership_changes = {{.executor = "e3"}};
  it.commit();
  CHECK(it.ask(list_membership_changes, Groups{}, Paging{}).items.at(0).executor == "e3");

  // The file is taken back only on purpose, and then repeats nothing that PostgreSQL may have run.
  it.options.database.clear();
  CHECK_THROWS_WITH(it.restart(), mentions("was moved to postgresql://"));
  Sqlite(it.options.data / database_file).execute("DROP TABLE moved");
  CHECK(it.restart().backed_up_at);
}

TEST_CASE("a copy in the other kind of database counts its history as that one does") {
  Installation on_sqlite(sql::Dialect::sqlite);
  Installation on_postgres(sql::Dialect::postgres);
  const auto sizes = [](Installation& it) {
    const Usage used = it.ask(usage);
    return std::pair(used.history_bytes, used.log_bytes);
  };
  fill_a_little(on_sqlite);
  fill_a_little(on_postgres);
  Installation restored(sql::Dialect::sqlite);
  restored.options.data = restored.folder.path;
  backup(on_postgres.options, restored.options.data / database_file);
  restored.restart();
  CHECK(sizes(restored) == sizes(on_sqlite));

  on_sqlite.store.reset();
  on_sqlite.options.database = fresh_postgres();
  move_to_postgres(on_sqlite.options, {});
  on_sqlite.restart();
  CHECK(sizes(on_sqlite) == sizes(on_postgres));
}

TEST_CASE("another program's table of migrations is named as such") {
  const TemporaryFolder folder;
  const Options options{folder.path, GENERATE(true, false) ? fresh_postgres() : ""};
  const std::string create =
      GENERATE("CREATE TABLE migrations (name TEXT)", "CREATE TABLE migrations (id INTEGER)");
  if (options.database.empty()) {
    Sqlite(prepare_data_folder(folder.path)).execute(create);
  } else {
    Postgres(options.database, 30s).execute(create);
  }
  CHECK_THROWS_WITH(Store::open(options), mentions("another program's table"));
}

TEST_CASE("retention goes on past a zeroed page of runs") {
  Installation it(sql::Dialect::sqlite);
  const JobId job = it.add_job("a");
  const RunId gap = GENERATE(RunId{0}, RunId{1} << 40);
  for (int i = 0; i < 20'000; ++i) {
    if (i == 4990) it.counters.next_run += gap;
    Run& run = it.add_run(job, RunState::succeeded, wall_now() - 48h);
    if (i == 5000) run.message = "on the damaged page";
    it.batch.logs.push_back({run.id, 0, "text"});
  }
  it.commit();
  it.store.reset();
  const files::path file = it.options.data / database_file;
  std::fstream pages(file, std::ios::in | std::ios::out | std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(pages), {});
  const auto page = static_cast<std::streamoff>(bytes.rfind("on the damaged page") / 4096);
  pages.seekp(page * 4096) << std::string(4096, '\0') << std::flush;

  it.options.retention = {.max_age = 24h, .max_log_bytes = 0};
  it.restart();
  const auto count_runs = [&](const std::string& where) { return it.count("runs WHERE " + where); };
  CHECK_THROWS_WITH(count_runs("number > 0"), mentions("damaged"));
  Now now = read_clocks();
  for (int round = 0; round < 50; ++round, now.steady += 1min) it.prune_fully(now);
  CHECK(it.count("logs") == 0);
  CHECK(count_runs("id <= 4000") == 0);
  CHECK(count_runs("id > " + std::to_string(gap + 10'000)) == 20);
}

}  // namespace rota::store::testing
