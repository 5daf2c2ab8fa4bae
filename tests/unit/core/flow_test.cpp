#include "tests/support/catch.hpp"
#include "tests/unit/core/harness.hpp"

namespace rota::test {
namespace {

/// `top`, then `left` and `right`, then `bottom`.
struct Diamond : Harness {
  JobId top = add(R"("overlap": "allow")", "top");
  JobId left = add(R"("after": ["top"], "overlap": "allow")", "left");
  JobId right = add(R"("after": ["top"], "overlap": "allow")", "right");
  JobId bottom = add(R"("after": ["left", "right"], "overlap": "allow")", "bottom");

  RunState state_of(RunId flow) const { return store.flows.at(flow).flow.state; }
};

TEST_CASE_METHOD(Diamond, "after three shards, each job of a diamond runs once, in order") {
  join("b");
  join("c");
  edit(top, R"("route": "broadcast")");
  const RunId flow = trigger(top);
  for (const Run& shard : runs(top)) {
    CHECK(story(left).empty());
    finish(shard.id);
  }
  finish(last(left), Outcome::succeeded, "from left");
  restart();
  CHECK(story(bottom).empty());
  finish(last(right));
  CHECK(starts.back().inputs == TextMap{{"left", "from left"}});
  finish(last(bottom));
  CHECK(starts.size() == 6);
  CHECK(state_of(flow) == RunState::succeeded);
}

TEST_CASE_METHOD(Diamond, "a failure skips what needs success, and starts what waits for it") {
  const JobId handler = add(R"("after": [{"job": "left", "on": "failure"}])");
  const JobId unneeded = add(R"("after": [{"job": "right", "on": "failure"}])");
  const JobId cleanup = add(R"("after": [{"job": "bottom", "on": "always"}])");
  const RunId flow = trigger(top);
  finish(flow);
  instant_outcome = Outcome::succeeded;
  finish(last(left), Outcome::failed);
  finish(last(right));
  CHECK(story(handler) == "succeeded");
  CHECK(story(unneeded) == "skipped:upstream");
  CHECK(story(bottom) == "skipped:upstream");
  CHECK(story(cleanup) == "succeeded");
  CHECK(state_of(flow) == RunState::failed);
}

TEST_CASE_METHOD(Diamond, "a triggered root is not rerun without the run that had its params") {
  const RunId flow = trigger(top);
  instant_outcome = Outcome::succeeded;
  finish(flow, Outcome::failed);
  CHECK_THROWS_WITH(core().rerun_flow(store.flows.at(flow), "ann"), mentions("left the history"));
  core().rerun_flow(store.flows.at(flow), "ann", &store.runs.at(flow));
  sync();
  CHECK(story(top) == "failed, succeeded");
}

TEST_CASE_METHOD(Diamond, "a rerun of a flow goes on from the failed job") {
  const RunId flow = trigger(top);
  finish(flow);
  finish(last(left), Outcome::failed);
  finish(last(right));
  instant_outcome = Outcome::succeeded;
  core().rerun_flow(store.flows.at(flow), "ann");
  sync();
  CHECK(story(left) == "failed, succeeded");
  CHECK(story(right) == "succeeded");
  CHECK(story(bottom) == "skipped:upstream, succeeded");
  CHECK(state_of(flow) == RunState::succeeded);
  CHECK_THROWS_WITH(core().rerun_flow(store.flows.at(flow), "ann"), mentions("nothing to rerun"));
}

TEST_CASE_METHOD(Diamond, "cancelling a flow stops its runs and starts no more") {
  const RunId flow = trigger(top);
  finish(flow);
  core().cancel_flow(flow, "ann");
  sync();
  CHECK(stops == std::set{last(left), last(right)});
  CHECK(story(bottom).empty());
  CHECK(state_of(flow) == RunState::cancelled);
}

TEST_CASE_METHOD(Diamond, "flows that overlap in time do not mix") {
  finish(trigger(top));
  finish(trigger(top));
  finish(runs(left)[0].id);
  finish(runs(right)[1].id);
  CHECK(story(bottom).empty());
  finish(runs(left)[1].id);
  CHECK(story(bottom) == "running");
  CHECK(run(last(bottom)).flow == last(top));
}

TEST_CASE_METHOD(Diamond, "a flow keeps the graph that it started with") {
  const RunId flow = trigger(top);
  edit(bottom, "");
  const JobId newcomer = add(R"("after": ["top"])");
  restart();
  instant_outcome = Outcome::succeeded;
  finish(flow);
  CHECK(story(bottom) == "succeeded");
  CHECK(story(newcomer).empty());
}

TEST_CASE_METHOD(Diamond, "a job waits only for the upstream jobs that belong to its flow") {
  instant_outcome = Outcome::succeeded;
  trigger(left);
  trigger(right);
  CHECK(story(bottom) == "2 succeeded");
}

TEST_CASE_METHOD(Diamond, "a short silence loses nothing, and a late result reopens no flow") {
  const RunId flow = trigger(top);
  const Duration silent_for = GENERATE(20s, 40s);
  silence("a");
  pass(silent_for);
  silence("a", false);
  finish(flow);
  CHECK(story(top) == "succeeded");
  CHECK(story(left) == (silent_for < 30s ? "running" : "skipped:upstream"));
}

TEST_CASE_METHOD(Diamond, "a scheduled flow that passes over a paused job has not succeeded") {
  instant_outcome = Outcome::succeeded;
  pause(left);
  edit(top, R"("schedule": {"every": "1m"})");
  pass(1min);
  const RunId flow = last(top);
  CHECK(story(left) == "skipped:paused");
  CHECK(story(bottom) == "skipped:upstream");
  CHECK(state_of(flow) == RunState::cancelled);
}

TEST_CASE_METHOD(Diamond, "cycles, unknown jobs and deleting an upstream job are refused") {
  CHECK_THROWS_WITH(edit(top, R"("after": ["bottom"])"), mentions("top → left → bottom → top"));
  CHECK_THROWS_WITH(add(R"("after": ["nobody"])"), mentions("no job \"nobody\""));
  CHECK_THROWS_WITH(core().delete_job(top), mentions("left, right"));
  CHECK(core().uncommitted() == 0);
}

TEST_CASE_METHOD(Harness, "a fan of 10,000 jobs and a chain of 1,000 run to their end") {
  const bool is_fan = GENERATE(true, false);
  const int size = is_fan ? 10'000 : 1000;
  ApplyRequest request;
  JobDraft join = draft("join", "");
  request.jobs.push_back(draft("0", ""));
  for (int i = 1; i <= size; ++i) {
    JobDraft& step = request.jobs.emplace_back(request.jobs.front());
    step.spec.name = std::to_string(i);
    step.spec.options.edit().after = {{.name = std::to_string(is_fan ? 0 : i - 1)}};
    join.spec.options.edit().after.push_back({.name = step.spec.name});
  }
  request.jobs.push_back(join);
  const JobId root = apply(std::move(request)).front().after->id;
  instant_outcome = Outcome::succeeded;
  const RunId flow = trigger(root);
  CHECK(std::ssize(starts) == size + 2);
  CHECK(starts.back().job_name == "join");
  CHECK(store.flows.at(flow).flow.state == RunState::succeeded);
}

TEST_CASE_METHOD(Diamond, "flows share one graph until a job in it changes") {
  instant_outcome = Outcome::succeeded;
  const auto shape_of = [&](RunId flow) { return store.flows.at(flow).flow.shape; };
  const RunId first = trigger(top);
  edit(left, R"("after": ["top"], "timeout": "1h")");
  add(R"("after": [])");
  CHECK(shape_of(trigger(top)) == shape_of(first));
  core().replace_job(bottom, draft("end", R"("after": ["left", "right"])"), {}, "ann");
  CHECK(store.flows.at(trigger(top)).shape->at(3).name == "end");
  CHECK(store.shapes.size() == 2);
}

TEST_CASE_METHOD(Diamond, "a run refers to its inputs, and its retry and its rerun get them too") {
  edit(bottom, R"("after": ["left", "right"], "retry": {"max": 1, "backoff": "1s"})");
  finish(trigger(top));
  finish(last(left), Outcome::succeeded, "L");
  finish(last(right), Outcome::succeeded, "R");
  CHECK(run(last(bottom)).details->inputs.values == nullptr);
  finish(last(bottom), Outcome::failed);
  restart();
  pass(2s);
  finish(last(bottom), Outcome::failed);
  rerun(last(bottom));
  REQUIRE(starts.size() == 6);
  for (std::size_t i = 3; i < 6; ++i)
    CHECK(starts[i].inputs == TextMap{{"left", "L"}, {"right", "R"}});
}

/// A root with twenty dependants, beside another group, in batches of five steps.
struct SharedFan : Harness {
  SharedFan() : Harness({"a"}, {.rows_in_batch = 12}) {
    add_group("other");
    add_to("other", "");
    for (int i = 0; i < 20; ++i) add(R"("after": ["root"], "overlap": "allow")");
  }

  JobId root = add(R"("overlap": "allow")", "root");
};

TEST_CASE_METHOD(SharedFan, "a wide step fires a batch at a time, and a crash drops none of it") {
  const RunId flow = trigger(root);
  finish(flow);
  CHECK(starts.size() == 1 + 5);
  restart();
  REQUIRE(starts.size() == 1 + 20);
  for (const Start& start : std::vector(starts.begin() + 1, starts.end())) finish(start.run);
  CHECK(store.flows.at(flow).flow.state == RunState::succeeded);
}

TEST_CASE_METHOD(SharedFan, "a wide flow is cancelled a batch at a time, through a crash too") {
  const RunId flow = trigger(root);
  finish(flow);
  core().cancel_flow(flow, "ann");
  sync();
  CHECK(store.flows.at(flow).flow.state == RunState::running);
  restart();
  CHECK(store.flows.at(flow).flow.state == RunState::cancelled);
  CHECK(starts.size() == 1 + 5);
  CHECK(stops.size() == 5);
}

TEST_CASE("flows wait while their group's have too many steps") {
  Harness it({"a"}, {.max_open_runs = 30});
  std::vector<JobId> chain{it.add("", "0")};
  for (int i = 1; i < 20; ++i)
    chain.push_back(it.add(R"("after": [")" + std::to_string(i - 1) + R"("])", std::to_string(i)));
  const RunId first = it.trigger(chain[0]);
  it.trigger(chain[1]);
  it.trigger(chain[2]);
  CHECK(it.story(chain[2]) == "pending:flows");
  it.core().cancel_flow(first, "ann");
  it.sync();
  it.pass(1s);
  CHECK(it.story(chain[2]) == "running");
}

}  // namespace
}  // namespace rota::test
