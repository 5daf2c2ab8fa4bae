#include "scheduler/core/live/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <limits>

#include "common/error.hpp"
#include "common/phrases.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {
namespace {

// XXL-JOB executors read a job's id as a 32-bit number.
constexpr JobId highest_job_id = std::numeric_limits<std::int32_t>::max();
// A higher imported id does not move the counter, or one import could use up all the ids. The
// counter steps over those when it comes to them.
constexpr JobId highest_followed_import = JobId{1} << 30;
constexpr std::size_t max_names_in_error = 20;

void keep_stored_secrets(TextMap& draft, const TextMap& stored, std::string_view kind) {
  for (auto& [name, value] : draft) {
    if (!value.empty()) continue;
    const std::string* kept = find_value(stored, name);
    if (kept == nullptr) {
      throw Error(Cause::invalid,
                  Phrase("no_stored_secret", "has no stored value to keep; give one"),
                  fmt::format("secrets.{}.{}", kind, name));
    }
    value = *kept;
  }
}

void fill_from_stored(JobDraft& draft, const JobSpec& stored) {
  if (!draft.paused_given) draft.spec.paused = stored.paused;
  const Secrets& secrets = stored.options->secrets;
  if (!draft.secrets_given) {
    if (secrets != Secrets{}) draft.spec.options.edit().secrets = secrets;
  } else if (draft.spec.options.edited()) {
    keep_stored_secrets(draft.spec.options.edit().secrets.env, secrets.env, "env");
    keep_stored_secrets(draft.spec.options.edit().secrets.headers, secrets.headers, "headers");
  }
}

std::string name_some(std::vector<std::string_view> names, std::string_view separator) {
  const std::size_t count = names.size();
  if (count > max_names_in_error) {
    names.erase(names.begin() + max_names_in_error - 1, names.end() - 1);
    names.insert(names.end() - 1, "…");
  }
  return fmt::format("{}", fmt::join(names, separator));
}

/// The jobs as they would be after the plan.
class Outlook {
 public:
  Outlook(State& state, Plan& plan) : state_(state), plan_(plan) {}

  void complete() {
    for_each_job(&Outlook::index);
    for_each_job(&Outlook::assign_id);
    plan_.next_job = next_id_;
    for_each_job(&Outlook::check_and_fill);
    for (std::size_t i = 0; i < plan_.pools.size(); ++i) {
      try {
        check_pool(plan_.pools[i]);
      } catch (const Error& error) {
        throw error.within(plan_.is_list ? fmt::format("pools[{}]", i) : "");
      }
    }
    for_each_job(&Outlook::check_pools_of);
    for_each_job(&Outlook::resolve_upstream);
    for_each_job(&Outlook::refuse_cycle);
    for (const JobId id : plan_.deletions) refuse_orphans(state_.jobs.at(id));
  }

 private:
  using Name = std::pair<std::string_view, std::string_view>;

  void for_each_job(void (Outlook::*step)(PlannedJob&)) {
    for (std::size_t i = 0; i < plan_.jobs.size(); ++i) {
      try {
        (this->*step)(plan_.jobs[i]);
      } catch (const Error& error) {
        throw error.within(plan_.is_list ? fmt::format("jobs[{}]", i) : "");
      }
    }
  }

  const JobSpec* spec_of(JobId id) const {
    if (const auto planned = by_id_.find(id); planned != by_id_.end()) {
      return &planned->second->draft.spec;
    }
    const LiveJob* job = state_.find_job(id);
    return job == nullptr || plan_.deletions.contains(id) ? nullptr : &job->spec();
  }

  JobId id_of(Name name) const {
    if (const auto planned = by_name_.find(name); planned != by_name_.end()) {
      return planned->second->id;
    }
    const LiveJob* job = state_.find_job(name.first, name.second);
    return job == nullptr || by_id_.contains(job->job.id) ? 0 : job->job.id;
  }

  void index(PlannedJob& job) {
    const JobSpec& spec = job.draft.spec;
    if (!by_name_.emplace(Name(spec.group, spec.name), &job).second) {
      throw Error(Cause::invalid,
                  Phrase("job_listed_twice", "\"{name}\" appears twice in group {group}", spec.name,
                         spec.group),
                  "name");
    }
    if (job.existing == nullptr && !job.draft.id) return;
    job.id = job.existing != nullptr ? job.existing->job.id : *job.draft.id;
    const bool taken = job.existing == nullptr && state_.find_job(job.id) != nullptr;
    if (taken || !by_id_.emplace(job.id, &job).second) {
      throw Error(Cause::conflict, Phrase("job_id_taken", "another job has the id {id}", job.id),
                  "id");
    }
    if (job.id <= highest_followed_import) next_id_ = std::max(next_id_, job.id + 1);
  }

  void assign_id(PlannedJob& job) {
    while (job.id == 0 && (by_id_.contains(next_id_) || state_.find_job(next_id_) != nullptr))
      ++next_id_;
    if (job.id == 0) by_id_.emplace(job.id = next_id_++, &job);
    if (job.id > highest_job_id) {
      throw Error(Cause::conflict,
                  Phrase("job_ids_used_up", "job ids end at {most}", highest_job_id), "id");
    }
  }

  void check_and_fill(PlannedJob& job) {
    const JobSpec& spec = job.draft.spec;
    if (state_.find_group(spec.group) == nullptr && !plan_.new_groups.contains(spec.group)) {
      throw Error(
          Cause::invalid,
          Phrase("group_must_exist", "there is no group \"{group}\"; create it first", spec.group),
          "group");
    }
    const LiveJob* namesake = state_.find_job(spec.group, spec.name);
    if (namesake != nullptr && namesake != job.existing) {
      throw Error(
          Cause::conflict,
          Phrase("job_name_taken", "group {group} already has a job named \"{name}\" (id {id})",
                 spec.group, spec.name, namesake->job.id),
          "name");
    }
    static const JobSpec blank;
    const JobSpec& stored = job.existing != nullptr ? job.existing->spec() : blank;
    fill_from_stored(job.draft, stored);

    const bool scheduled = spec.schedule.kind() != Schedule::Kind::manual && !spec.paused;
    if (scheduled && !(spec.schedule == stored.schedule) &&
        !first_due(state_, spec, job.existing == nullptr)) {
      throw Error(Cause::invalid,
                  Phrase("never_fires", "would never fire: it has no due time after now"),
                  "schedule");
    }
  }

  void check_pool(const Pool& pool) {
    if (!pools_.emplace(pool.name, &pool).second)
      throw Error(Cause::invalid, phrases::repeated(), "name");
    for (const std::string& group : pool.groups.value_or(std::vector<std::string>())) {
      if (state_.find_group(group) != nullptr || plan_.new_groups.contains(group)) continue;
      throw Error(Cause::invalid, phrases::group_not_found(group), "groups");
    }
    const LivePool* stored = state_.find_pool(pool.name);
    if (stored == nullptr) return;
    for (const JobId id : stored->jobs) {
      const JobSpec* user = by_id_.contains(id) ? nullptr : spec_of(id);
      if (user == nullptr || pool.is_open_to(user->group)) continue;
      throw Error(
          Cause::conflict,
          Phrase("pool_group_in_use", "must keep {group}, whose job \"{job}\" uses the pool",
                 user->group, user->name),
          "groups");
    }
  }

  void check_pools_of(PlannedJob& job) {
    const JobSpec& spec = job.draft.spec;
    for (const std::string& name : spec.options->pools) {
      const LivePool* stored = state_.find_pool(name);
      const Pool* pool = pools_.contains(name) ? pools_.at(name)
                         : stored != nullptr   ? &stored->pool
                                               : nullptr;
      if (pool != nullptr && pool->is_open_to(spec.group)) continue;
      throw Error(
          Cause::invalid,
          Phrase("pool_not_open",
                 "group {group} has no pool \"{pool}\"; create it, or add the group to its groups",
                 spec.group, name),
          "pools");
    }
  }

  void resolve_upstream(PlannedJob& job) {
    JobSpec& spec = job.draft.spec;
    if (spec.options->after.empty()) return;
    std::unordered_set<JobId> seen;
    for (Upstream& upstream : spec.options.edit().after) {
      const auto refuse = [&](const Phrase& message) {
        return Error(Cause::invalid, message, fmt::format("after[{}]", seen.size()));
      };
      if (upstream.group.empty()) upstream.group = spec.group;
      if (!upstream.name.empty()) upstream.job = id_of({upstream.group, upstream.name});
      const JobSpec* target = spec_of(upstream.job);
      if (target == nullptr) {
        throw refuse(upstream.name.empty() ? phrases::job_not_found(upstream.job)
                                           : job_name_not_found(upstream.group, upstream.name));
      }
      if (!seen.insert(upstream.job).second) {
        throw refuse(Phrase("upstream_listed_twice", "\"{name}\" is listed twice", target->name));
      }
      upstream.group = target->group;
      upstream.name = target->name;
    }
  }

  // A depth-first walk upstream, with its own stack because chains can be long.
  void refuse_cycle(PlannedJob& job) {
    const std::vector<Upstream>& own = job.draft.spec.options->after;
    if (own.empty() || acyclic_.contains(job.id)) return;
    // A new cycle has a new edge, and is found from the job that has that.
    if (job.existing != nullptr && std::ranges::equal(own, job.existing->spec().options->after, {},
                                                      &Upstream::job, &Upstream::job)) {
      return;
    }
    // No stored job waits for a new one, so only a change to a stored job can close a cycle
    // through stored jobs.
    if (!changes_stored_) {
      changes_stored_ = std::ranges::any_of(
          plan_.jobs, [](const PlannedJob& each) { return each.existing != nullptr; });
    }
    std::vector<std::pair<JobId, std::size_t>> path{{job.id, 0}};
    std::unordered_set<JobId> on_path{job.id};
    while (!path.empty()) {
      const JobId id = path.back().first;
      const std::vector<Upstream>& after = spec_of(id)->options->after;
      if (path.back().second == after.size()) {
        acyclic_.insert(id);
        on_path.erase(id);
        path.pop_back();
        continue;
      }
      const JobId next = after[path.back().second++].job;
      if (on_path.contains(next)) throw cycle_error(path, next);
      if (acyclic_.contains(next) || spec_of(next) == nullptr) continue;
      if (!*changes_stored_ && !by_id_.contains(next)) continue;
      path.emplace_back(next, 0);
      on_path.insert(next);
    }
  }

  Error cycle_error(const std::vector<std::pair<JobId, std::size_t>>& path, JobId repeated) const {
    const auto name_of_job = [&](JobId id) {
      const JobSpec& spec = *spec_of(id);
      const bool is_own = by_id_.contains(id) || spec.group == spec_of(path.front().first)->group;
      return is_own ? std::string_view(spec.name) : "(a job of another group)";
    };
    std::vector<std::string_view> names{name_of_job(repeated)};
    for (auto step = path.rbegin(); step->first != repeated; ++step) {
      names.push_back(name_of_job(step->first));
    }
    names.push_back(names.front());
    return {Cause::invalid,
            Phrase("makes_cycle", "would make a cycle: {jobs}", name_some(names, " → ")), "after"};
  }

  void refuse_orphans(const LiveJob& deleted) const {
    std::vector<std::string_view> waiting;
    bool has_strangers = false;
    for (const JobId id : deleted.extras->dependants) {
      // A planned job that still named it has been refused already.
      if (by_id_.contains(id) || plan_.deletions.contains(id)) continue;
      // The caller may have no right to see another group's.
      const JobSpec& dependant = *spec_of(id);
      dependant.group == deleted.spec().group ? waiting.push_back(dependant.name)
                                              : void(has_strangers = true);
    }
    if (waiting.empty() && !has_strangers) return;
    if (waiting.empty()) {
      throw Error(Cause::conflict, Phrase("job_has_foreign_dependants",
                                          "\"{name}\" cannot be deleted while jobs of other groups "
                                          "wait for it; have it taken out of their `after` first",
                                          deleted.spec().name));
    }
    throw Error(
        Cause::conflict,
        Phrase("job_has_dependants",
               "\"{name}\" cannot be deleted while other jobs wait for it: {dependants}; take it "
               "out of their `after` first",
               deleted.spec().name, name_some(waiting, ", ")));
  }

  State& state_;
  Plan& plan_;
  JobId next_id_ = state_.counters.next_job;
  std::unordered_map<Name, PlannedJob*, boost::hash<Name>> by_name_;
  std::unordered_map<JobId, PlannedJob*> by_id_;
  std::map<std::string_view, const Pool*> pools_;
  std::unordered_set<JobId> acyclic_;
  std::optional<bool> changes_stored_;
};

}  // namespace

JobId usable_next_job_id(JobId stored) {
  constexpr JobId too_few_left = 1'000'000;
  return stored > highest_job_id - too_few_left ? highest_followed_import + 1 : stored;
}

void complete_plan(State& state, Plan& plan) { Outlook(state, plan).complete(); }

}  // namespace rota::core
