// The Users' triggers, cancels by key and pools.

#include "tests/simulation/users.hpp"

namespace rota::simulation {

Pool Users::any_pool(std::string name) {
  // The description lets the auditor see an edit that a later one in its batch undoes.
  Pool pool{.name = std::move(name), .description = std::to_string(++names_)};
  if (world_.chance(40))
    pool.rate = {1 + world_.below(4), 100ms + world_.up_to(world_.one_of<Duration>({1s, 4s}))};
  if (!pool.rate || world_.chance(50)) pool.slots = 1 + world_.below(3);
  return pool;
}

void Users::choose_admission(JobSpec& spec) {
  spec.priority = world_.one_of<std::int16_t>({0, 0, 0, -5, 5});
  JobOptions& options = spec.options.edit();
  options.expires_after = world_.chance(10) ? std::optional(world_.up_to(8s)) : std::nullopt;
  options.pools.clear();
  for (const char* name : {"p", "q"}) {
    if (world_.chance(25)) options.pools.emplace_back(name);
  }
}

std::string Users::any_key() { return std::to_string(world_.below(12)); }

TriggerRequest Users::any_trigger(const Job& job) {
  TriggerRequest request{.params = std::to_string(++requests_)};
  if (world_.chance(20)) request.hash_key = std::to_string(world_.below(9));
  if (const auto known = core().executors(job.spec->group); !known.empty() && world_.chance(10)) {
    request.executors = {world_.item_of(known).executor.id};
  }
  if (world_.chance(50)) request.key = any_key();
  if (world_.chance(50)) request.delay = world_.up_to(world_.one_of<Duration>({1s, 20s}));
  if (world_.chance(15)) request.priority = world_.one_of({-1, 0, 9});
  if (world_.chance(15)) request.expires_after = world_.up_to(8s);
  return request;
}

void Users::trigger(const Job& job) {
  TriggerCall call{.actor = "user",
                   .idempotency_key = world_.one_of<std::string>({"", "", "a", "b"})};
  for (int left = world_.chance(30) ? world_.below(16) : 0; left >= 0; --left) {
    call.items.push_back({job.id, any_trigger(job)});
  }
  if (call.items.size() > 1) call.idempotency_key.clear();
  leader_.after_lookup(call.lookup(), [this, call] {
    const Time now = world_.wall();
    const Triggered triggered = core().trigger(call);
    for (std::size_t i = 0; i < triggered.fires.size() && !triggered.repeated; ++i) {
      const auto [id, replaced] = triggered.fires[i];
      const TriggerRequest& request = call.items[i].request;
      world_.trace("run {} is {} as request {}", id, replaced ? "replaced" : "triggered",
                   *request.params);
      if (replaced) auditor_.has_not_begun(id);
      leader_.once_committed([this, id = id, number = std::stoll(*request.params),
                              due = now + request.delay.value_or(0ms)] {
        auditor_.fire_acknowledged(id, number, due);
      });
    }
    if (!call.name()) return;
    leader_.once_committed([this, name = *call.name(), run = triggered.fires.front().id] {
      require(acknowledged_keys_.emplace(name, run).first->second == run, Rule::starts_at_most_once,
              "run {} repeats an idempotency key", run);
    });
  });
}

void Users::cancel_by_key(JobId job) {
  const JobKey key{job, any_key()};
  leader_.after_lookup({.keys = {key}}, [this, key] {
    const RunId cancelled = core().cancel_waiting({key}, "user").front();
    world_.trace("the key {} of job {} cancels run {}", key.key, key.job, cancelled);
    if (cancelled != 0) auditor_.has_not_begun(cancelled);
    leader_.once_committed([this, key, cancelled, newest = core().job_status(key.job).last_run] {
      if (cancelled != 0) auditor_.cancel_acknowledged(cancelled);
      auditor_.key_was_free(key, newest + 1);
    });
  });
}

void Users::act_on_backlog() {
  const Job job = core().job(world_.item_of(auditor_.store().jobs).first);
  if (job.spec->name == canary) return;
  const int roll = world_.below(20);
  if (roll < 11) return trigger(job);
  if (roll < 17) return cancel_by_key(job.id);
  if (roll < 19) return void(core().put_pool(any_pool(world_.chance(50) ? "p" : "q")));
  world_.trace("the backlog of job {} is cancelled", job.id);
  const std::int64_t runs_before = core().job_status(job.id).run_count;
  core().cancel_backlog(job.id, "user");
  // A flow that ends by this may give a queued rerun its turn.
  require(core().backlog(job.id).waiting <= core().job_status(job.id).run_count - runs_before,
          Rule::keys, "job {} keeps a cancelled backlog", job.id);
}

}  // namespace rota::simulation
