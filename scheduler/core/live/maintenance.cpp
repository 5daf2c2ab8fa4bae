#include "scheduler/core/live/maintenance.hpp"

#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/routing.hpp"

namespace rota::core {

void set_maintenance(State& state, LiveGroup& group, std::optional<Time> until) {
  const std::optional<Time> before = std::exchange(group.group.maintenance_until, until);
  if (before == until) return;
  state.batch.groups.push_back(group.group);
  state.next_maintenance_check = state.now.wall;
  if (before.has_value() == until.has_value()) return;
  membership_changed(state, group);
  for (const JobId id : state.jobs_with_backlog) {
    if (LiveJob& job = state.jobs.at(id); job.group == &group) mark_for_admission(state, job);
  }
}

void end_due_maintenance(State& state) {
  std::optional<Time> next;
  for (auto& [name, group] : state.groups) {
    const Time until = group.group.maintenance_until.value_or(Time::max());
    if (until <= state.now.wall) {
      set_maintenance(state, group, std::nullopt);
    } else if (until < next.value_or(Time::max())) {
      next = until;
    }
  }
  state.next_maintenance_check = next;
}

}  // namespace rota::core
