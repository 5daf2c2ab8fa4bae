#include "scheduler/core/live/pools.hpp"

#include <limits>

#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lines.hpp"

namespace rota::core {
namespace {

// Starts within such a step count as if all were made at its end, which bounds what is stored.
constexpr int steps_in_rate_span = 100;

const std::vector<std::string>& pools_of(const LiveRun& live) {
  return live.fire->job->spec().options->pools;
}

bool is_closed(const Pool& pool) { return pool.slots == 0; }

/// Where a waiting run reserves its place. A closed pool must not stop the users of its others.
std::vector<LivePool*> pools_to_wait_in(State& state, const LiveRun& live) {
  std::vector<LivePool*> pools;
  for (const std::string& name : pools_of(live)) pools.push_back(&state.pools.at(name));
  const auto is_open = [](const LivePool* each) { return !is_closed(each->pool); };
  if (!std::ranges::all_of(pools, is_open)) std::erase_if(pools, is_open);
  return pools;
}

void touch(State& state, LivePool& pool) {
  if (!std::exchange(pool.dirty, true)) state.dirty_pools.push_back(&pool);
}

bool has_lapsed(const State& state, const LivePool& pool, const LivePool::Starts& starts) {
  return !pool.pool.rate || starts.last + pool.pool.rate->per <= state.now.steady;
}

std::int64_t room_in(const State& state, LivePool& pool) {
  for (; !pool.starts.empty() && has_lapsed(state, pool, pool.starts.front());
       pool.starts.pop_front()) {
    pool.recent_starts -= pool.starts.front().count;
  }
  std::int64_t room = std::numeric_limits<std::int64_t>::max();
  if (pool.pool.slots) room = *pool.pool.slots - std::ssize(pool.holders);
  if (pool.pool.rate) room = std::min(room, pool.pool.rate->count - pool.recent_starts);
  return room;
}

bool has_room_for(const State& state, LivePool& pool, const Rank& rank) {
  std::int64_t room = room_in(state, pool);
  if (room > std::ssize(pool.waiters)) return true;
  for (auto waiter = pool.waiters.begin();
       room > 0 && waiter != pool.waiters.end() && waiter->first < rank; ++waiter) {
    --room;
  }
  return room > 0;
}

void set_pool_timer(State& state, LivePool& pool, std::optional<Tick> at) {
  if (pool.wake_at == at) return;
  if (pool.wake_at) state.pool_timers.erase({*pool.wake_at, pool.pool.name});
  pool.wake_at = at;
  if (at) state.pool_timers.emplace(*at, pool.pool.name);
}

void count_against_rate(State& state, LivePool& pool) {
  const Tick now = state.now.steady;
  if (pool.starts.empty() ||
      now - pool.starts.back().first > pool.pool.rate->per / steps_in_rate_span) {
    pool.starts.push_back({.first = now});
  }
  pool.starts.back().last = now;
  ++pool.starts.back().count;
  ++pool.recent_starts;
  touch(state, pool);
}

void hold(State& state, LivePool& pool, LiveRun& live) {
  if (!pool.holders.insert(live.run.id).second) return;
  live.run.details.edit().pools.push_back(pool.pool.name);
  touch(state, live);
}

}  // namespace

LivePool* full_pool(State& state, const LiveRun& live) {
  for (const std::string& name : pools_of(live)) {
    LivePool& pool = state.pools.at(name);
    if (!has_room_for(state, pool, live.rank)) return &pool;
  }
  return nullptr;
}

void wait_for_pools(State& state, LiveRun& live) {
  for (const std::string& name : pools_of(live)) {
    if (!live.fire->heads_many())
      move_up_behind_first(live, state.pools.at(name).requested_waiters);
  }
  join_line(state, live.fire->job->group->waiting_for_pools, live);
  reserve_pools(state, live);
}

void reserve_pools(State& state, LiveRun& live) {
  stop_waiting_for_pools(state, live);
  for (LivePool* pool : pools_to_wait_in(state, live)) {
    pool->waiters.emplace_hint(pool->waiters.end(), live.rank, &live);
    if (live.fire->heads_many()) pool->requested_waiters.insert(live.rank);
    live.waiting.edit().pools.push_back(pool);
    mark_for_turns(state, *pool);
  }
}

void stop_waiting_for_pools(State& state, LiveRun& live) {
  if (live.waiting->pools.empty()) return;
  for (LivePool* pool : std::exchange(live.waiting.edit().pools, {})) {
    pool->waiters.erase(live.rank);
    pool->requested_waiters.erase(live.rank);
    mark_for_turns(state, *pool);
  }
}

void take_pools(State& state, LiveRun& live) {
  for (const std::string& name : pools_of(live)) {
    LivePool& pool = state.pools.at(name);
    hold(state, pool, live);
    if (!pool.pool.rate) continue;
    count_against_rate(state, pool);
    mark_for_turns(state, pool);  // Its waiters may now need a timer.
  }
}

void release_pools(State& state, LiveRun& live) {
  if (live.run.details->pools.empty()) return;
  for (const std::string& name : std::exchange(live.run.details.edit().pools, {})) {
    LivePool& pool = state.pools.at(name);
    pool.holders.erase(live.run.id);
    mark_for_turns(state, pool);
  }
  touch(state, live);
}

void mark_for_turns(State& state, LivePool& pool) {
  if (!pool.waiters.empty() && !std::exchange(pool.on_agenda, true))
    state.agenda.pools.push_back(&pool);
}

LiveRun* next_in_pool(State& state, LivePool& pool) {
  std::int64_t room = room_in(state, pool);
  for (auto waiter = pool.waiters.begin(); room-- > 0 && waiter != pool.waiters.end(); ++waiter) {
    LiveRun& live = *waiter->second;
    if (live.run.reason == Reason::pool && full_pool(state, live) == nullptr) return &live;
  }
  if (!pool.waiters.empty() && !pool.starts.empty()) {
    set_pool_timer(state, pool, pool.starts.front().last + pool.pool.rate->per);
  }
  return nullptr;
}

void run_pool_timers(State& state) {
  while (!state.pool_timers.empty() && state.pool_timers.begin()->first <= state.now.steady) {
    LivePool& pool = state.pools.at(state.pool_timers.begin()->second);
    set_pool_timer(state, pool, std::nullopt);
    mark_for_turns(state, pool);
  }
}

LivePool& put_pool(State& state, Pool pool) {
  LivePool& live = state.pools[pool.name];
  if (live.pool == pool) return live;
  const bool opens_or_closes = is_closed(live.pool) != is_closed(pool);
  live.pool = std::move(pool);
  if (opens_or_closes) {
    for (const auto& [rank, waiter] : std::map(live.waiters)) reserve_pools(state, *waiter);
  }
  touch(state, live);
  mark_for_turns(state, live);
  return live;
}

void delete_pool(State& state, LivePool& pool) {
  for (const RunId id : pool.holders) {
    LiveRun& live = state.runs.at(id);
    std::erase(live.run.details.edit().pools, pool.pool.name);
    touch(state, live);
  }
  set_pool_timer(state, pool, std::nullopt);
  std::erase(state.dirty_pools, &pool);
  state.batch.deleted_pools.push_back(pool.pool.name);
  state.pools.erase(state.batch.deleted_pools.back());
}

void join_pools(State& state, LiveJob& job) {
  for (const std::string& name : job.spec().options->pools) {
    LivePool& pool = state.pools.at(name);
    pool.jobs.insert(job.job.id);
    for (LiveRun& live : job.placed) {
      if (!is_finished(live.run.state) || live.run.details->held) hold(state, pool, live);
    }
  }
}

void leave_pools(State& state, const LiveJob& job) {
  for (const std::string& name : job.spec().options->pools)
    state.pools.at(name).jobs.erase(job.job.id);
}

void load_pool(State& state, StoredPool stored) {
  LivePool& pool = state.pools[stored.pool.name];
  pool.pool = std::move(stored.pool);
  for (const auto& [at, count] : stored.starts) {
    // The clock may have been put back since.
    const Tick tick = state.now.steady - std::max(state.now.wall - at, Duration::zero());
    pool.starts.push_back({tick, tick, count});
    pool.recent_starts += count;
  }
}

void load_holder(State& state, const LiveRun& live) {
  for (const std::string& name : live.run.details->pools)
    state.pools.at(name).holders.insert(live.run.id);
}

void move_pools_to_batch(State& state) {
  for (LivePool* pool : std::exchange(state.dirty_pools, {})) {
    pool->dirty = false;
    StoredPool& stored = state.batch.pools.emplace_back(StoredPool{pool->pool});
    for (const LivePool::Starts& starts : pool->starts) {
      stored.starts.push_back({state.now.wall - (state.now.steady - starts.last), starts.count});
    }
  }
}

PoolStatus status_of(const State& state, const LivePool& pool) {
  PoolStatus status{.pool = pool.pool,
                    .used = std::ssize(pool.holders),
                    .waiting = std::ssize(pool.waiters),
                    .job_count = std::ssize(pool.jobs)};
  for (const LivePool::Starts& starts : pool.starts) {
    if (!has_lapsed(state, pool, starts)) status.recent_starts += starts.count;
  }
  return status;
}

PoolUsers users_of(const State& state, const LivePool& pool, std::size_t most,
                   const PoolUsers::InGroup& wanted) {
  PoolUsers users;
  for (const JobId id : pool.jobs) {
    if (users.jobs.size() == most) break;
    if (wanted(state.jobs.at(id).spec().group)) users.jobs.push_back(id);
  }
  const auto first_of = [&](const auto& items, std::vector<Run>& into, auto live_of) {
    for (auto item = items.begin(); item != items.end() && into.size() < most; ++item) {
      if (const Run& run = live_of(*item)->run; wanted(run.group)) into.push_back(run);
    }
  };
  first_of(pool.holders, users.holders, [&](RunId id) { return &state.runs.at(id); });
  first_of(pool.waiters, users.waiters, [](const auto& entry) { return entry.second; });
  return users;
}

}  // namespace rota::core
