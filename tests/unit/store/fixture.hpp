#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "scheduler/store/queries.hpp"
#include "scheduler/store/store.hpp"
#include "tests/support/catch.hpp"

namespace rota::store::testing {

/// Runs the rest of a test once for each database.
#define EACH_DATABASE GENERATE(rota::sql::Dialect::sqlite, rota::sql::Dialect::postgres)

struct TemporaryFolder {
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::filesystem::path path;
};

/// The URL of an empty schema in a private server, which starts with the first call.
std::string fresh_postgres();

/// What `work` throws, which must be an Error.
Error refusal_of(const std::function<void()>& work);

/// A leading store, and just enough of a core to give it well-formed batches.
struct Installation {
  explicit Installation(sql::Dialect dialect, Retention retention = {});

  /// Opens the store again, as a restart does.
  Snapshot restart();
  /// Stores `batch`, and begins the next.
  Answers commit(std::span<Write> writes = {});
  /// Numbers `batch` without storing it.
  const Batch& seal();

  /// `members` are further members of the job's JSON, each after a comma.
  JobId add_job(const std::string& name, const std::string& group = "main",
                const std::string& members = "");
  /// The reference lasts until the next run is added.
  Run& add_run(JobId job, RunState state, Time scheduled_at = wall_now());
  JobStatus& status(JobId job);
  void prune_fully(Now now);

  template <class Query, class... Arguments>
  auto ask(Query query, const Arguments&... arguments) {
    std::optional<decltype(query(std::declval<Connection&>(), arguments...))> answer;
    store->read([&](Connection& db) { answer.emplace(query(db, arguments...)); });
    return *answer;
  }
  std::int64_t count(const std::string& table);
  /// From every page.
  std::vector<RunId> run_ids(const RunFilter& filter, std::size_t limit = 1000);

  TemporaryFolder folder;
  Options options;
  std::unique_ptr<Store> store;
  Batch batch;
  Counters counters;
  std::vector<Job> jobs;

 private:
  std::vector<JobStatus> statuses_;
  std::int64_t committed_ = 0;
};

}  // namespace rota::store::testing
