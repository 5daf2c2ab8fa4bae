#include "scheduler/store/salvage.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "common/json_writer.hpp"
#include "common/log.hpp"
#include "scheduler/core/codec.hpp"

namespace rota::store {
namespace {

using RawMembers = std::map<std::string, std::string, std::less<>>;

JobSpec read_members(const RawMembers& members) {
  JsonWriter json;
  json.begin_object();
  for (const auto& [name, value] : members) json.key(name).raw(value);
  return read_job(JsonDocument().parse(json.end_object().take())).spec;
}

RawMembers members_of(const std::string& definition) {
  RawMembers members;
  try {
    JsonDocument().parse(definition).each_member([&](std::string_view name, JsonValue value) {
      members.emplace(name, value.dump());
    });
  } catch (const Error&) {
    members.clear();
  }
  return members;
}

/// Returns the job's spec, to take out what is missing.
JobSpec& damage_job(Job& job, Phrase cause) {
  const auto spec = std::make_shared<JobSpec>(*job.spec);
  if (!spec->options->damage) {
    JsonWriter json;
    write_job_members(json.begin_object(), *spec, JobForm::stored);
    spec->options.edit().damage =
        std::make_shared<Damage>(Damage{std::move(cause), json.end_object().take()});
  }
  job.spec = spec;
  return *spec;
}

/// A damaged job still shows it, but has no due times.
void put_schedule_aside(JobSpec& spec) {
  JsonWriter json;
  std::exchange(spec.schedule, {}).write(json);
  const auto damage = std::make_shared<Damage>(*spec.options->damage);
  damage->schedule = json.take();
  spec.options.edit().damage = damage;
}

Phrase missing_record(std::string_view record) {
  return {"record_missing", "The database has lost {record}. Check the job and save it", record};
}

}  // namespace

JobSpec salvage_job(const std::string& group, const std::string& name,
                    const std::string& definition, const Error& cause) {
  const RawMembers bare{
      {"name", R"("job")"}, {"group", R"("group")"}, {"task", R"({"handler": "unreadable"})"}};
  Damage damage{{"job_unreadable", "Its stored definition cannot be read: {reason}", cause.what()},
                definition};
  RawMembers kept = bare;
  const RawMembers members = members_of(definition);
  // Some members need others, which `for_each` and `max_parallel` find before them.
  std::vector<std::pair<std::string, std::string>> in_order(members.begin(), members.end());
  std::stable_partition(in_order.begin(), in_order.end(), [](const auto& member) {
    return member.first != "for_each" && member.first != "max_parallel";
  });
  for (const auto& [key, value] : in_order) {
    RawMembers trial = kept;
    trial[key] = value;
    try {
      read_members(trial);
      kept[key] = value;
    } catch (const Error&) {
      if (key == "schedule") damage.schedule = value;
    }
  }
  JobSpec spec = read_members(kept);
  spec.group = group;
  spec.name = name;
  spec.options.edit().damage = std::make_shared<Damage>(std::move(damage));
  return spec;
}

void mend_references(Snapshot& snapshot) {
  std::set<std::string, std::less<>> groups;
  for (const Group& group : snapshot.groups) groups.insert(group.name);
  std::set<std::string, std::less<>> pools;
  for (const StoredPool& stored : snapshot.pools) pools.insert(stored.pool.name);
  std::set<std::string, std::less<>> calendars;
  for (const StoredCalendar& stored : snapshot.calendars) calendars.insert(stored.calendar.name);
  const auto lacks_pool = [&](const std::string& name) { return !pools.contains(name); };
  const auto lacks_job = [&](const Upstream& upstream) {
    return !std::ranges::binary_search(snapshot.jobs, upstream.job, {}, &Job::id);
  };

  for (std::size_t i = 0; i < snapshot.jobs.size(); ++i) {
    Job& job = snapshot.jobs[i];
    JobStatus& status = snapshot.job_statuses[i];
    // What was lost has been replaced since, but nobody has looked at the job yet.
    if (const auto& broken = status.trouble->broken;
        broken && broken->code == missing_record("").code)
      damage_job(job, *broken);
    if (std::exchange(status.job, job.id) == 0) damage_job(job, missing_record("its status"));
    if (!groups.contains(job.spec->group)) {
      damage_job(job, missing_record("its group, which has been made again with a new token"));
      if (std::ranges::count(snapshot.remade_groups, job.spec->group, &Group::name) == 0) {
        snapshot.remade_groups.push_back({.name = job.spec->group, .token = random_token()});
      }
    }
    if (std::ranges::any_of(job.spec->options->pools, lacks_pool)) {
      std::erase_if(damage_job(job, missing_record("one of its pools")).options.edit().pools,
                    lacks_pool);
    }
    if (const std::string& calendar = job.spec->schedule.calendar_name();
        !calendar.empty() && !calendars.contains(calendar)) {
      put_schedule_aside(damage_job(job, missing_record("its calendar")));
    }
    if (std::ranges::any_of(job.spec->options->after, lacks_job)) {
      JobOptions& options = damage_job(job, missing_record("a job in its `after`")).options.edit();
      std::erase_if(options.after, lacks_job);
      options.has_for_each = std::ranges::any_of(options.after, &Upstream::lists_items);
    }
    if (const auto& damage = job.spec->options->damage) {
      log::error("job {} ({}/{}) is broken, and will not run: {}", job.id, job.spec->group,
                 printable(job.spec->name), printable(damage->cause.text));
    }
  }
  for (Run& run : snapshot.open_runs) {
    if (std::ranges::any_of(run.details->pools, lacks_pool))
      std::erase_if(run.details.edit().pools, lacks_pool);
  }
}

}  // namespace rota::store
