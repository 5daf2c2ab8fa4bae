#include "scheduler/core/live/lines.hpp"

#include "scheduler/core/live/fan_outs.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/pools.hpp"

namespace rota::core {

std::int32_t priority_of(const LiveJob& job, const Run& run) {
  return run.details->priority.value_or(job.spec().priority);
}

Rank rank_of(const LiveJob& job, const Run& run) {
  return {-priority_of(job, run), due_time_of(run), run.flow != 0 ? run.flow : run.fire, run.id};
}

void join_line(State& state, Line& line, LiveRun& live) {
  leave_line(state, live);
  line.insert(line.end(), live);
  if (live.fire->fan_out != nullptr) ++live.fire->fan_out->in_line;
  if (live.fire->is_requested()) backlog_of(state, *live.fire->job).in_line.push_back(live);
}

void join_slot_line(State& state, Line& line, LiveRun& live, LiveGroup& group) {
  leave_line(state, live);
  if (!live.fire->heads_many()) move_up_behind_first(live, group.slot_waiters);
  join_line(state, line, live);
  if (!live.fire->heads_many()) return;
  group.slot_waiters.insert(live.rank);
  live.waiting.edit().slot_group = &group;
}

void leave_line(State& state, LiveRun& live) {
  if (!live.in_line() || live.fire->phase == FirePhase::backlog) return;
  live.LineLink::unlink();
  if (LiveFanOut* fan_out = live.fire->fan_out) {
    --fan_out->in_line;
    mark_for_items(state, *fan_out);
  }
  if (live.fire->is_requested()) {
    unlink<InJob>(live);
    backlog_of(state, *live.fire->job);
  }
  if (LiveGroup* group = live.waiting->slot_group) {
    group->slot_waiters.erase(live.rank);
    live.waiting.edit().slot_group = nullptr;
  }
  stop_waiting_for_pools(state, live);
}

void move_up_behind_first(LiveRun& live, const std::set<Rank>& requested) {
  const auto first = requested.lower_bound({live.rank.precedence, Time::min()});
  if (first == requested.end()) return;
  live.rank = std::min(live.rank, Rank{first->precedence, first->due, first->arrival, live.run.id});
}

}  // namespace rota::core
