#include "tests/unit/store/fixture.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "scheduler/core/codec.hpp"
#include "scheduler/store/postgres.hpp"

namespace rota::store::testing {
namespace {

/// Listens on a socket in its own folder only.
class PrivatePostgres {
 public:
  PrivatePostgres()
      : script_(popen(fmt::format("exec {}/support/postgres.sh {} '' >/dev/null", ROTA_TESTS_DIR,
                                  folder_.path.string())
                          .c_str(),
                      "w")) {
    for (int tries = 0;; ++tries) {
      try {
        Postgres(url(), 10s).execute("SELECT 1");
        return;
      } catch (const Error&) {
        if (tries == 1200) throw;
        usleep(50'000);
      }
    }
  }
  PrivatePostgres(const PrivatePostgres&) = delete;
  PrivatePostgres& operator=(const PrivatePostgres&) = delete;
  ~PrivatePostgres() { pclose(script_); }

  std::string url() const {
    return fmt::format("postgresql://rota@/postgres?port=5432&host={}", folder_.path.string());
  }

 private:
  TemporaryFolder folder_;
  std::FILE* script_;
};

}  // namespace

TemporaryFolder::TemporaryFolder()
    : path(std::filesystem::temp_directory_path() / ("rota-test-" + random_token(6))) {
  std::filesystem::create_directory(path);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::string fresh_postgres() {
  static const PrivatePostgres server;
  const std::string schema = "test_" + random_token(6);
  Postgres(server.url(), 30s).execute("CREATE SCHEMA " + schema);
  return server.url() + "&options=-csearch_path%3D" + schema;
}

Error refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("nothing was refused");
}

Installation::Installation(sql::Dialect dialect, Retention retention)
    : options{folder.path / "data", dialect == sql::Dialect::postgres ? fresh_postgres() : "",
              retention} {
  restart();
}

Snapshot Installation::restart() {
  if (store) store->resign();
  store.reset();
  store = Store::open(options);
  REQUIRE(store->try_lead("http://first"));
  Snapshot snapshot = store->load();
  counters = snapshot.counters;
  committed_ = 0;
  return snapshot;
}

const Batch& Installation::seal() {
  batch.number = committed_ + 1;
  batch.counters = counters;
  batch.counters.clock = wall_now();
  batch.job_statuses = statuses_;
  for (const JobId id : batch.deleted_jobs) {
    std::erase_if(batch.job_statuses, [&](const JobStatus& each) { return each.job == id; });
  }
  return batch;
}

Answers Installation::commit(std::span<Write> writes) {
  Answers answers = store->commit(seal(), writes);
  statuses_ = batch.job_statuses;
  batch = {};
  ++committed_;
  return answers;
}

JobId Installation::add_job(const std::string& name, const std::string& group,
                            const std::string& members) {
  const std::string json = fmt::format(
      R"({{"name": "{}", "group": "{}", "task": {{"handler": "noop"}}{}}})", name, group, members);
  const JobId id = counters.next_job++;
  jobs.push_back({id, 1, from_millis(1000), from_millis(2000),
                  std::make_shared<const JobSpec>(read_job(JsonDocument().parse(json)).spec)});
  batch.jobs.push_back({jobs.back(), "tester"});
  statuses_.push_back({.job = id});
  return id;
}

JobStatus& Installation::status(JobId job) {
  return *std::find_if(statuses_.begin(), statuses_.end(),
                       [&](const JobStatus& each) { return each.job == job; });
}

Run& Installation::add_run(JobId job, RunState state, Time scheduled_at) {
  JobStatus& chain = status(job);
  Run& run = batch.new_runs.emplace_back();
  run.fire = run.id = counters.next_run++;
  run.job = job;
  run.group = jobs.at(job - 1).spec->group;
  run.previous = std::exchange(chain.last_run, run.id);
  run.number = ++chain.run_count;
  run.state = state;
  run.open = !is_finished(state);
  run.scheduled_at = scheduled_at;
  if (!run.open) run.started_at = run.finished_at = scheduled_at;
  return run;
}

void Installation::prune_fully(Now now) {
  while (store->prune(now)) {
  }
}

std::int64_t Installation::count(const std::string& table) {
  return ask([&](Connection& db) { return *query_integer(db, "SELECT COUNT(*) FROM " + table); });
}

std::vector<RunId> Installation::run_ids(const RunFilter& filter, std::size_t limit) {
  std::vector<RunId> ids;
  Paging paging{limit};
  do {
    const Page<ListedRun> page = ask(list_runs, filter, paging);
    for (const ListedRun& item : page.items) ids.push_back(item.run.id);
    paging.cursor = page.next_cursor;
  } while (!paging.cursor.empty());
  return ids;
}

}  // namespace rota::store::testing
