#include "tests/simulation/users.hpp"

#include "common/error.hpp"
#include "common/json_reader.hpp"
#include "scheduler/core/codec.hpp"

namespace rota::simulation {
namespace {

Schedule parse_schedule(const std::string& json) {
  return Schedule::read(JsonDocument().parse(json));
}

}  // namespace

Schedule Users::any_schedule(bool delay) {
  const int seconds = 1 + world_.below(6);
  if (delay) return parse_schedule(fmt::format(R"({{"delay": "{}s"}})", seconds));
  const std::string soon = format_time(world_.wall() + 7s + world_.up_to(20s));
  const std::string limit = world_.one_of<std::string>(
      {"", "", "", R"(, "jitter": "2s")", fmt::format(R"(, "start": "{}")", soon),
       fmt::format(R"(, "end": "{}")", soon), R"(, "start": "2027-01-01T00:00:00Z")",
       R"(, "exclude": {"windows": [{"from": "08:00:20", "to": "08:00:35"}]})"});
  const int kind = world_.below(10);
  if (kind == 0) return {};
  if (kind == 1) return parse_schedule(fmt::format(R"({{"at": "{}"}})", soon));
  return parse_schedule(kind < 6 ? fmt::format(R"({{"cron": "*/{} * * * * ?"{}}})", seconds, limit)
                                 : fmt::format(R"({{"every": "{}ms"{}}})", 700 * seconds, limit));
}

void Users::choose_overlap(JobSpec& spec) {
  spec.overlap = world_.any<Overlap>();
  spec.overlap_scope = world_.chance(30) ? OverlapScope::executor : OverlapScope::group;
  spec.concurrency = world_.one_of({1, 1, 2, 3});
}

void Users::choose_policies(JobSpec& spec) {
  spec.route = world_.chance(15) ? Route::broadcast : world_.any<Route>();
  spec.misfire = world_.any<Misfire>();
  spec.misfire_grace = world_.one_of<Duration>({500ms, 3s, 10s});
  spec.max_queued = world_.one_of({1, 3, 10});
  spec.timeout = world_.one_of<Duration>({0s, 0s, 0s, 1s, 5s});
  spec.retry = {world_.one_of({0, 0, 1, 2}), world_.chance(50),
                world_.up_to(world_.one_of<Duration>({1s, 5s})) - 1ms};
  choose_admission(spec);
  spec.options.edit().executor_labels = world_.chance(20) ? TextMap{{"pool", "common"}} : TextMap{};
}

JobSpec Users::any_job() {
  JobSpec spec{.name = fmt::format("job-{}", ++names_),
               .group = world_.chance(20) ? "side" : "main",
               .schedule = any_schedule(world_.chance(15)),
               .task = CommandTask{"work"}};
  choose_overlap(spec);
  choose_policies(spec);
  choose_pipeline(spec);
  return spec;
}

Group Users::any_group(std::string name) {
  Group group{.name = std::move(name), .token = "a-group-token", .ring = {.virtual_nodes = 4}};
  group.max_waiting = world_.one_of({10, 60});
  if (world_.chance(30)) group.ring.max_load_factor = 1;
  if (world_.chance(50)) {
    group.alerts = {.channels = std::vector<std::string>{"ops"},
                    .running_longer_than = 3s,
                    .no_success_within = 20s,
                    .backlog_older_than = 5s,
                    .late_after = 4s,
                    .summary_every = 10s};
  }
  return group;
}

void Users::set_up() {
  core().put_group(any_group("main"));
  core().put_group(any_group("side"));
  core().put_pool(any_pool("p"));
  core().put_pool(any_pool("q"));
  put_calendar();
  create({.name = std::string(canary),
          .group = "main",
          .schedule = parse_schedule(R"({"every": "2s"})"),
          .task = HandlerTask{std::string(canary)},
          .overlap = Overlap::allow});
  const auto downstream = [this](const std::vector<JobId>& upstream) {
    JobSpec spec = any_job();
    if (world_.chance(85)) spec.schedule = {};
    for (const JobId id : upstream) {
      const Condition on = world_.chance(60) ? Condition::success : world_.any<Condition>();
      spec.options.edit().after.push_back({.job = id, .on = on});
    }
    choose_pipeline(spec);
    return create(std::move(spec));
  };
  if (world_.chance(70)) {
    const JobId top = create(any_job());
    downstream({downstream({downstream({top}), downstream({top})}), create(any_job())});
  }
  for (int left = 1 + world_.below(3); left > 0; --left) create(any_job());
  JobSpec on_working_days = any_job();
  on_working_days.schedule =
      parse_schedule(R"({"cron": ["*/7 * * * * ?", "*/9 * * * * ?"], "calendar": "days"})");
  if (world_.chance(30)) create(std::move(on_working_days));
}

void Users::saved(const Job& job) {
  if (world_.scenario.trace) {
    JsonWriter json;
    write_job_members(json.begin_object(), *job.spec, JobForm::brief);
    world_.trace("job {} revision {} {}", job.id, job.revision, json.end_object().take());
  }
  leader_.once_committed([this, job] {
    const test::MemoryStore& store = auditor_.store();
    const auto stored = store.jobs.find(job.id);
    require(stored != store.jobs.end() ? stored->second.revision >= job.revision
                                       : core().find_job(job.id) == nullptr,
            Rule::acknowledged_is_stored, "revision {} of job {} is missing", job.revision, job.id);
  });
  auditor_.ledger().revised(world_, job, core().job_status(job.id).next_due);
}

JobId Users::create(JobSpec spec) {
  keep_legal(spec);
  const Job& job = core().create_job({.spec = std::move(spec)}, "user");
  saved(job);
  return job.id;
}

void Users::pause(JobId job, bool paused) {
  if (core().job(job).spec->paused != paused) saved(core().set_paused(job, paused, "user"));
}

void Users::retire(const Job& job) {
  JobSpec spec = *job.spec;
  spec.schedule =
      spec.schedule.kind() == Schedule::Kind::delay || !spec.schedule.calendar_name().empty()
          ? parse_schedule(R"({"delay": "1000h"})")
          : Schedule();
  spec.paused = false;
  if (spec != *job.spec) saved(core().replace_job(job.id, {std::move(spec), true}, {}, "user"));
}

void Users::edit(const Job& job) {
  JobSpec spec = *job.spec;
  if (world_.chance(40) && spec.schedule.calendar_name().empty())
    spec.schedule = any_schedule(spec.schedule.kind() == Schedule::Kind::delay);
  if (world_.chance(40)) choose_policies(spec);
  if (world_.chance(15)) choose_overlap(spec);
  if (world_.chance(10)) spec.group = spec.group == "main" ? "side" : "main";
  if (world_.chance(10)) spec.name = fmt::format("job-{}", ++names_);
  if (world_.chance(10)) spec.options.edit().after.clear();
  const JobId other = world_.item_of(auditor_.store().jobs).first;
  if (world_.chance(15)) {
    spec.options.edit().after.push_back({.job = other, .on = world_.any<Condition>()});
  }
  if (world_.chance(20)) choose_pipeline(spec);
  keep_legal(spec);
  if (spec != *job.spec) saved(core().replace_job(job.id, {std::move(spec)}, job.revision, "user"));
}

void Users::remove(JobId job) {
  core().delete_job(job);
  world_.trace("job {} is deleted", job);
  leader_.once_committed([this, job] {
    require(!auditor_.store().jobs.contains(job), Rule::acknowledged_is_stored,
            "job {} is still there after its deletion", job);
  });
}

void Users::fired(RunId run) {
  leader_.once_committed([this, run] {
    require(auditor_.store().runs.contains(run), Rule::acknowledged_is_stored,
            "run {} was acknowledged, but is not stored", run);
  });
}

void Users::act_on_job() {
  const Job job = core().job(world_.item_of(auditor_.store().jobs).first);
  if (job.spec->name == canary) return;
  const int roll = world_.below(20);
  if (roll < 6) return edit(job);
  if (roll < 12) return trigger(job);
  if (roll < 16) return pause(job.id, !job.spec->paused && world_.chance(60));
  if (roll < 17) return remove(job.id);
  if (roll < 18) return void(create(any_job()));
  if (roll < 19 && world_.chance(60)) return void(core().put_group(any_group(job.spec->group)));
  backfill(job);
}

void Users::act_on_run() {
  const test::MemoryStore& store = auditor_.store();
  if (auditor_.open_runs().empty()) return;
  const bool again = world_.chance(15);
  const Run& run = store.runs.at(again ? world_.item_of(store.runs).first
                                       : world_.item_of(auditor_.open_runs()));
  if (core().job(run.job).spec->name == canary) return;
  if (again) {
    world_.trace("run {} is rerun", run.id);
    const std::optional<Run> fresh =
        core().rerun(store.to_rerun(run.id), "user", world_.chance(50));
    if (run.flow != 0) auditor_.flow_rerun(run.flow);
    if (fresh) fired(fresh->id);
    return;
  }
  if (run.details->held && world_.chance(50)) {
    world_.trace("run {} is released", run.id);
    return auditor_.released(core().release(run.id).id);
  }
  leader_.after_lookup({.fires = {run.fire}}, [this, fire = run.fire] {
    world_.trace("fire {} is cancelled", fire);
    core().cancel(fire, "user");
    leader_.once_committed([this, fire] { auditor_.cancel_acknowledged(fire); });
  });
}

void Users::act_on_flow() {
  const test::MemoryStore& store = auditor_.store();
  if (store.flows.empty()) return;
  const FlowGraph& graph =
      (world_.chance(60) ? *store.flows.rbegin() : world_.item_of(store.flows)).second;
  const RunId id = graph.flow.id;
  if (core().find_job(graph.flow.job) != nullptr &&
      core().job(graph.flow.job).spec->name == canary) {
    return;
  }
  if (world_.chance(60)) {
    world_.trace("flow {} is rerun", id);
    core().rerun_flow(graph, "user", &store.runs.at(id));
    return auditor_.flow_rerun(id);
  }
  world_.trace("flow {} is cancelled", id);
  core().cancel_flow(id, "user");
  const FlowGraph* left = core().find_flow(id);
  require(left == nullptr || left->flow.cancelled_by, Rule::flows,
          "flow {} survives its cancellation", id);
}

void Users::act_on_executor() {
  const std::vector<ExecutorStatus> known = core().executors({});
  if (known.empty()) return;
  const Executor& executor = world_.item_of(known).executor;
  const ExecutorKey key{executor.group, executor.id};
  if (key.id == canary) return;
  if (executor.state != ExecutorState::offline) {
    world_.trace("{} is drained or undrained", key.id);
    return core().set_drained(key, !executor.drained && world_.chance(50));
  }
  world_.trace("{} is forgotten", key.id);
  for (const Assigned& each : core().assigned_to(key)) auditor_.released(each.run);
  core().delete_executor(key);
}

void Users::act() {
  try {
    if (auditor_.store().jobs.empty()) return;
    const int roll = world_.below(16);
    if (roll >= 14) return act_on_pipeline();
    if (roll >= 10) return act_on_backlog();
    if (roll < 5) return act_on_job();
    if (roll < 8) return act_on_run();
    roll < 9 ? act_on_flow() : act_on_executor();
  } catch (const Error& refusal) {
    world_.trace("refused: {}", refusal.what());
  }
}

}  // namespace rota::simulation
