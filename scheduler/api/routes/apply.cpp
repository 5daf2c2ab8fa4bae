#include <fmt/core.h>

#include <map>
#include <set>
#include <unordered_set>

#include "common/phrases.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/views/changes.hpp"
#include "scheduler/api/views/views.hpp"
#include "scheduler/core/codec.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

/// Past this many changed jobs, the audit log gets an entry for each group instead of each job.
constexpr std::size_t most_audited_jobs = 1000;
/// Past this many rows' worth of changed jobs, its entries do not name the fields that changed.
constexpr std::size_t most_rows_compared = 4000;
constexpr std::size_t most_edges = 1'000'000;
constexpr std::size_t most_dates = 50'000;

enum class Effect : std::uint8_t { created, updated, unchanged, deleted };
constexpr auto names_of(Effect) {
  return std::to_array<std::string_view>({"created", "updated", "unchanged", "deleted"});
}
using EffectCounts = std::map<Effect, std::size_t>;

/// A group, a pool or a calendar.
struct AppliedByName {
  std::string name;
  Effect effect = Effect::unchanged;
  FieldChanges changes;
  std::string generated_token;
};

/// One call, from its body to its report.
struct Application : Proposal {
  /// The `import_id`s that a job has or had.
  std::unordered_set<JobId> used_ids;
  std::vector<AppliedByName> groups;
  std::vector<AppliedByName> pools;
  std::vector<AppliedByName> calendars;
};

Effect effect_of(const Applied& job) {
  if (!job.before) return Effect::created;
  if (!job.after) return Effect::deleted;
  return job.before->spec == job.after->spec ? Effect::unchanged : Effect::updated;
}

/// The job as it is afterwards, or as it last was.
const Job& latest(const Applied& job) { return job.after ? *job.after : job.before.value(); }

FieldChanges changes_to(const Applied& job) {
  return job.before && job.after ? compare(*job.before->spec, *job.after->spec) : FieldChanges();
}

ApplyRequest read_apply(JsonValue json) {
  const JsonMembers body(json, {"groups", "pools", "calendars", "jobs", "dry_run", "prune"});
  ApplyRequest request;
  if (const auto groups = body.find("groups")) {
    std::set<std::string> names;
    each_item_up_to(*groups, 10'000, [&](JsonValue group) {
      request.groups.push_back(read_group(group));
      if (!names.insert(request.groups.back().name).second)
        group.at("name").fail(phrases::repeated());
    });
  }
  if (const auto pools = body.find("pools")) {
    each_item_up_to(*pools, 10'000,
                    [&](JsonValue pool) { request.pools.push_back(read_pool(pool)); });
  }
  if (const auto calendars = body.find("calendars")) {
    std::size_t dates = 0;
    each_item_up_to(*calendars, 1000, [&](JsonValue json_calendar) {
      const Calendar& calendar = request.calendars.emplace_back(read_calendar(json_calendar));
      dates += calendar.holidays.size() + calendar.workdays.size();
      if (dates <= most_dates) return;
      json_calendar.fail(
          Phrase("too_many_dates", "an apply may have at most {limit} dates in all", most_dates));
    });
  }
  if (const auto jobs = body.find("jobs")) {
    std::size_t edges = 0;
    each_item_up_to(*jobs, 100'000, [&](JsonValue job) {
      edges += request.jobs.emplace_back(read_job(job)).spec.options->after.size();
      if (edges <= most_edges) return;
      job.at("after").fail(Phrase("too_many_edges",
                                  "an apply may have at most {limit} entries of `after` in all",
                                  most_edges));
    });
  }
  if (const auto prune = body.find("prune")) {
    each_item_up_to(*prune, 10'000,
                    [&](JsonValue name) { request.prune.push_back(name.text(64)); });
  }
  // A failed export must neither pass for a success nor prune everything.
  if (!body.find("jobs") &&
      (!request.prune.empty() ||
       !(body.find("groups") || body.find("pools") || body.find("calendars")))) {
    throw Error(Cause::invalid, Phrase("jobs_required", "is required; give [] if there are none"),
                "jobs");
  }
  if (const auto dry_run = body.find("dry_run")) request.dry_run = dry_run->boolean();
  return request;
}

/// Calls `check` for each item, and puts the item's place on an Error that it throws.
template <class Item, class Check>
void check_each(std::string_view list, std::vector<Item>& items, Check check) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    try {
      check(items[i]);
    } catch (const Error& error) {
      throw error.within(fmt::format("{}[{}]", list, i));
    }
  }
}

AppliedByName prepare_group(const Call& call, const Scheduler& core, Group& group) {
  const Group* stored = core.find_group(group.name);
  if (stored == nullptr) {
    call.require(Role::administrator, all_groups);
    AppliedByName created{group.name, Effect::created};
    if (group.token.empty()) created.generated_token = group.token = random_token();
    return created;
  }
  call.require(Role::viewer, group.name);
  check_limits(call, *stored, group);
  // An operator may apply a file that repeats a group, but may not test guesses of its token.
  FieldChanges changes = compare(*stored, group);
  if (!changes.empty() || !group.token.empty()) call.require(Role::administrator, group.name);
  return {group.name, changes.empty() ? Effect::unchanged : Effect::updated, std::move(changes)};
}

AppliedByName prepare_pool(const Call& call, const Scheduler& core, const Pool& pool) {
  const Pool* stored = core.find_pool(pool.name);
  if (stored != nullptr && *stored == pool && may_see(call, pool)) return {pool.name};
  call.require(Role::administrator, all_groups);
  if (stored == nullptr) return {pool.name, Effect::created};
  return {pool.name, Effect::updated, compare(*stored, pool)};
}

AppliedByName prepare_calendar(const Call& call, const Scheduler& core, const Calendar& calendar) {
  const Calendar* stored = core.find_calendar(calendar.name);
  if (stored != nullptr && *stored == calendar) return {calendar.name};
  call.require(Role::administrator, all_groups);
  if (stored == nullptr) return {calendar.name, Effect::created};
  return {calendar.name, Effect::updated, compare(*stored, calendar)};
}

void vet_all_but_jobs(const Call& call, const Scheduler& core, Application& application) {
  ApplyRequest& request = application.request;
  check_each("groups", request.groups,
             [&](Group& group) { application.groups.push_back(prepare_group(call, core, group)); });
  check_each("pools", request.pools, [&](const Pool& pool) {
    application.pools.push_back(prepare_pool(call, core, pool));
  });
  check_each("calendars", request.calendars, [&](const Calendar& calendar) {
    application.calendars.push_back(prepare_calendar(call, core, calendar));
  });
  check_each("prune", request.prune, [&](const std::string& group) { call.require(group); });
}

void vet_job(const Call& call, const Scheduler& core, const Application& application,
             const JobDraft& draft) {
  if (!draft.id && call.allowed_in(all_groups)) return;
  const Job* before = core.find_job(draft.spec.group, draft.spec.name);
  require_rights_for(call, core, draft.spec, before);
  if (!draft.id) return;
  call.require(Role::administrator, all_groups);
  if (before == nullptr && application.used_ids.contains(*draft.id)) {
    throw Error(Cause::conflict,
                Phrase("job_id_used", "another job has or had the id {job}", *draft.id),
                "import_id");
  }
}

void audit_applied_jobs(Change& change, const std::vector<Applied>& jobs) {
  std::vector<const Applied*> changed;
  for (const Applied& job : jobs) {
    if (effect_of(job) != Effect::unchanged) changed.push_back(&job);
  }
  std::map<std::string_view, EffectCounts> by_group;
  std::size_t compared = 0;
  for (const Applied* job : changed) {
    if (changed.size() > most_audited_jobs) {
      ++by_group[latest(*job).spec->group][effect_of(*job)];
    } else {
      const char* name = !job->before ? "job.create" : job->after ? "job.update" : "job.delete";
      compared += rows_to_store(*latest(*job).spec);
      change.audit(
          job_action(name, latest(*job),
                     compared <= most_rows_compared ? changed_fields(changes_to(*job)) : ""));
    }
  }
  for (auto& [group, counts] : by_group) {
    change.audit({"job.apply", std::string(group), std::string(group), 0,
                  fmt::format("{} created, {} updated, {} deleted", counts[Effect::created],
                              counts[Effect::updated], counts[Effect::deleted])});
  }
}

void audit_application(Change& change, const Application& application) {
  const auto audit_named = [&](const std::string& kind, const std::vector<AppliedByName>& all) {
    for (const AppliedByName& each : all) {
      if (each.effect == Effect::unchanged) continue;
      change.audit({kind + (each.effect == Effect::created ? ".create" : ".update"),
                    kind == "group" ? each.name : "", each.name, 0, changed_fields(each.changes)});
    }
  };
  audit_named("group", application.groups);
  audit_named("pool", application.pools);
  audit_named("calendar", application.calendars);
  audit_applied_jobs(change, application.applied);
}

void write_application(JsonWriter& json, const Application& application) {
  const bool dry_run = application.request.dry_run;
  EffectCounts counts;
  for (const Applied& job : application.applied) ++counts[effect_of(job)];
  json.field("dry_run", dry_run);
  for (const auto effect : {Effect::created, Effect::updated, Effect::unchanged, Effect::deleted}) {
    json.field(name_of(effect), counts[effect]);
  }
  const auto write_named = [&](JsonWriter&, const AppliedByName& applied) {
    json.field("name", applied.name).field("action", applied.effect);
    if (applied.effect == Effect::updated) write_changes(json, applied.changes);
    if (!dry_run) json.field_if_set("token", applied.generated_token);
  };
  write_objects(json, "groups", application.groups, write_named);
  write_objects(json, "pools", application.pools, write_named);
  write_objects(json, "calendars", application.calendars, write_named);
  write_objects(json, "jobs", application.applied, [&](JsonWriter&, const Applied& applied) {
    const Job& job = latest(applied);
    json.field("id", unless_empty(dry_run && !applied.before ? 0 : job.id));
    json.field("group", job.spec->group).field("name", job.spec->name);
    json.field("action", effect_of(applied));
    if (effect_of(applied) == Effect::updated) write_changes(json, changes_to(applied));
    write_warnings(json, *applied.warnings);
  });
}

/// The apply has been accepted, so it is reported even if this scheduler cannot see it through.
void report_when_made(Call& call, std::shared_ptr<Application> application) {
  auto last_change = [application](const Scheduler&) { return Lookup{.proposal = application}; };
  // The report takes the last reference, so that a worker frees all this.
  const auto held = std::make_shared<std::shared_ptr<Application>>(std::move(application));
  const auto report = [self = call.shared_from_this(), held] {
    self->run(self->finish([&call = *self, held] {
      const std::shared_ptr<Application> made = std::move(*held);
      call.send(object_response(*made, write_application));
    }));
  };
  call.context().services.engine.submit_with_lookup(
      std::move(last_change), [report](Turn&) -> Engine::Answer { return report; },
      [report](const Error&) { report(); });
}

void post_apply(Call& call) {
  const auto application = std::make_shared<Application>(Application{{read_apply(call.body())}});
  application->request.actor = call.caller().actor();
  call.read([&call, application](store::Connection& db) {
    application->room = store::room_left(db);
    for (const JobDraft& draft : application->request.jobs) {
      if (draft.id && store::job_id_used(db, *draft.id)) application->used_ids.insert(*draft.id);
    }
    const auto propose = [&call, application](const Scheduler& core) {
      Application& own = *application;
      own.vet = [&] { vet_all_but_jobs(call, core, own); };
      own.vet_job = [&](const JobDraft& draft) { vet_job(call, core, own, draft); };
      Lookup lookup{.proposal = application};
      for (const JobDraft& draft : own.request.jobs) lookup.rows += rows_to_store(draft.spec);
      return lookup;
    };
    call.change(propose, [&call, application](Change& change) -> Call::Step {
      change.core.apply(*application);
      if (!application->request.dry_run) audit_application(change, *application);
      return [&call, application] { report_when_made(call, application); };
    });
  });
}

}  // namespace

Routes apply_routes() {
  return {{"POST", "/jobs/apply", group_operator, post_apply, {}, 128 << 20}};
}

}  // namespace rota::api
