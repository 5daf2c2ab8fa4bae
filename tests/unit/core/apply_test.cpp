#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

TEST_CASE_METHOD(Harness, "an apply is all or nothing") {
  const JobId kept = add("", "kept");
  add("", "pruned");
  ApplyRequest request{.jobs = {draft("kept", ""), draft("new", R"("after": ["pruned"])")},
                       .prune = {"g"}};
  CHECK_THROWS_WITH(apply(request), mentions("jobs[1].after[0]"));
  CHECK(core().uncommitted() == 0);
  request.jobs.back() = draft("new", "");
  apply(request);
  CHECK(store.jobs.size() == 2);
  CHECK(store.jobs.at(kept).revision == 1);
  CHECK(core().find_job("g", "pruned") == nullptr);
}

/// Batches so small that thirty jobs make a large apply.
struct LargeApply : Harness {
  LargeApply() : Harness({"a"}, {.rows_in_batch = 6}) {}

  /// Each job waits for the one before it, or else for the one after it.
  static ApplyRequest chain(const std::string& prefix, bool forward, const std::string& root = "") {
    ApplyRequest request{.prune = {"g"}, .actor = "ann"};
    for (int i = 0; i < 30; ++i) {
      const bool is_root = i == (forward ? 0 : 29);
      const std::string upstream = prefix + std::to_string(forward ? i - 1 : i + 1);
      request.jobs.push_back(draft(prefix + std::to_string(i),
                                   is_root ? root : R"("after": [")" + upstream + R"("])"));
    }
    return request;
  }

  /// The stored jobs and their upstream jobs, all of which must be stored too.
  std::map<std::string, std::string> graph() const {
    std::map<std::string, std::string> edges;
    for (const auto& [id, job] : store.jobs) {
      const std::vector<Upstream>& after = job.spec->options->after;
      edges[job.spec->name] = after.empty() ? "" : store.jobs.at(after.front().job).spec->name;
    }
    return edges;
  }

  void accept(ApplyRequest request) {
    Lookup lookup{.proposal = std::make_shared<Proposal>(Proposal{std::move(request)})};
    while (!core().look_up(lookup)) commit();
    core().apply(*lookup.proposal);
    commit();
  }
};

TEST_CASE("a crash at any commit leaves all of a large apply or none of it") {
  // The second turns every edge round, and the third replaces every job.
  const ApplyRequest request =
      GENERATE(LargeApply::chain("a", false), LargeApply::chain("b", true));
  LargeApply whole;
  whole.apply(request);
  for (int commits = 0;; ++commits) {
    LargeApply it;
    it.apply(LargeApply::chain("a", true));
    const auto before = it.graph();
    Lookup lookup{.proposal = std::make_shared<Proposal>(Proposal{request})};
    bool accepted = false;
    bool done = false;
    for (int i = 0; i < commits && !done; ++i) {
      if (it.core().look_up(lookup)) {
        done = std::exchange(accepted, true);
        if (!done) it.core().apply(*lookup.proposal);
      }
      const std::size_t jobs = it.store.jobs.size();
      it.commit();
      REQUIRE(std::abs(std::ssize(it.graph()) - static_cast<std::ptrdiff_t>(jobs)) <= 4);
    }
    it.restart();
    REQUIRE(it.graph() == (accepted ? whole.graph() : before));
    REQUIRE(it.store.staged.changes.empty());
    for (const auto& [id, job] : it.store.jobs) REQUIRE(job.revision <= 2);
    if (!done) continue;
    CHECK(commits > 20);
    break;
  }
}

TEST_CASE_METHOD(LargeApply, "a cycle at the far end of a large apply changes nothing") {
  CHECK_THROWS_WITH(apply(chain("a", true, R"("after": ["a29"])")), mentions("would make a cycle"));
  sync();
  CHECK(store.jobs.empty());
  add();
}

TEST_CASE_METHOD(LargeApply, "other edits wait for a large apply, unless it is dropped") {
  Lookup large{.proposal = std::make_shared<Proposal>(Proposal{chain("a", true)})};
  Lookup small{.edits = true};
  REQUIRE(!core().look_up(large));
  CHECK(!core().look_up(small));
  CHECK_THROWS_WITH(add(), mentions("a large apply is under way"));
  large = {};
  CHECK(core().look_up(small));

  accept(chain("a", true));
  CHECK(!core().look_up(small));
  sync();
  CHECK(core().look_up(small));
}

TEST_CASE_METHOD(LargeApply, "no flow starts with half of a large apply's graph") {
  instant_outcome = Outcome::succeeded;
  accept(chain("a", true));
  const JobId root = core().find_job("g", "a0")->id;
  REQUIRE(core().find_job("g", "a29") == nullptr);
  const RunId flow = trigger(root);
  pass(1s);
  CHECK(store.flows.at(flow).flow.step_count == 30);
}

TEST_CASE_METHOD(LargeApply, "a new name reaches many dependants, through a crash too") {
  const JobId root = add("", "old");
  for (int i = 0; i < 20; ++i) add(R"("after": ["old"])");
  const auto count_old = [&] {
    return std::ranges::count_if(store.jobs, [&](const auto& entry) {
      return entry.first != root && entry.second.spec->options->after.front().name == "old";
    });
  };
  core().replace_job(root, draft("new", ""), {}, "ann");
  commit();
  CHECK(count_old() == 19);
  restart();
  CHECK(count_old() == 0);
}

TEST_CASE("many due times of one group do not go before one of another") {
  Harness it({"a"}, {.rows_in_batch = 4});
  it.add_group("other");
  it.instant_outcome = Outcome::succeeded;
  for (int i = 0; i < 50; ++i) it.add(R"("schedule": {"cron": "* * * * *"})");
  const JobId quiet = it.add_to("other", R"("schedule": {"cron": "* * * * *"})");
  it.core().set_time({it.wall() + 1min, it.core().now().steady + 1s});
  it.core().advance();
  it.commit();
  CHECK(it.store.runs.size() == 5 + 1);
  CHECK(it.runs(quiet).size() == 1);
  for (int i = 0; i < 9; ++i) {
    it.core().advance();
    it.commit();
  }
  CHECK(it.store.runs.size() == 50 + 1);
}

}  // namespace
}  // namespace rota::test
