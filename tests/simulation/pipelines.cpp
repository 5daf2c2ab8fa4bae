// The Users' fan-outs, joins, backfills, calendar and maintenance.

#include "scheduler/core/zone.hpp"
#include "tests/simulation/users.hpp"

namespace rota::simulation {

void Users::choose_pipeline(JobSpec& spec) {
  const auto maybe = [&](int percent, auto value) {
    return world_.chance(percent) ? std::optional(value) : std::nullopt;
  };
  JobOptions& options = spec.options.edit();
  options.join = world_.chance(40) ? world_.any<Join>() : Join::flow;
  for (Upstream& upstream : options.after) upstream.lists_items = false;
  if (!options.after.empty() && options.join != Join::all && world_.chance(35))
    options.after.front().lists_items = true;
  options.shards = maybe(12, 1 + world_.below(5));
  options.max_parallel = maybe(40, 1 + world_.below(3));
  options.flow_concurrency = maybe(15, 1 + world_.below(2));
  options.flow_timeout = maybe(10, world_.up_to(15s));
}

void Users::keep_legal(JobSpec& spec) {
  JobOptions& options = spec.options.edit();
  options.has_for_each = std::ranges::any_of(options.after, &Upstream::lists_items);
  if (options.has_for_each) options.shards.reset();
  if (!options.fans_out()) return options.max_parallel.reset();
  if (spec.route == Route::broadcast) spec.route = Route::consistent_hash;
  spec.overlap_scope = OverlapScope::group;
}

void Users::put_calendar() {
  Calendar calendar{.name = "days", .description = std::to_string(++names_), .weekdays = 0b1111111};
  if (world_.chance(40)) calendar.holidays = {Zone::utc().date_of(world_.wall())};
  world_.trace("the calendar has {} holidays", calendar.holidays.size());
  core().put_calendar(std::move(calendar));
}

void Users::backfill(const Job& job) {
  const Time now = world_.wall();
  const BackfillId id = core().backfill(
      {.ref = {.concurrency = world_.one_of({0, 1, 2})},
       .job = job.id,
       .actor = "user",
       .unmade = past_due_times(core().due_time_rule(job.id),
                                now - world_.one_of<Duration>({6s, 6s, 20s}), now, now)});
  world_.trace("backfill {} of job {} begins", id, job.id);
  // Its fires may take several commits, and a crash between two is otherwise rare.
  if (world_.mishap(15))
    leader_.once_committed([this] { leader_.later(0ms, [this] { leader_.crash(); }); });
  leader_.once_committed([this, id] {
    require(auditor_.store().backfills.contains(id), Rule::acknowledged_is_stored,
            "backfill {} was acknowledged, but is not stored", id);
  });
}

void Users::act_on_backfill() {
  const test::MemoryStore& store = auditor_.store();
  if (store.backfills.empty()) return;
  const Backfill backfill = world_.item_of(store.backfills).second;
  if (world_.chance(30)) {
    return leader_.after_lookup({.backfill = backfill.ref.id}, [this, backfill] {
      world_.trace("backfill {} is cancelled", backfill.ref.id);
      core().cancel_backfill(backfill, "user");
    });
  }
  for (const auto& [id, graph] : store.flows) {
    if (graph.flow.backfill != backfill.ref || graph.flow.state != RunState::failed) continue;
    world_.trace("flow {} is repaired", id);
    core().repair(backfill, {graph.flow.scheduled_at, std::make_shared<FlowGraph>(graph)}, "user");
    auditor_.flow_rerun(id);
  }
}

void Users::act_on_pipeline() {
  const int roll = world_.below(10);
  if (roll < 5) return act_on_backfill();
  if (roll < 7) return put_calendar();
  // The canary is in the other group.
  const auto until =
      world_.chance(70) ? std::optional(world_.wall() + world_.up_to(15s)) : std::nullopt;
  world_.trace("maintenance {}", until ? "until " + format_time(*until) : "ends");
  core().set_maintenance("side", until);
}

}  // namespace rota::simulation
