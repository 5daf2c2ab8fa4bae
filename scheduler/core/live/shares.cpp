#include "scheduler/core/live/shares.hpp"

#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/fan_outs.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {
namespace {

std::size_t& used_of(const State& state, LiveGroup& group, Work work) {
  const auto last_batch = std::exchange(group.share_of_batch, state.batch.number);
  if (last_batch != state.batch.number) {
    // One wide start cannot be divided. After a large one the group sits out a batch, so that no
    // other start both waits for such a commit and rides in one.
    constexpr auto wide = static_cast<std::size_t>(Work::wide_starts);
    const std::size_t rows = state.pace.rows();
    const bool sits_out = last_batch + 1 == state.batch.number && group.share_used[wide] > 2 * rows;
    group.share_used = {};
    if (sits_out) group.share_used[wide] = rows + 1;
  }
  return group.share_used[static_cast<std::size_t>(work)];
}

}  // namespace

bool has_all_jobs(const State& state, const LiveGroup& group) {
  return group.jobs_by_name.size() == state.jobs.size();
}

bool has_share(State& state, LiveGroup& group, Work work) {
  if (used_of(state, group, work) <= state.pace.rows() / state.shares.sharers ||
      has_all_jobs(state, group)) {
    return true;
  }
  state.shares.exhausted.insert(group.group.name);
  state.wants_batch = true;
  return false;
}

void use_share(State& state, LiveGroup& group, Work work, std::size_t rows) {
  used_of(state, group, work) += rows;
}

bool renew_shares(State& state) {
  Shares& shares = state.shares;
  const std::set<std::string> exhausted = std::exchange(shares.exhausted, {});
  shares.edit_rows = shares.items = 0;
  shares.sharers = std::max<std::size_t>(exhausted.size(), 1);
  for (const std::string& name : exhausted) {
    if (LiveGroup* group = state.find_group(name)) list_timetable(state, *group);
  }
  shares.renewed = !shares.steps.empty() || !shares.held_jobs.empty() ||
                   !shares.rerouting_groups.empty() || !shares.held_fan_outs.empty();
  return std::exchange(shares.limited, false) || !exhausted.empty();
}

void resume_with_new_shares(State& state) {
  Shares& shares = state.shares;
  if (!std::exchange(shares.renewed, false)) return;
  for (const JobId id : std::exchange(shares.held_jobs, {})) {
    if (LiveJob* job = state.find_job(id)) mark_for_unblocking(state, *job);
  }
  for (const RunId id : std::exchange(shares.held_fan_outs, {})) {
    if (LiveFanOut* fan_out = state.find_fan_out(id)) mark_for_items(state, *fan_out);
  }
  for (const std::string& name : std::exchange(shares.rerouting_groups, {})) {
    if (LiveGroup* group = state.find_group(name)) mark_for_reroute(state, *group);
  }
  for (auto entry = shares.steps.begin(); entry != shares.steps.end();) {
    LiveGroup* group = state.find_group(entry->first);
    auto& steps = entry->second;
    for (; !steps.empty() && (group == nullptr || has_share(state, *group, Work::steps));
         steps.pop_front()) {
      take_step(state, steps.front().first, steps.front().second);
    }
    entry = steps.empty() ? shares.steps.erase(entry) : std::next(entry);
  }
}

}  // namespace rota::core
