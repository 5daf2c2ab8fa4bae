// fill_history DATA JOBS RUNS [DATABASE_URL] fills a new installation through the store, as a
// scheduler would have over the last week: each run is committed when it starts and when it ends.
//
// Job N is "job-N" in the group "group-(N % 10)", whose token is "token-of-the-group-" and its
// name. Its runs are on "executor-(N / 10 % 3)" of that group. No job is due within a day.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "scheduler/core/codec.hpp"
#include "scheduler/store/store.hpp"

namespace rota {
namespace {

constexpr int group_count = 10;
constexpr std::int64_t rows_per_batch = 2000;
constexpr Duration history_length = 7 * 24h;

std::string group_of(JobId job) { return fmt::format("group-{}", job % group_count); }

class Filler {
 public:
  explicit Filler(const store::Options& options) : store_(store::Store::open(options)) {
    if (!store_->try_lead("http://127.0.0.1:1") || !store_->load().groups.empty()) {
      throw Error(Cause::conflict, "the installation is in use");
    }
  }
  Filler(const Filler&) = delete;
  Filler& operator=(const Filler&) = delete;
  ~Filler() { store_->resign(); }

  void add_jobs(std::int64_t count) {
    for (int i = 0; i < group_count; ++i) {
      batch_.groups.push_back({.name = group_of(i),
                               .token = "token-of-the-group-" + group_of(i),
                               .created_at = start_});
    }
    JsonDocument parser;
    const Time now = wall_now();
    const std::chrono::year_month_day today(std::chrono::floor<std::chrono::days>(now));
    const unsigned far_month = (static_cast<unsigned>(today.month()) + 5) % 12 + 1;
    for (JobId id = 1; id <= count; ++id) {
      const std::string json = fmt::format(
          R"({{"name": "job-{}", "group": "{}", "task": {{"handler": "noop"}},
               "schedule": {{"cron": "{} {} {} {} *", "timezone": "{}"}}{}}})",
          id, group_of(id), id % 60, id % 23, 1 + id % 28, far_month,
          std::array{"UTC", "Asia/Shanghai", "America/New_York"}[id % 3],
          id % 20 == 0 ? R"(, "labels": {"team": "billing"})" : "");
      auto spec = std::make_shared<const JobSpec>(read_job(parser.parse(json)).spec);
      statuses_.push_back({.job = id, .next_due = spec->schedule.next_after(now, now)});
      batch_.jobs.push_back({{id, 1, start_, start_, std::move(spec)}, "fill_history"});
      batch_.job_statuses.push_back(statuses_.back());
      counters_.next_job = id + 1;
      if (id % rows_per_batch == 0) commit();
    }
    commit();
  }

  void add_runs(std::int64_t count) {
    std::vector<Run> running;
    while (counters_.next_run <= count || !running.empty()) {
      for (Run& run : running) finish(run);
      batch_.changed_runs = std::move(running);
      while (counters_.next_run <= count && std::ssize(batch_.new_runs) < rows_per_batch) {
        start(start_ + history_length * (counters_.next_run - 1) / count);
      }
      running = batch_.new_runs;
      add_statuses();
      commit();
    }
  }

  /// In milliseconds, sorted.
  std::vector<double> take_commit_times() {
    std::sort(commit_times_.begin(), commit_times_.end());
    return std::exchange(commit_times_, {});
  }

 private:
  void start(Time at) {
    JobStatus& status = statuses_[(counters_.next_run - 1) % statuses_.size()];
    Run& run = batch_.new_runs.emplace_back();
    run.fire = run.id = counters_.next_run++;
    run.job = status.job;
    run.previous = std::exchange(status.last_run, run.id);
    run.number = ++status.run_count;
    run.sequence = counters_.next_sequence++;
    run.revision = 1;
    run.state = RunState::running;
    run.scheduled_at = at;
    run.group = group_of(run.job);
    run.executor = fmt::format("executor-{}", run.job / group_count % 3);
  }

  void finish(Run& run) {
    const auto chance = random_() % 10'000;
    run.state = chance < 100   ? RunState::failed
                : chance < 110 ? RunState::timed_out
                : chance < 115 ? RunState::cancelled
                : chance < 116 ? RunState::lost
                               : RunState::succeeded;
    run.open = false;
    run.started_at = run.scheduled_at + 3ms;
    run.finished_at = run.scheduled_at + 20ms;
    run.exit_code = run.state == RunState::succeeded ? 0 : 1;
    if (run.state == RunState::failed) run.message = "exited with 1";

    JobStatus& status = statuses_[run.job - 1];
    ++status.counts[run.state];
    status.recent = (status.recent & ((1LL << 56) - 1)) << 4 | static_cast<int>(run.state);
    if (run.state == RunState::succeeded) status.last_success_at = run.finished_at;
    const Time minute = std::chrono::floor<std::chrono::minutes>(run.scheduled_at);
    if (batch_.tallies.empty() || batch_.tallies.back().minute != minute) {
      for (int i = 0; i < group_count; ++i) batch_.tallies.push_back({group_of(i), minute});
    }
    Tally& tally = *(batch_.tallies.end() - group_count + run.job % group_count);
    ++tally.counts[run.state];
    ++tally.started;
    tally.lateness_sum += tally.lateness_max = 3ms;
  }

  void add_statuses() {
    std::vector<JobId> jobs;
    for (const auto* runs : {&batch_.changed_runs, &batch_.new_runs}) {
      for (const Run& run : *runs) jobs.push_back(run.job);
    }
    std::sort(jobs.begin(), jobs.end());
    jobs.erase(std::unique(jobs.begin(), jobs.end()), jobs.end());
    for (const JobId job : jobs) batch_.job_statuses.push_back(statuses_[job - 1]);
  }

  void commit() {
    batch_.number = ++batches_;
    counters_.clock = wall_now();
    batch_.counters = counters_;
    const auto began = std::chrono::steady_clock::now();
    store_->commit(batch_, {});
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - began;
    commit_times_.push_back(took.count());
    batch_ = {};
  }

  std::unique_ptr<store::Store> store_;
  const Time start_ = wall_now() - history_length;
  std::minstd_rand random_;
  std::vector<JobStatus> statuses_;
  Counters counters_;
  Batch batch_;
  std::int64_t batches_ = 0;
  std::vector<double> commit_times_;
};

void report(std::string_view what, std::int64_t count, const std::vector<double>& times) {
  if (times.empty()) return;
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  fmt::print(
      "{} {}: {:.1f} s in commits, {:.2f} µs each; a commit takes {:.1f} ms (median), "
      "{:.1f} ms (p99), {:.1f} ms at most\n",
      count, what, total / 1000, total * 1000 / static_cast<double>(count), times[times.size() / 2],
      times[times.size() * 99 / 100], times.back());
}

}  // namespace
}  // namespace rota

int main(int argc, char** argv) {
  try {
    if (argc < 4 || std::stoll(argv[2]) < 1) {
      throw std::invalid_argument("usage: fill_history DATA JOBS RUNS [DATABASE_URL]");
    }
    const std::int64_t jobs = std::stoll(argv[2]);
    const std::int64_t runs = std::stoll(argv[3]);
    rota::Filler filler({argv[1], argc > 4 ? argv[4] : ""});
    filler.add_jobs(jobs);
    rota::report("jobs", jobs, filler.take_commit_times());
    filler.add_runs(runs);
    rota::report("runs", runs, filler.take_commit_times());
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
