#include "scheduler/core/live/routing.hpp"

#include <algorithm>
#include <limits>

#include "scheduler/core/assignment.hpp"
#include "scheduler/core/live/dispatch.hpp"

namespace rota::core {
namespace {

// Balancing takes about a microsecond a job, so this keeps it to a twentieth of the time.
constexpr std::chrono::microseconds balance_pause_per_job{20};

// An executor that drops out stays on the ring and is passed over, which gives the same owners.
// So a restart of the executors rebuilds nothing.
void refresh_ring(LiveGroup& group) {
  if (std::exchange(group.ring_version, group.routing_version) == group.routing_version) return;
  if (group.ring.spec() != group.group.ring) group.ring = Ring(group.group.ring);

  const auto on_ring = [&](const std::string& id) {
    return std::ranges::binary_search(group.ring.members(), id, {}, &RingMember::name);
  };
  std::vector<RingMember> members;
  const auto gather = [&](bool keep_absent) {
    members.clear();
    group.ring_executors.clear();
    for (auto& [id, executor] : group.executors) {
      if (!executor.in_routing() && !(keep_absent && on_ring(id))) continue;
      members.push_back({id, executor.executor.profile->weight});
      group.ring_executors.push_back(executor.in_routing() ? &executor : nullptr);
    }
    return points_per_weight(group.ring.spec(), members);
  };
  // The absent must not thin the ring, or owners would depend on who was here before.
  const int density = gather(false);
  if (group.ring.members().size() <= 2 * members.size() && gather(true) != density) gather(false);
  if (members != group.ring.members()) group.ring.set_members(std::move(members));
}

void balance_owners(State& state, LiveGroup& group) {
  const bool same_members = group.balanced_version == group.routing_version;
  if (same_members && (!group.jobs_changed || state.now.steady < group.next_balance)) return;
  refresh_ring(group);

  std::vector<Job> hashed;
  for (const LiveJob& job : group.jobs) {
    if (job.spec().route == Route::consistent_hash) hashed.push_back(job.job);
  }
  std::ranges::sort(hashed, {}, &Job::id);
  std::vector<const Executor*> executors;
  executors.reserve(group.ring_executors.size());
  for (const LiveExecutor* each : group.ring_executors) {
    executors.push_back(each != nullptr ? &each->executor : nullptr);
  }
  const auto owners = assign(group.ring, executors, hashed);
  for (std::size_t i = 0; i < hashed.size(); ++i) {
    LiveJob& job = state.jobs.at(hashed[i].id);
    candidates_of(job);
    job.owner = owners[i] ? group.ring_executors[*owners[i]] : nullptr;
  }
  group.balanced_version = group.routing_version;
  group.jobs_changed = false;
  group.next_balance =
      state.now.steady + std::chrono::floor<Duration>(balance_pause_per_job * hashed.size());
}

bool is_item(const LiveRun& live) { return live.fire != nullptr && live.fire->fan_out != nullptr; }

std::string hash_key_of_run(const LiveJob& job, const LiveRun& live) {
  const RunDetails& details = *live.run.details;
  if (details.item) return *details.item;
  const std::string key = details.hash_key ? *details.hash_key : hash_key_of(job.job);
  return is_item(live) ? key + "/" + std::to_string(live.run.shard_index) : key;
}

LiveExecutor* ring_owner(LiveJob& job, const LiveRun& live) {
  LiveGroup& group = *job.group;
  refresh_ring(group);

  const bool all_can_run = job.candidates->size() == group.ring_executors.size();
  const auto owner = group.ring.owner(hash_key_of_run(job, live), [&](std::size_t i) {
    const LiveExecutor* executor = group.ring_executors[i];
    return executor != nullptr && may_use(live, *executor) &&
           (all_can_run || can_run(executor->executor, job.spec()));
  });
  return owner ? group.ring_executors[*owner] : nullptr;
}

LiveExecutor* hashed_owner(State& state, LiveJob& job, const LiveRun& live) {
  const RunDetails& details = *live.run.details;
  if (details.hash_key || !details.executors.empty() || !live.waiting->refused_by.empty()) {
    return ring_owner(job, live);
  }
  if (job.candidates->size() == 1) return job.candidates->front();
  if (is_item(live)) return ring_owner(job, live);
  if (job.group->group.ring.max_load_factor) balance_owners(state, *job.group);
  if (job.owner == nullptr) job.owner = ring_owner(job, live);
  return job.owner;
}

/// The first candidate from position `from` on, wrapping round, that `accept` takes.
template <class Accept>
LiveExecutor* first_from(const Candidates& candidates, std::size_t from, Accept accept) {
  for (std::size_t step = 0; step < candidates.size(); ++step) {
    LiveExecutor* executor = candidates[(from + step) % candidates.size()];
    if (accept(*executor)) return executor;
  }
  return nullptr;
}

/// The accepted candidate with the lowest score. Ties go to the first from position `from` on.
template <class Accept, class Score>
LiveExecutor* lowest_from(const Candidates& candidates, std::size_t from, Accept accept,
                          Score score) {
  LiveExecutor* best = nullptr;
  double best_score = std::numeric_limits<double>::max();
  for (std::size_t step = 0; step < candidates.size(); ++step) {
    const std::size_t position = (from + step) % candidates.size();
    const double its_score = score(position);
    if (its_score >= best_score || !accept(*candidates[position])) continue;
    best = candidates[position];
    best_score = its_score;
  }
  return best;
}

/// The job's usage, parallel to its candidates. A newcomer starts level with the least used.
auto& usage_of(LiveJob& job) {
  auto& usage = job.extras.edit().usage;
  using Entry = std::pair<std::string, std::int64_t>;
  const auto id_of = [](const LiveExecutor* each) -> const std::string& {
    return each->executor.id;
  };
  if (std::ranges::equal(usage, *job.candidates, {}, &Entry::first, id_of)) return usage;

  const auto least = usage.empty() ? 0 : std::ranges::min(usage, {}, &Entry::second).second;
  std::vector<Entry> aligned;
  for (const LiveExecutor* executor : *job.candidates) {
    const auto known = std::ranges::lower_bound(usage, id_of(executor), {}, &Entry::first);
    const bool found = known != usage.end() && known->first == id_of(executor);
    aligned.emplace_back(id_of(executor), found ? known->second : least);
  }
  return usage = std::move(aligned);
}

/// Whether so many other fires of the job may be going on the executor.
bool has_fires_on(const LiveJob& job, const LiveRun& live, const LiveExecutor& executor,
                  std::size_t count, bool counting_replays) {
  if (executor.used[process_slot] + executor.used[inline_slot] + executor.strays.size() < count)
    return false;
  std::size_t found = 0;
  if (job.extras->strays > 0)
    found = std::ranges::count(executor.strays, job.job.id, [](auto& each) { return each.second; });
  std::set<RunId> fires_of_several_runs;
  for (auto other = job.placed.begin(); found < count && other != job.placed.end(); ++other) {
    const bool replayed = other->fire != nullptr && other->fire->kind == FireKind::replayed;
    if (!other->is_on(executor) || !stands_in_way(*other, live) || (replayed && !counting_replays))
      continue;
    const bool is_alone = other->fire != nullptr && other->fire->runs.size() == 1;
    if (is_alone || fires_of_several_runs.insert(other->run.fire).second) ++found;
  }
  return found >= count;
}

/// How many fires of the job the executor may have at once, if that is bounded.
std::optional<std::size_t> fires_at_once(const LiveJob& job, const LiveRun& live,
                                         const LiveExecutor& executor) {
  const JobSpec& spec = job.spec();
  if (!executor.capabilities().stops_single_run || live.run.route == Route::busyover) return 1;
  if (spec.overlap_scope == OverlapScope::group || spec.overlap == Overlap::allow)
    return std::nullopt;
  return spec.concurrency;
}

bool has_run_in_way(const LiveJob& job, const LiveRun& live, const LiveExecutor& executor) {
  const std::optional<std::size_t> most = fires_at_once(job, live, executor);
  return most && has_fires_on(job, live, executor, *most, true);
}

Placement placement_on(const LiveJob& job, const LiveRun& live, LiveExecutor* executor) {
  if (executor == nullptr) return {.wait = Reason::no_executor};
  const SlotKind slot_kind = slot_kind_of(executor->executor, job.spec().task);
  if (has_run_in_way(job, live, *executor)) return {executor, Reason::overlap, slot_kind};
  if (!executor->connected) return {executor, Reason::no_executor, slot_kind};
  return {executor, executor->has_room(slot_kind) ? Reason::none : Reason::no_slot, slot_kind};
}

/// For the routes that insist on one executor, and wait for it if they must.
LiveExecutor* insisted_executor(State& state, LiveJob& job, const LiveRun& live) {
  const Candidates& candidates = *job.candidates;
  const auto usable = [&](const LiveExecutor& each) { return may_use(live, each); };
  if (live.run.route == Route::consistent_hash) return hashed_owner(state, job, live);
  if (live.run.route == Route::last) {
    const auto last = std::find_if(candidates.rbegin(), candidates.rend(),
                                   [&](const LiveExecutor* each) { return usable(*each); });
    return last == candidates.rend() ? nullptr : *last;
  }
  if (live.run.route != Route::broadcast) return first_from(candidates, 0, usable);

  LiveExecutor* own = state.find_executor(live.run.group, live.run.executor);
  if (own != nullptr && own->in_routing() && usable(*own) && can_run(own->executor, job.spec())) {
    return own;
  }
  return first_from(candidates, static_cast<std::size_t>(live.run.shard_index), usable);
}

/// For the routes that take any executor that is free.
LiveExecutor* free_executor(State& state, LiveJob& job, const LiveRun& live) {
  const Candidates& candidates = *job.candidates;
  const Task& task = job.spec().task;
  const auto is_free = [&](const LiveExecutor& each) {
    return may_use(live, each) && each.has_room(slot_kind_of(each.executor, task)) &&
           !has_run_in_way(job, live, each);
  };
  // Jobs start at successive turns, so those that fire together spread out.
  while (job.turn == 0) job.turn = ++job.group->next_turn;
  switch (live.run.route) {
    case Route::round_robin:
      return first_from(candidates, job.turn, is_free);
    case Route::random:
      return first_from(candidates, state.random() % candidates.size(), is_free);
    case Route::busyover:
      return first_from(candidates, 0, is_free);
    case Route::least_loaded:
      return lowest_from(candidates, job.turn, is_free, [&](std::size_t position) {
        const LiveExecutor& each = *candidates[position];
        const SlotKind slot_kind = slot_kind_of(each.executor, task);
        return static_cast<double>(each.used[slot_kind]) / std::max(each.slots(slot_kind), 1);
      });
    default:
      return lowest_from(candidates, job.turn, is_free, [&usage = usage_of(job)](std::size_t i) {
        return static_cast<double>(usage[i].second);
      });
  }
}

bool insists(Route route) {
  return route == Route::consistent_hash || route == Route::first || route == Route::last ||
         route == Route::failover || route == Route::broadcast;
}

}  // namespace

const Candidates& candidates_of(LiveJob& job) {
  LiveGroup& group = *job.group;
  if (job.routing_version == group.routing_version) return *job.candidates;
  const auto [entry, is_new] = group.candidates.try_emplace(needs_of(job.spec()));
  if (is_new) {
    for (auto& [id, executor] : group.executors) {
      if (executor.in_routing() && can_run(executor.executor, job.spec())) {
        entry->second.push_back(&executor);
      }
    }
  }
  job.routing_version = group.routing_version;
  job.owner = nullptr;
  job.candidates = &entry->second;
  return entry->second;
}

std::size_t rows_to_find_candidates(const LiveJob& job) {
  constexpr std::size_t executors_like_a_row = 8;
  constexpr std::size_t few_executors = 64;
  const LiveGroup& group = *job.group;
  const bool is_quick = group.executors.size() <= few_executors ||
                        job.routing_version == group.routing_version ||
                        group.candidates.contains(needs_of(job.spec()));
  return is_quick ? 0 : group.executors.size() / executors_like_a_row;
}

bool may_use(const LiveRun& live, const LiveExecutor& executor) {
  const std::string& id = executor.executor.id;
  const std::vector<std::string>& requested = live.run.details->executors;
  return std::ranges::count(live.waiting->refused_by, id) == 0 &&
         (requested.empty() || std::ranges::binary_search(requested, id));
}

SlotKind slot_kind_of(const Executor& executor, const Task& task) {
  const std::vector<std::string>& names = executor.profile->inline_handlers;
  const auto* handler = std::get_if<HandlerTask>(&task);
  return handler != nullptr && std::ranges::binary_search(names, handler->name) ? inline_slot
                                                                                : process_slot;
}

bool stands_in_way(const LiveRun& other, const LiveRun& live) {
  if (is_finished(other.run.state) && !other.run.details->held) return false;
  return other.run.fire != live.run.fire ||
         !other.attachment->executor.capabilities().stops_single_run;
}

bool is_busy_on(const LiveJob& job, const LiveRun& live, const LiveExecutor& executor) {
  return has_fires_on(job, live, executor, fires_at_once(job, live, executor).value_or(1), false);
}

Placement choose_executor(State& state, LiveJob& job, const LiveRun& live) {
  const Candidates& candidates = candidates_of(job);
  if (candidates.empty()) return {.wait = Reason::no_executor};
  if (insists(live.run.route)) return placement_on(job, live, insisted_executor(state, job, live));
  if (LiveExecutor* free = free_executor(state, job, live)) return placement_on(job, live, free);

  const auto usable = [&](const LiveExecutor& each) { return may_use(live, each); };
  const LiveExecutor* full = first_from(candidates, 0, [&](const LiveExecutor& each) {
    return usable(each) && !has_run_in_way(job, live, each);
  });
  if (full == nullptr) return placement_on(job, live, first_from(candidates, job.turn, usable));
  return {.wait = Reason::no_slot, .slot_kind = slot_kind_of(full->executor, job.spec().task)};
}

void note_routed(State& state, LiveJob& job, const LiveRun& live, const LiveExecutor& executor) {
  const Route route = live.run.route;
  if (insists(route) || route == Route::random || route == Route::busyover) return;
  const Candidates& candidates = *job.candidates;
  const auto position = static_cast<std::size_t>(
      std::ranges::lower_bound(
          candidates, executor.executor.id, {},
          [](const LiveExecutor* each) -> const std::string& { return each->executor.id; }) -
      candidates.begin());
  job.turn = static_cast<std::uint32_t>(position + 1);
  if (route == Route::least_frequently_used) ++usage_of(job)[position].second;
  if (route == Route::least_recently_used) {
    usage_of(job)[position].second = state.counters.next_sequence;
  }
}

void membership_changed(State& state, LiveGroup& group) {
  ++group.routing_version;
  group.candidates.clear();
  mark_for_reroute(state, group);
}

}  // namespace rota::core
