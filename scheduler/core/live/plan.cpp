#include "scheduler/core/live/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "common/error.hpp"
#include "common/phrases.hpp"
#include "scheduler/core/live/catalog.hpp"
#include "scheduler/core/live/rollout.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {
namespace {

// XXL-JOB executors read a job's id as a 32-bit number.
constexpr JobId highest_job_id = std::numeric_limits<std::int32_t>::max();
// A higher imported id does not move the counter, or one import could use up all the ids. The
// counter steps over those when it comes to them.
constexpr JobId highest_followed_import = JobId{1} << 30;
constexpr std::size_t max_names_in_error = 20;
constexpr std::size_t max_calendars = 1000;
constexpr std::size_t max_secrets_bytes = 4 << 20;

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
    const auto size = [](const Secrets& each) { return size_of(each.env) + size_of(each.headers); };
    if (size(draft.spec.options->secrets) > std::max(max_secrets_bytes, size(secrets))) {
      throw Error(
          Cause::invalid,
          Phrase("secrets_too_large",
                 "must come to at most {limit} bytes, with those that are kept", max_secrets_bytes),
          "secrets");
    }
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

}  // namespace

JobId usable_next_job_id(JobId stored) {
  constexpr JobId too_few_left = 1'000'000;
  return stored > highest_job_id - too_few_left ? highest_followed_import + 1 : stored;
}

Planner::Planner(State& state, Proposal& proposal, std::optional<Target> target)
    : state_(state), proposal_(proposal), target_(target) {}

bool Planner::advance(std::size_t effort) {
  static constexpr std::array passes{&Planner::check_groups,
                                     &Planner::check_calendars,
                                     &Planner::each_job<&Planner::index>,
                                     &Planner::each_job<&Planner::assign_id>,
                                     &Planner::each_job<&Planner::check_and_fill>,
                                     &Planner::check_pools,
                                     &Planner::each_job<&Planner::check_pools_of>,
                                     &Planner::each_job<&Planner::resolve_upstream>,
                                     &Planner::each_job<&Planner::refuse_cycle>,
                                     &Planner::each_job<&Planner::look_at_parents>,
                                     &Planner::find_deletions,
                                     &Planner::each_job<&Planner::make_revision>,
                                     &Planner::list_changes,
                                     &Planner::list_deletions};
  effort_ = static_cast<std::int64_t>(effort);
  for (; pass_ < passes.size(); ++pass_, next_ = 0) {
    if (!(this->*passes[pass_])()) return false;
  }
  return true;
}

std::string Planner::place_of(std::string_view list, std::size_t index) const {
  return target_ ? "" : fmt::format("{}[{}]", list, index);
}

template <void (Planner::*step)(Planner::Planned&)>
bool Planner::each_job() {
  for (; next_ < jobs_.size(); ++next_) {
    if (effort_-- <= 0) return false;
    try {
      (this->*step)(jobs_[next_]);
    } catch (const Error& error) {
      throw error.within(place_of("jobs", next_));
    }
    if (!path_.empty()) return false;
  }
  return true;
}

bool Planner::check_groups() {
  ApplyRequest& request = proposal_.request;
  if (proposal_.vet) proposal_.vet();
  for (std::size_t i = 0; i < request.groups.size(); ++i) {
    try {
      check_group(state_, request.groups[i]);
      if (!new_groups_.insert(request.groups[i].name).second)
        throw Error(Cause::invalid, phrases::repeated(), "name");
    } catch (const Error& error) {
      throw error.within(place_of("groups", i));
    }
  }
  for (const std::string& name : request.prune) {
    if (state_.find_group(name) != nullptr) {
      pruned_.insert(name);
    } else if (!new_groups_.contains(name)) {
      throw Error(Cause::invalid, phrases::group_not_found(name), "prune");
    }
  }
  jobs_.reserve(request.jobs.size());
  for (JobDraft& draft : request.jobs) jobs_.push_back({.draft = &draft});
  by_name_.reserve(jobs_.size());
  by_id_.reserve(jobs_.size());
  proposal_.applied.reserve(jobs_.size());
  return true;
}

bool Planner::check_calendars() {
  std::size_t count = state_.calendars.size();
  for (const Calendar& calendar : proposal_.request.calendars) {
    const auto refuse = [&](const Phrase& why) {
      return Error(Cause::invalid, why, "name").within(place_of("calendars", next_));
    };
    if (!calendars_.emplace(calendar.name, &calendar).second) throw refuse(phrases::repeated());
    if (state_.find_calendar(calendar.name) == nullptr && ++count > max_calendars)
      throw refuse(
          Phrase("too_many_calendars", "there can be at most {limit} calendars", max_calendars));
    ++next_;
  }
  return true;
}

const Calendar* Planner::calendar_of(const JobSpec& spec) const {
  const std::string& name = spec.schedule.calendar_name();
  if (name.empty()) return nullptr;
  if (const auto planned = calendars_.find(name); planned != calendars_.end())
    return planned->second;
  if (const Calendar* stored = state_.find_calendar(name)) return stored;
  throw Error(Cause::invalid, calendar_not_found(name), "schedule.calendar");
}

bool Planner::check_pools() {
  for (const std::vector<Pool>& pools = proposal_.request.pools; next_ < pools.size(); ++next_) {
    if (effort_-- <= 0) return false;
    try {
      check_pool(pools[next_]);
    } catch (const Error& error) {
      throw error.within(place_of("pools", next_));
    }
  }
  return true;
}

bool Planner::is_deleted(const LiveJob& job) const {
  if (target_) return &job == target_->deleted;
  return pruned_.contains(job.spec().group) && !by_id_.contains(job.job.id);
}

const JobSpec* Planner::spec_of(JobId id) const {
  if (const auto planned = by_id_.find(id); planned != by_id_.end()) {
    return &planned->second->draft->spec;
  }
  const LiveJob* job = state_.find_job(id);
  return job == nullptr || is_deleted(*job) ? nullptr : &job->spec();
}

JobId Planner::id_of(Name name) const {
  if (const auto planned = by_name_.find(name); planned != by_name_.end()) {
    return planned->second->id;
  }
  const LiveJob* job = state_.find_job(name.first, name.second);
  return job == nullptr || by_id_.contains(job->job.id) ? 0 : job->job.id;
}

void Planner::index(Planned& job) {
  const JobSpec& spec = job.draft->spec;
  if (proposal_.vet_job) proposal_.vet_job(*job.draft);
  effort_ -= std::ssize(spec.options->after);
  job.existing = target_ ? target_->replaced : state_.find_job(spec.group, spec.name);
  changes_stored_ = changes_stored_ || job.existing != nullptr;
  if (!by_name_.emplace(Name(spec.group, spec.name), &job).second) {
    throw Error(Cause::invalid,
                Phrase("job_listed_twice", "\"{name}\" appears twice in group {group}", spec.name,
                       spec.group),
                "name");
  }
  if (job.existing == nullptr && !job.draft->id) return;
  job.id = job.existing != nullptr ? job.existing->job.id : *job.draft->id;
  const bool taken = job.existing == nullptr && state_.find_job(job.id) != nullptr;
  if (taken || !by_id_.emplace(job.id, &job).second) {
    throw Error(Cause::conflict, Phrase("job_id_taken", "another job has the id {id}", job.id),
                "id");
  }
  if (job.id <= highest_followed_import) next_id_ = std::max(next_id_, job.id + 1);
}

void Planner::assign_id(Planned& job) {
  while (job.id == 0 && (by_id_.contains(next_id_) || state_.find_job(next_id_) != nullptr))
    ++next_id_;
  if (job.id == 0) by_id_.emplace(job.id = next_id_++, &job);
  if (job.id > highest_job_id) {
    throw Error(Cause::conflict, Phrase("job_ids_used_up", "job ids end at {most}", highest_job_id),
                "id");
  }
}

void Planner::check_and_fill(Planned& job) {
  const JobSpec& spec = job.draft->spec;
  if (state_.find_group(spec.group) == nullptr && !new_groups_.contains(spec.group)) {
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
  fill_from_stored(*job.draft, stored);

  const bool scheduled = spec.schedule.kind() != Schedule::Kind::manual && !spec.paused;
  const Calendar* calendar = calendar_of(spec);
  if (scheduled && !spec.schedule.has_due_times_of(stored.schedule) &&
      !first_due(state_, spec, calendar, job.existing == nullptr)) {
    throw Error(Cause::invalid,
                Phrase("never_fires", "would never fire: it has no due time after now"),
                "schedule");
  }
}

void Planner::check_pool(const Pool& pool) {
  if (!pools_.emplace(pool.name, &pool).second)
    throw Error(Cause::invalid, phrases::repeated(), "name");
  for (const std::string& group : pool.groups.value_or(std::vector<std::string>())) {
    if (state_.find_group(group) != nullptr || new_groups_.contains(group)) continue;
    throw Error(Cause::invalid, phrases::group_not_found(group), "groups");
  }
  const LivePool* stored = state_.find_pool(pool.name);
  if (stored == nullptr || stored->pool.groups == pool.groups) return;
  effort_ -= std::ssize(stored->jobs);
  for (const JobId id : stored->jobs) {
    const JobSpec* user = by_id_.contains(id) ? nullptr : spec_of(id);
    if (user == nullptr || pool.is_open_to(user->group)) continue;
    throw Error(Cause::conflict,
                Phrase("pool_group_in_use", "must keep {group}, whose job \"{job}\" uses the pool",
                       user->group, user->name),
                "groups");
  }
}

void Planner::check_pools_of(Planned& job) {
  const JobSpec& spec = job.draft->spec;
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

void Planner::resolve_upstream(Planned& job) {
  JobSpec& spec = job.draft->spec;
  if (spec.options->after.empty()) return;
  effort_ -= std::ssize(spec.options->after);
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

void Planner::put_in_order(Planned& job) {
  if (!std::exchange(job.ordered, true))
    order_.push_back(static_cast<std::size_t>(&job - jobs_.data()));
}

// A depth-first walk upstream, with its own stack because chains can be long.
void Planner::refuse_cycle(Planned& job) {
  if (path_.empty()) {
    const std::vector<Upstream>& own = job.draft->spec.options->after;
    // A new cycle has a new edge, and is found from the job that has that.
    const bool same_edges =
        job.existing != nullptr && std::ranges::equal(own, job.existing->spec().options->after, {},
                                                      &Upstream::job, &Upstream::job);
    if (own.empty() || same_edges || job.ordered) return put_in_order(job);
    path_.emplace_back(job.id, 0);
    on_path_.insert(job.id);
  }
  for (; !path_.empty() && effort_ >= 0; --effort_) {
    const JobId id = path_.back().first;
    const std::vector<Upstream>& after = spec_of(id)->options->after;
    if (path_.back().second == after.size()) {
      if (const auto planned = by_id_.find(id); planned != by_id_.end())
        put_in_order(*planned->second);
      acyclic_.insert(id);
      on_path_.erase(id);
      path_.pop_back();
      continue;
    }
    const JobId next = after[path_.back().second++].job;
    if (on_path_.contains(next)) throw cycle_error(next);
    if (acyclic_.contains(next) || spec_of(next) == nullptr) continue;
    // No stored job waits for a new one, so only a change to a stored job can close a cycle
    // through stored jobs.
    if (!changes_stored_ && !by_id_.contains(next)) continue;
    path_.emplace_back(next, 0);
    on_path_.insert(next);
  }
}

// Jobs share a flow if some job is upstream of them all, or is one of them.
void Planner::look_at_parents(Planned& job) {
  constexpr std::int64_t most_visited = 256;
  const JobOptions& options = *job.draft->spec.options;
  if (options.join != Join::flow || options.after.size() < 2) return;
  std::int64_t visited = 0;
  std::set<JobId> shared;
  for (const Upstream& parent : options.after) {
    std::set<JobId> ancestors{parent.job};
    for (std::vector<JobId> frontier{parent.job}; !frontier.empty();) {
      const JobSpec* spec = spec_of(frontier.back());
      frontier.pop_back();
      if (spec == nullptr) continue;
      --effort_;
      visited += 1 + std::ssize(spec->options->after);
      if (visited > most_visited) return;
      for (const Upstream& upstream : spec->options->after) {
        if (ancestors.insert(upstream.job).second) frontier.push_back(upstream.job);
      }
    }
    if (&parent == &options.after.front()) shared = ancestors;
    std::erase_if(shared, [&](JobId id) { return !ancestors.contains(id); });
    if (!shared.empty()) continue;
    return job.warnings.edit().push_back(
        {"parents_share_no_flow",
         "no flow has all its upstream jobs, such as {first} and {second}, so it runs after each "
         "alone; join: all would wait for them all",
         options.after.front().name, parent.name});
  }
}

Error Planner::cycle_error(JobId repeated) const {
  const auto name_of_job = [&](JobId id) {
    const JobSpec& spec = *spec_of(id);
    const bool is_own = by_id_.contains(id) || spec.group == spec_of(path_.front().first)->group;
    return is_own ? std::string_view(spec.name) : "(a job of another group)";
  };
  std::vector<std::string_view> names{name_of_job(repeated)};
  for (auto step = path_.rbegin(); step->first != repeated; ++step) {
    names.push_back(name_of_job(step->first));
  }
  names.push_back(names.front());
  return {Cause::invalid,
          Phrase("makes_cycle", "would make a cycle: {jobs}", name_some(names, " → ")), "after"};
}

bool Planner::find_deletions() {
  if (target_ && target_->deleted != nullptr) {
    refuse_orphans(*target_->deleted);
    deletions_.push_back(target_->deleted->job.id);
  }
  for (const std::vector<std::string>& names = proposal_.request.prune; next_ < names.size();
       ++next_, pruning_.reset()) {
    const auto name = pruned_.find(names[next_]);
    // A group may be new, or be named twice.
    if (name == pruned_.end() || name->data() != names[next_].data()) continue;
    const auto& jobs = state_.find_group(*name)->jobs;
    for (pruning_ = pruning_.value_or(jobs.begin()); *pruning_ != jobs.end(); ++*pruning_) {
      if (effort_-- <= 0) return false;
      if (!is_deleted(**pruning_)) continue;
      refuse_orphans(**pruning_);
      deletions_.push_back((*pruning_)->job.id);
    }
  }
  if (!std::ranges::is_sorted(deletions_)) std::ranges::sort(deletions_);
  return true;
}

void Planner::refuse_orphans(const LiveJob& deleted) {
  effort_ -= std::ssize(deleted.extras->dependants);
  std::size_t found = 0;
  std::vector<std::string_view> waiting;
  bool has_strangers = false;
  for (const JobId id : deleted.extras->dependants) {
    // A planned job that still named it has been refused already.
    if (by_id_.contains(id) || is_deleted(state_.jobs.at(id))) continue;
    if (++found > 2 * max_names_in_error) break;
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

void Planner::make_revision(Planned& job) {
  Applied& change = proposal_.applied.emplace_back();
  change.warnings = std::move(job.warnings);
  Job revised{.id = job.id, .created_at = state_.now.wall};
  if (job.existing != nullptr) change.before = revised = job.existing->job;
  effort_ -= static_cast<std::int64_t>(rows_to_store(job.draft->spec));
  if (!revised.spec || *revised.spec != job.draft->spec) {
    ++revised.revision;
    revised.updated_at = state_.now.wall;
    revised.spec = std::make_shared<const JobSpec>(std::move(job.draft->spec));
  }
  change.after = std::move(revised);
}

bool Planner::list_changes() {
  for (; next_ < order_.size(); ++next_) {
    if (effort_-- <= 0) return false;
    const auto& [before, after, warnings] = proposal_.applied[order_[next_]];
    if (before && before->spec == after->spec) continue;
    effort_ -= std::ssize(after->spec->options->after);
    rows += add_change(state_, rollout, *after);
  }
  return true;
}

bool Planner::list_deletions() {
  for (; next_ < deletions_.size(); ++next_) {
    if (effort_-- <= 0) return false;
    const Job& job = state_.jobs.at(deletions_[next_]).job;
    proposal_.applied.push_back({.before = job});
    effort_ -= std::ssize(job.spec->options->after);
    rows += add_change(state_, rollout, {.id = job.id});
  }
  return true;
}

}  // namespace rota::core
