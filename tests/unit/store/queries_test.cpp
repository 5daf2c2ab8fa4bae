#include <random>

#include "tests/unit/store/fixture.hpp"

namespace rota::store::testing {
namespace {

bool matches_plainly(const RunFilter& filter, const Run& run) {
  const auto has = [](const auto& list, const auto& item) {
    return std::find(list.begin(), list.end(), item) != list.end();
  };
  return (!filter.groups || has(*filter.groups, run.group)) &&
         (filter.states.empty() || has(filter.states, run.state)) &&
         filter.job.value_or(run.job) == run.job && filter.fire.value_or(run.fire) == run.fire &&
         filter.flow.value_or(run.flow) == run.flow &&
         filter.executor.value_or(run.executor) == run.executor &&
         (!filter.from || run.scheduled_at >= *filter.from) &&
         (!filter.to || run.scheduled_at < *filter.to);
}

std::string job_names(Installation& it, const JobFilter& filter) {
  std::string names;
  Paging paging{2};
  do {
    const Page<ListedJob> page = it.ask(list_jobs, filter, paging);
    for (const ListedJob& item : page.items) names += item.job.spec->name;
    paging.cursor = page.next_cursor;
  } while (!paging.cursor.empty());
  return names;
}

}  // namespace

TEST_CASE("every filter of runs gives what a plain scan would") {
  Installation it(EACH_DATABASE);
  std::mt19937 generator(7);
  const auto below = [&](int bound) { return static_cast<int>(generator() % bound); };
  for (const char* name : {"a", "b", "c", "d"}) it.add_job(name, *name < 'c' ? "one" : "two");
  constexpr int run_count = 3000;
  std::vector<Run> all;
  for (int i = 0; i < run_count; ++i) {
    it.counters.next_run += below(200) == 0 ? 200'000 : below(30);  // Many blocks, some far apart.
    const auto state = below(4) == 0 ? static_cast<RunState>(below(8)) : RunState::succeeded;
    const int second = below(300) == 0 ? below(run_count) : i;  // As a backfill has.
    Run& run = it.add_run(1 + below(4), state, from_millis(1000 * second));
    run.executor = "e" + std::to_string(i / 1000 + below(2));
    if (i > 0 && below(5) == 0) run.fire = all.back().fire;
    if (below(10) == 0) run.flow = 1 + below(3);
    all.push_back(run);
    if (i % 700 == 0) it.commit();
  }
  it.commit();

  for (int round = 0; round < 200; ++round) {
    RunFilter filter;
    const Run& sample = all[below(run_count)];
    if (below(2) == 0) filter.job = sample.job;
    if (below(4) == 0) filter.groups = std::vector<std::string>{sample.group};
    if (below(8) == 0) filter.groups = std::vector<std::string>{"two", "other"};
    if (below(3) == 0) filter.executor = sample.executor;
    if (below(10) == 0) filter.fire = sample.fire;
    if (below(10) == 0) filter.flow = 1 + below(3);
    if (below(3) == 0) filter.from = sample.scheduled_at - below(500) * 1s;
    if (below(3) == 0) filter.to = sample.scheduled_at + below(500) * 1s;
    while (below(2) == 0) filter.states.push_back(static_cast<RunState>(below(8)));
    std::vector<RunId> expected;
    for (auto run = all.rbegin(); run != all.rend(); ++run) {
      if (matches_plainly(filter, *run)) expected.push_back(run->id);
    }
    CAPTURE(round);
    REQUIRE(it.run_ids(filter, 20 + below(400)) == expected);
  }
  CHECK(it.run_ids({.groups = std::vector<std::string>{}}).empty());
  CHECK(refusal_of([&] { it.ask(list_runs, RunFilter{}, Paging{1, "x"}); }).field() == "cursor");
}

TEST_CASE("jobs are searched, sorted and counted") {
  Installation it(EACH_DATABASE);
  it.add_job("d", "one", R"(, "description": "100% Nightly", "labels": {"team": "ab"})");
  it.add_job("b", "one", R"(, "paused": true, "labels": {"team": "a", "tier": "1"})");
  it.add_job("a", "two", R"(, "route": "random")");
  it.add_job("c", "two");
  it.add_job("e", "three");
  it.status(1).next_due = it.status(4).next_due = from_millis(20);
  it.status(3).next_due = from_millis(10);
  it.status(1).recent = 0x23;
  it.status(1).marks.edit().failures = {{from_millis(5), 2}};
  it.status(3).recent = 0x32;
  it.add_run(3, RunState::succeeded);
  it.add_run(1, RunState::failed);
  it.commit();

  CHECK(job_names(it, {}) == "dbace");
  CHECK(job_names(it, {.descending = true}) == "ecabd");
  CHECK(job_names(it, {.order = JobOrder::name}) == "abcde");
  CHECK(job_names(it, {.order = JobOrder::next_fire}) == "adcbe");
  CHECK(job_names(it, {.order = JobOrder::last_run, .descending = true}) == "daecb");
  CHECK(job_names(it, {.groups = {{"one", "three", "x"}}, .order = JobOrder::next_fire}) == "dbe");
  CHECK(job_names(it, {.name = "c"}) == "c");
  CHECK(job_names(it, {.text = "0% nIGHT"}) == "d");
  CHECK(job_names(it, {.text = "_"}).empty());
  CHECK(job_names(it, {.paused = true}) == "b");
  CHECK(job_names(it, {.labels = {{"team", "a"}}}) == "b");
  CHECK(job_names(it, {.labels = {{"team", ""}}}) == "db");
  CHECK(job_names(it, {.route = Route::random}) == "a");
  CHECK(job_names(it, {.failing = true}) == "d");
  CHECK(job_names(it, {.last_outcomes = {RunState::failed, RunState::pending}}) == "dbce");

  const JobCounts counts = it.ask(count_jobs, JobFilter{});
  CHECK(std::vector{counts.total, counts.paused, counts.never_run, counts.failing} ==
        std::vector<std::int64_t>{5, 1, 2, 1});
}

TEST_CASE("each change of a job is a revision, even within one batch") {
  Installation it(EACH_DATABASE);
  const JobId id = it.add_job("a");
  Job job = it.jobs[0];
  job.revision = 2;
  it.batch.jobs.push_back({job, "ann"});
  it.batch.jobs.push_back({job, "nobody", false});
  it.commit();
  const Page<Revision> page = it.ask(list_revisions, id, Paging{1});
  CHECK(page.items.at(0).actor == "ann");
  CHECK(it.ask(list_revisions, id, Paging{1, page.next_cursor}).items.at(0).revision == 1);
  CHECK(!it.ask(find_revision, id, 3));
  CHECK(it.ask(find_job, id)->job.revision == 2);
}

TEST_CASE("a log is read by byte offset, across chunks and up to a gap") {
  Installation it(EACH_DATABASE);
  const std::string first("é\0c", 4);
  it.batch.logs = {{1, 0, first}, {1, 4, "defg"}, {1, 20, "tail"}, {2, 0, "other"}};
  it.commit();
  CHECK(it.ask(read_log, 1, 0, 100).text == first + "defg");
  CHECK(it.ask(read_log, 1, 3, 3).text == "cde");
  CHECK(it.ask(read_log, 1, 8, 2).offset == 20);
  CHECK(it.ask(read_log, 1, 8, 2).text == "ta");
  CHECK(it.ask(read_log, 1, 24, 100).text.empty());
}

TEST_CASE("charts add up minutes and hours") {
  Installation it(EACH_DATABASE);
  const Time start = parse_time("2027-01-01T10:00:00Z");
  const auto tally = [&](const char* group, Duration offset, std::int64_t lost, Duration late) {
    Tally& added = it.batch.tallies.emplace_back(Tally{group, start + offset, {}, 1, late, late});
    added.counts[RunState::lost] = lost;
  };
  tally("one", 0min, 2, 5ms);
  tally("one", 7min, 1, 9ms);
  tally("two", 61min, 4, 1ms);
  it.commit();
  tally("one", 0min, -1, 2ms);
  it.commit();

  const auto fine = it.ask(chart, Groups{}, start + 1min, start + 15min, Duration(5min));
  REQUIRE(fine.size() == 3);
  CHECK(fine[0].counts[RunState::lost] == 1);
  CHECK(fine[0].lateness_sum == 7ms);
  CHECK(fine[2].started == 0);
  const auto hourly = it.ask(chart, Groups{{"one"}}, start, start + 2h, Duration(1h));
  CHECK(hourly.at(0).started == 3);
  CHECK(hourly.at(0).lateness_max == 9ms);
  CHECK(hourly.at(1).started == 0);
  CHECK_THROWS_AS(it.ask(chart, Groups{}, start, start + 1h, Duration(90s)), Error);
}

}  // namespace rota::store::testing
