#include "scheduler/xxl_job/peer.hpp"

#include <algorithm>
#include <unordered_set>

namespace rota::xxl_job {
namespace {

/// As in XXL-JOB. Probes alone would not do: the address may have passed to another service.
constexpr Duration registration_lifetime = 90s;
constexpr std::size_t max_questions_per_probe = 256;

const ExecutorProfile& xxl_job_profile() {
  static const ExecutorProfile profile = [] {
    // Each job has a thread of its own there, so the executor sets no bound.
    ExecutorProfile made{
        .slots = 100'000, .tasks = {TaskKind::script}, .handlers = {"*"}, .abilities = {}};
    for (const Glue& glue : glue_types) made.interpreters.emplace_back(glue.interpreter);
    return made;
  }();
  return profile;
}

/// Java executors resend undelivered results every 30 s, which is the default of `lost_after`.
Duration resend_time(const Settings& settings) {
  return settings.lost_after + settings.offline_after;
}

Errand errand_about(Errand::Kind kind, RunId run, JobId job) {
  return {kind, {.run = run, .job = job}};
}

/// A kill hits whatever run of the job is there, so a stop for an earlier run must not go out.
std::vector<Errand> kills_for(const Orders& orders, const std::vector<Assigned>& assigned) {
  std::unordered_set<RunId> leaving_now;
  for (const Start& start : orders.starts) leaving_now.insert(start.run);
  std::unordered_map<JobId, RunId> present;
  for (const Assigned& each : assigned) {
    if (each.sent && !leaving_now.contains(each.run)) present[each.job] = each.run;
  }
  std::vector<Errand> kills;
  for (const Stop& stop : orders.stops) {
    const auto there = present.find(stop.job);
    if (there != present.end() && there->second != stop.run) continue;
    kills.push_back(errand_about(Errand::Kind::kill, stop.run, stop.job));
  }
  return kills;
}

}  // namespace

Duration probe_interval(const Settings& settings) { return settings.offline_after / 3; }

bool lists(const Group& group, const std::string& address) {
  return std::ranges::find(group.addresses, address) != group.addresses.end();
}

Peer::Peer(ExecutorKey key, std::shared_ptr<Link> link, const Settings& settings,
           Refusals& refusals, const Scheduler& core)
    : key_(std::move(key)),
      link_(std::move(link)),
      settings_(settings),
      refusals_(refusals),
      registered_at_(core.now().steady),
      answered_at_(registered_at_) {
  if (const Executor* known = core.find_executor(key_)) ip_ = known->address;
  const Group& group = *core.find_group(key_.group);
  listed_ = lists(group, key_.id);
  use_token(group.token);
}

Phrase Peer::expiry(const Group& group, Tick now) const {
  if (lists(group, key_.id)) return {};
  if (listed_ || !group.addresses.empty()) {
    return {"not_listed", "it is not on the group's list of addresses"};
  }
  return now - registered_at_ > registration_lifetime
             ? Phrase("registration_expired", "it has not registered for 90 s")
             : Phrase();
}

void Peer::use_token(std::string token, std::optional<bool> newest_dialect) {
  token_ = std::move(token);
  link_->configure({key_.group, token_}, newest_dialect);
}

void Peer::on_registration(Scheduler& core, std::string token, bool newest_dialect,
                           std::string ip) {
  registered_at_ = core.now().steady;
  listed_ = false;
  ip_ = std::move(ip);
  use_token(std::move(token), newest_dialect);
  // One that can call but cannot be called would otherwise get work after each registration.
  if (!unreachable_) heartbeat(core);
  link_->probe();
}

void Peer::await_resent_results(const Scheduler& core) {
  const Tick until = core.now().steady + resend_time(settings_);
  for (const Assigned& assigned : core.assigned_to(key_)) {
    watches_[assigned.run].not_lost_before = until;
  }
}

void Peer::heartbeat(Scheduler& core) {
  core.heartbeat({.group = key_.group, .id = key_.id, .profile = xxl_job_profile()},
                 Protocol::xxl_job, ip_);
}

void Peer::take_out(Scheduler& core, const Phrase& cause) {
  if (core.find_executor(key_) != nullptr) core.disconnect(key_, cause);
  link_->give_back(cause.text);
}

void Peer::probe(const Scheduler& core) {
  const Group& group = *core.find_group(key_.group);
  if (!group.accepts(token_, core.now().wall)) use_token(group.token);
  const Executor* executor = core.find_executor(key_);
  if (executor != nullptr && executor->state == ExecutorState::offline) {
    link_->give_back("it went silent");
  }
  link_->probe();
}

bool Peer::dispatch(Scheduler& core) {
  const std::size_t room = link_->room();
  Orders orders = core.take_orders(key_, room);
  std::vector<Errand> errands;
  if (!orders.stops.empty()) errands = kills_for(orders, core.assigned_to(key_));
  errands.reserve(errands.size() + orders.starts.size());
  for (Start& start : orders.starts) {
    const Job* job = kind_of(start.task) == TaskKind::script ? core.find_job(start.job) : nullptr;
    const auto version = job != nullptr ? glue_version(start.task, job->spec->options->labels) : 0;
    errands.push_back({Errand::Kind::start, std::move(start), version});
  }
  if (!errands.empty()) link_->send(std::move(errands));
  return room == 0 || !orders.starts.empty();
}

void Peer::on_news(Scheduler& core, const News& news) {
  switch (news.kind) {
    case News::Kind::alive:
      answered_at_ = core.now().steady;
      unreachable_ = false;
      refusals_.clear(key_.group, key_.id);
      heartbeat(core);
      return check_runs(core);
    case News::Kind::silent:
    case News::Kind::down:
      return on_failed_probe(core, news);
    case News::Kind::idle:
    case News::Kind::busy:
      return on_idle_answer(core, news.run, news.kind == News::Kind::idle);
    case News::Kind::never_began:
    case News::Kind::has_room:
      return;
  }
}

void Peer::on_failed_probe(Scheduler& core, const News& news) {
  const bool grace_over = core.now().steady - answered_at_ >= settings_.offline_after;
  if (news.kind == News::Kind::silent && !grace_over) return;
  unreachable_ = true;
  take_out(core, {"call_failed", "{cause}", news.message});
  refusals_.add(key_.group, key_.id, "", "the scheduler cannot call it: " + news.message);
  // During a rotation, the executor has one of two tokens.
  const Group& group = *core.find_group(key_.group);
  const std::string& other = token_ == group.token ? group.previous_token : group.token;
  if (group.accepts(other, core.now().wall)) use_token(other);
}

/// A restart leaves no trace in the protocol, so runs that last are asked after.
void Peer::check_runs(Scheduler& core) {
  const Tick now = core.now().steady;
  std::unordered_map<RunId, Watch> watches;
  std::vector<std::pair<Tick, Assigned>> due;
  for (const Assigned& assigned : core.assigned_to(key_)) {
    if (!assigned.sent) continue;
    const auto known = watches_.find(assigned.run);
    const Watch watch =
        known != watches_.end() ? known->second : Watch{now + probe_interval(settings_) / 2};
    watches.emplace(assigned.run, watch);
    if (watch.ask_at <= now) due.emplace_back(watch.ask_at, assigned);
  }
  watches_ = std::move(watches);

  std::ranges::sort(due, {}, &std::pair<Tick, Assigned>::first);
  due.resize(std::min(due.size(), max_questions_per_probe));
  std::vector<Errand> questions;
  for (const auto& [when, assigned] : due) {
    watches_[assigned.run].ask_at = Tick::max();
    questions.push_back(errand_about(Errand::Kind::ask_if_idle, assigned.run, assigned.job));
  }
  if (!questions.empty()) link_->send(std::move(questions));
}

void Peer::on_idle_answer(Scheduler& core, RunId id, bool idle) {
  const auto found = watches_.find(id);
  const Run* run = core.find_run(id);
  if (found == watches_.end() || run == nullptr) return;
  const Tick now = core.now().steady;
  const bool stopped = run->state == RunState::cancelled || run->state == RunState::timed_out;
  Watch& watch = found->second;
  watch.ask_at = idle ? now : now + settings_.offline_after;
  if (!idle) {
    watch.idle_since.reset();
    // The kill may never have arrived.
    if (stopped && run->details->held)
      link_->send({errand_about(Errand::Kind::kill, id, run->job)});
    return;
  }
  if (stopped) return report(core, {id, run->sequence, Outcome::cancelled});
  if (!watch.idle_since) watch.idle_since = now;
  // An idle job's callback may still be on its way. Where a loss would run the job again, that
  // includes one that failed and will be resent.
  const Job* job = core.find_job(run->job);
  const bool retried =
      job != nullptr && job->spec->retry.on_lost && run->attempt <= job->spec->retry.max;
  const Duration patience = retried ? resend_time(settings_) : settings_.offline_after;
  if (now - *watch.idle_since < patience || now < watch.not_lost_before) return;
  report(core, {.run = id,
                .sequence = run->sequence,
                .outcome = Outcome::lost,
                .message = "the executor no longer has this run and sent no result; it may have "
                           "restarted"});
}

void Peer::report(Scheduler& core, Result result) const {
  core.report({.group = key_.group, .id = key_.id, .results = {std::move(result)}});
}

}  // namespace rota::xxl_job
