#include "tests/unit/core/harness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/core/codec.hpp"

namespace rota::test {

Harness::Harness(const std::vector<std::string>& executors, Settings settings)
    : settings_(std::move(settings)) {
  restart();
  core().put_group(
      {.name = "g", .token = "a-group-token", .alerts = {std::vector<std::string>{"ops"}}});
  for (const std::string& id : executors) join(id);
  sync();
}

void Harness::commit() {
  core().check_phases();
  core().committed(store.commit(core().take_batch()));
}

void Harness::look_up(Lookup lookup) {
  while (!core().look_up(lookup)) commit();
}

void Harness::sync() {
  do {
    commit();
    for (const Protocol protocol : {Protocol::rota, Protocol::xxl_job}) {
      for (const ExecutorKey& key : core().take_ready(protocol)) deliver(members_.at(key.id));
    }
  } while (core().uncommitted() > 0);
}

void Harness::deliver(Member& member) {
  if (member.silent) return;
  Heartbeat& heartbeat = member.heartbeat;
  const Orders orders = core().take_orders({heartbeat.group, heartbeat.id}, 1'000'000);
  if (orders.epoch < heartbeat.epoch) return;
  heartbeat.installation = orders.installation;
  heartbeat.epoch = orders.epoch;
  for (const Stop& stop : orders.stops) stops.insert(stop.run);
  for (const Start& start : orders.starts) {
    if (member.protocol == Protocol::rota && start.sequence <= heartbeat.sequence) continue;
    heartbeat.sequence = start.sequence;
    starts.push_back(start);
    member.holding[start.run] = start.job;
    sent_to_[start.run] = heartbeat.id;
    if (instant_outcome) report(start.run, *instant_outcome, {});
  }
}

void Harness::beat(Member& member) {
  if (member.silent) return;
  ++member.heartbeat.beat;
  member.heartbeat.holding.clear();
  member.heartbeat.lasting.clear();
  for (const auto& [run, job] : member.holding) {
    member.heartbeat.holding.push_back(run);
    member.heartbeat.lasting.push_back({run, job});
  }
  core().heartbeat(member.heartbeat, member.protocol, "127.0.0.1");
  deliver(member);
}

void Harness::wake() {
  core().set_time(now_);
  for (auto& [id, member] : members_) beat(member);
  do {
    if (core().next_wake() <= now_.steady) core().advance(1);
    sync();
  } while (core().next_wake() <= now_.steady);
}

void Harness::pass(Duration span) {
  for (const Tick end = now_.steady + span; now_.steady < end; wake()) {
    const Tick next_beat = members_.empty() ? end : now_.steady + 4s;
    const Duration step = std::min({end, next_beat, core().next_wake()}) - now_.steady;
    now_ = {now_.wall + step, now_.steady + step};
  }
}

void Harness::step_clock(Duration by) {
  now_.wall += by;
  wake();
}

void Harness::suspend(Duration span) {
  now_ = {now_.wall + span, now_.steady + span};
  core().excuse_silence(span);
  wake();
}

void Harness::restart(Duration outage, bool restored) {
  now_ = {now_.wall + outage, now_.steady + outage};
  Snapshot snapshot = store.load();
  if (restored) snapshot.backed_up_at = snapshot.counters.clock;
  ++settings_.seed;
  core_.emplace(settings_, std::move(snapshot), now_);
  wake();
}

JobDraft Harness::draft(std::string_view name, std::string_view members) {
  return read_job(JsonDocument().parse(
      fmt::format(R"({{"name": "{}", "group": "g", "task": {{"command": "work"}}{}{}}})", name,
                  members.empty() ? "" : ",", members)));
}

JobId Harness::add(std::string_view members, std::string_view name) {
  const std::string fresh = fmt::format("job-{}", ++names_);
  const JobId id = core().create_job(draft(name.empty() ? fresh : name, members), "ann").id;
  sync();
  return id;
}

void Harness::edit(JobId job, std::string_view members) {
  core().replace_job(job, draft(core().job(job).spec->name, members), {}, "ann");
  sync();
}

std::vector<Applied> Harness::apply(ApplyRequest request) {
  const auto proposal = std::make_shared<Proposal>(Proposal{std::move(request)});
  look_up({.proposal = proposal});
  core().apply(*proposal);
  sync();
  return proposal->applied;
}

void Harness::pause(JobId job, bool paused) {
  core().set_paused(job, paused, "ann");
  sync();
}

RunId Harness::trigger(JobId job, TriggerRequest request) {
  return trigger({.items = {{job, std::move(request)}}}).fires.front().id;
}

Triggered Harness::trigger(TriggerCall call) {
  look_up(call.lookup());
  Triggered triggered = core().trigger(std::move(call));
  sync();
  return triggered;
}

void Harness::cancel(RunId run) {
  const RunId fire = store.runs.at(run).fire;
  look_up({.fires = {fire}});
  core().cancel(fire, "ann");
  sync();
}

RunId Harness::rerun(RunId run) {
  const RunId id = core().rerun(store.to_rerun(run), "ann").value().id;
  sync();
  return id;
}

void Harness::rerun_flow(RunId flow) {
  core().rerun_flow(store.flows.at(flow), "ann", &store.runs.at(flow));
  sync();
}

Backfill Harness::backfill(JobId job, Time from, Time to, std::int32_t concurrency) {
  const BackfillId id =
      core().backfill({.ref = {.concurrency = concurrency},
                       .job = job,
                       .actor = "ann",
                       .unmade = past_due_times(core().due_time_rule(job), from, to, wall())});
  sync();
  return store.backfills.at(id);
}

bool Harness::cancel(JobId job, const std::string& key) {
  look_up({.keys = {{job, key}}});
  const RunId cancelled = core().cancel_waiting({{job, key}}, "ann").front();
  sync();
  return cancelled != 0;
}

void Harness::join(const std::string& id, int slots, Protocol protocol,
                   std::vector<Ability> abilities) {
  Member& member = members_[id];
  member.protocol = protocol;
  member.heartbeat = {
      .group = "g",
      .id = id,
      .incarnation = "1",
      .profile = {.slots = slots, .tasks = {TaskKind::command}, .abilities = std::move(abilities)}};
  wake();
}

void Harness::add_group(const std::string& name) {
  core().put_group({.name = name, .token = "a-group-token"});
  members_[name].heartbeat = {
      .group = name, .id = name, .incarnation = "1", .profile = {.tasks = {TaskKind::command}}};
  wake();
}

JobId Harness::add_to(const std::string& group, std::string_view members) {
  JobDraft job = draft(fmt::format("job-{}", ++names_), members);
  job.spec.group = group;
  const JobId id = core().create_job(std::move(job), "ann").id;
  sync();
  return id;
}

void Harness::silence(const std::string& id, bool silent) {
  members_.at(id).silent = silent;
  wake();
}

void Harness::reboot(const std::string& id) {
  Member& member = members_.at(id);
  member.holding.clear();
  member.heartbeat.replaces = member.heartbeat.incarnation;
  member.heartbeat.incarnation += "1";
  member.heartbeat.epoch = member.heartbeat.sequence = 0;
  silence(id, false);
}

void Harness::report(RunId run, Outcome outcome, std::string output) {
  const std::string& id = sent_to_.at(run);
  members_.at(id).holding.erase(run);
  core().report({.group = members_.at(id).heartbeat.group,
                 .id = id,
                 .results = {{.run = run, .outcome = outcome, .output = std::move(output)}}});
}

void Harness::finish(RunId run, Outcome outcome, std::string output) {
  report(run, outcome, std::move(output));
  sync();
}

std::vector<Run> Harness::runs(JobId job) const {
  std::vector<Run> found;
  for (const auto& [id, each] : store.runs) {
    if (each.job == job) found.push_back(run(id));
  }
  return found;
}

std::string Harness::story(JobId job) const {
  std::vector<std::pair<std::string, int>> parts;
  for (const Run& each : runs(job)) {
    std::string word(name_of(each.state));
    if (each.reason != Reason::none) word += fmt::format(":{}", name_of(each.reason));
    if (each.details->count > 1) word += fmt::format("*{}", each.details->count);
    if (parts.empty() || parts.back().first != word) parts.emplace_back(word, 0);
    ++parts.back().second;
  }
  std::string text;
  for (const auto& [word, count] : parts) {
    text += (text.empty() ? "" : ", ") + (count > 1 ? fmt::format("{} {}", count, word) : word);
  }
  return text;
}

std::string Harness::route_taken(JobId job) const {
  std::string text;
  for (const Run& each : runs(job)) text += each.executor;
  return text;
}

std::string Harness::alerts() const {
  std::string text;
  for (const Alert& alert : store.alerts) {
    text += fmt::format("{}{}", text.empty() ? "" : " ", name_of(alert.event));
    if (alert.repeats > 0) text += fmt::format("+{}", alert.repeats);
  }
  return text;
}

}  // namespace rota::test
