#include "scheduler/api/views/placement.hpp"

#include <algorithm>

#include "scheduler/core/assignment.hpp"

namespace rota::api {
namespace {

constexpr std::size_t remembered_placements = 32;

/// Changes whenever a job is added, edited or removed.
std::uint64_t fingerprint(const std::vector<Job>& jobs) {
  std::uint64_t hash = 0;
  for (const Job& job : jobs) {
    for (const std::int64_t number : {job.id, std::int64_t{job.revision}}) {
      hash = (hash ^ (hash >> 29) ^ static_cast<std::uint64_t>(number)) * 0x9E3779B97F4A7C15U;
    }
  }
  return hash;
}

bool same_members(const std::vector<Executor>& listed, const Members& members) {
  return std::equal(listed.begin(), listed.end(), members.begin(), members.end(),
                    [](const Executor& executor, const auto& member) {
                      return executor.id == member.first &&
                             executor.profile == member.second.profile;
                    });
}

Placement place(const GroupCopy& group, const Members& members) {
  Placement placement;
  for (const auto& member : members) placement.members.push_back(member.second);
  std::vector<const Executor*> executors;
  for (const Executor& executor : placement.members) executors.push_back(&executor);
  const Ring ring = ring_of(group.ring, placement.members);
  placement.shares = ring.shares();
  for (const auto& owner : assign(ring, executors, group.jobs)) {
    placement.owners.push_back(owner ? static_cast<std::int32_t>(*owner) : Placement::nowhere);
  }
  return placement;
}

}  // namespace

GroupCopy::GroupCopy(const Scheduler& core, const Group& group)
    : ring(group.ring), jobs(core.jobs_in(group.name)) {
  for (const ExecutorStatus& status : core.executors(group.name)) {
    known.emplace(status.executor.id, status.executor);
  }
}

void GroupCopy::keep_hashed_jobs() {
  other_jobs =
      std::erase_if(jobs, [](const Job& job) { return job.spec->route != Route::consistent_hash; });
}

Members GroupCopy::online() const {
  Members members = known;
  std::erase_if(members,
                [](const auto& member) { return member.second.state != ExecutorState::online; });
  return members;
}

Executor GroupCopy::executor_named(const std::string& id) const {
  if (const auto found = known.find(id); found != known.end()) return found->second;
  Executor executor{.id = id};
  if (known.empty()) {
    executor.profile.edit().tasks = {TaskKind::command, TaskKind::script, TaskKind::http};
    executor.profile.edit().handlers = {"*"};
    return executor;
  }
  executor.profile = known.begin()->second.profile;
  executor.profile.edit().weight = 1;
  std::erase_if(executor.profile.edit().labels, [&](const auto& label) {
    return std::any_of(known.begin(), known.end(), [&](const auto& other) {
      const std::string* value = find_value(other.second.profile->labels, label.first);
      return value == nullptr || *value != label.second;
    });
  });
  return executor;
}

Ring ring_of(const RingSpec& spec, const std::vector<Executor>& members) {
  std::vector<RingMember> named;
  named.reserve(members.size());
  for (const Executor& executor : members) named.push_back({executor.id, executor.profile->weight});
  return Ring(spec, std::move(named));
}

std::shared_ptr<const Placement> Placements::of(const GroupCopy& group, const Members& members) {
  const std::uint64_t jobs = fingerprint(group.jobs);
  std::unique_lock lock(mutex_);
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return entry.jobs == jobs && entry.placement->owners.size() == group.jobs.size() &&
           entry.ring == group.ring && same_members(entry.placement->members, members);
  });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    return found->placement;
  }
  lock.unlock();
  auto placement = std::make_shared<const Placement>(place(group, members));
  lock.lock();
  entries_.push_front({group.ring, jobs, placement});
  if (entries_.size() > remembered_placements) entries_.pop_back();
  return placement;
}

}  // namespace rota::api
