#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "common/phrases.hpp"
#include "scheduler/core/zone.hpp"
#include "scheduler/xxl_job/console.hpp"
#include "scheduler/xxl_job/job_fields.hpp"

namespace rota::xxl_job::console {
namespace {

std::string job_path(std::int64_t id) { return fmt::format("/jobs/{}", id); }

void save_job(const Rest& rest, const Json& job) {
  rest.send("PUT", job_path(job["id"]), job,
            {{"If-Match", fmt::format("\"{}\"", text_in(job, "revision"))}});
}

void give_unused_name(const Rest& rest, Json& job, const std::string& description) {
  const std::string wanted = job_name_for(description);
  std::set<std::string> taken;
  rest.each(fmt::format("/jobs?form=brief&group={}&q={}", http::url_encode(text_in(job, "group")),
                        http::url_encode(wanted)),
            [&](const Json& other) {
              if (other["id"] != job.value("id", 0)) taken.insert(text_in(other, "name"));
              return true;
            });
  std::string name = wanted;
  for (int copy = 2; taken.contains(name); ++copy) name = fmt::format("{}-{}", wanted, copy);
  set_name(job, name, description);
}

Json all_children(const Rest& rest) {
  return rest.all(fmt::format("/jobs?label={}%3Dtrue", child_label));
}

/// The jobs to store so that exactly `wanted` are the children of `parent`.
Json changed_children(const Rest& rest, std::int64_t parent, std::set<std::int64_t> wanted) {
  const auto is_parent = [&](const Json& upstream) { return upstream["id"] == parent; };
  wanted.erase(parent);
  Json changed = Json::array();
  for (Json& child : all_children(rest)) {
    Json::array_t after = child["after"];
    if (std::erase_if(after, is_parent) == 0 || wanted.erase(child["id"]) > 0) continue;
    set_parents(child, after);
    changed.push_back(std::move(child));
  }
  for (const std::int64_t id : wanted) {
    Json child = rest.get(job_path(id));
    Json::array_t after = child["after"];
    std::erase_if(after, is_parent);
    after.push_back(parent);
    set_parents(child, after);
    changed.push_back(std::move(child));
  }
  return changed;
}

void apply_jobs(const Rest& rest, const Json& jobs, bool dry_run = false) {
  if (!jobs.empty()) rest.send("POST", "/jobs/apply", {{"jobs", jobs}, {"dry_run", dry_run}});
}

std::set<std::int64_t> child_ids(const Form& form) {
  std::set<std::int64_t> ids;
  for (const std::string& id : form.list("childJobId")) {
    ids.insert(Form{{{"childJobId", id}}}.id("childJobId"));
  }
  return ids;
}

std::string description_in(const Form& form) {
  return form.word(form.has("jobDesc") ? "jobDesc" : "name");
}

/// Only what differs from the job as the console lists it is set, so that a job that is read and
/// sent back keeps the settings that XXL-JOB cannot express.
void edit_job(const Rest& rest, Json& job, const Form& given) {
  const Json info = job_info(job);
  Form changed;
  for (const auto& [name, value] : given.values) {
    if (value != text_in(info, name)) changed.values.emplace(name, value);
  }
  Form merged = given;
  for (const char* name : {"glueType", "glueSource", "executorHandler", "scheduleConf"}) {
    merged.values.emplace(name, text_in(info, name));
  }
  if (changed.has("scheduleConf")) merged.values.emplace("scheduleType", info["scheduleType"]);

  const GroupIds groups(rest);
  if (!given.word("jobGroup").empty()) job["group"] = groups.name_of(given.id("jobGroup"));
  const std::string description = description_in(given);
  if (!description.empty() && description != info["jobDesc"]) {
    give_unused_name(rest, job, description);
  }
  if (changed.has("glueType") || changed.has("glueSource") || changed.has("executorHandler")) {
    job["task"] = task_of(merged);
  }
  if (changed.has("scheduleType") || changed.has("scheduleConf") || changed.has("jobCron")) {
    const std::string own_zone = text_in(stated_schedule(job), "timezone");
    set_schedule(
        job, schedule_of(merged, own_zone.empty() ? groups.timezone_of(job["group"]) : own_zone));
  }
  set_policies(job, changed);
  ensure_channels(rest, changed.list("alarmEmail"));
}

Json update_except(const AdminCall& call, std::initializer_list<const char*> ignored) {
  Form given = call.form;
  for (const char* name : ignored) given.values.erase(name);
  const std::int64_t id = given.id("id");
  Json job = call.rest.get(job_path(id));
  const Json children =
      given.has("childJobId") ? changed_children(call.rest, id, child_ids(given)) : Json::array();
  apply_jobs(call.rest, children, true);
  edit_job(call.rest, job, given);
  save_job(call.rest, job);
  apply_jobs(call.rest, children);
  return nullptr;
}

Json switch_job(const AdminCall& call, bool running) {
  const std::string path = job_path(target_id(call.form));
  Json job = call.rest.get(path);
  if (!job["labels"].contains(child_label)) {
    call.rest.send("POST", path + (running ? "/resume" : "/pause"), nullptr);
  } else {
    set_running(job, running);
    save_job(call.rest, job);
  }
  return nullptr;
}

}  // namespace

Json add_job(const AdminCall& call) {
  const Form& form = call.form;
  const GroupIds groups(call.rest);
  const std::string group = groups.name_of(form.id("jobGroup"));
  if (description_in(form).empty()) throw Error(Cause::invalid, phrases::required(), "jobDesc");
  Json job = new_job(group);
  give_unused_name(call.rest, job, description_in(form));
  job["task"] = task_of(form);
  job["schedule"] = schedule_of(form, groups.timezone_of(group));
  job["paused"] = form.number("triggerStatus", 0) != 1;
  set_policies(job, form);
  const std::set<std::int64_t> children = child_ids(form);
  ensure_channels(call.rest, form.list("alarmEmail"));
  const std::int64_t id = call.rest.send("POST", "/jobs", job).at("id");
  try {
    if (!children.empty()) apply_jobs(call.rest, changed_children(call.rest, id, children));
  } catch (const Error& error) {
    call.rest.send("DELETE", job_path(id), nullptr);
    throw Error(error.cause(), error.phrase(), "childJobId");
  }
  return std::to_string(id);
}

Json update_job(const AdminCall& call) { return update_except(call, {"glueType", "glueSource"}); }

Json update_job_settings(const AdminCall& call) {
  return update_except(call, {"glueType", "glueSource", "childJobId", "jobGroup"});
}

Json save_script(const AdminCall& call) {
  Json job = call.rest.get(job_path(call.form.id("id")));
  if (!job["task"].contains("script"))
    throw Error(Cause::invalid, Phrase("xxl_job_no_script", "this job has no script"));
  job["task"]["script"] = call.form.text("glueSource");
  save_job(call.rest, job);
  return nullptr;
}

Json remove_job(const AdminCall& call) {
  const std::int64_t id = target_id(call.form);
  try {
    call.rest.send("DELETE", job_path(id), nullptr);
  } catch (const Error& error) {
    if (error.cause() == Cause::not_found) return nullptr;
    if (error.cause() != Cause::conflict) throw;
    apply_jobs(call.rest, changed_children(call.rest, id, {}));
    call.rest.send("DELETE", job_path(id), nullptr);
  }
  return nullptr;
}

Json start_job(const AdminCall& call) { return switch_job(call, true); }

Json stop_job(const AdminCall& call) { return switch_job(call, false); }

Json trigger_job(const AdminCall& call) {
  // As in XXL-JOB, an absent parameter means an empty one, not the job's own.
  Json body = {{"params", call.form.text("executorParam")}};
  if (const auto addresses = call.form.list("addressList"); !addresses.empty()) {
    body["executors"] = addresses;
  }
  call.rest.send("POST", job_path(call.form.id("id")) + "/trigger", body);
  return nullptr;
}

Json next_trigger_times(const AdminCall& call) {
  Form form = call.form;
  form.values.emplace("jobCron", form.text("cron"));
  const std::string zone = GroupIds(call.rest).timezone_of("");
  const Json schedule = schedule_of(form, zone);
  Json times = Json::array();
  if (schedule.is_null()) return times;
  const Json preview =
      call.rest.send("POST", "/schedules/preview", {{"schedule", schedule}, {"count", 5}});
  for (const Json& stamp : preview["times"]) {
    const Time time = parse_time(stamp.get<std::string>());
    const std::string local = format_time(time + Zone::named(zone).span_at(time).offset);
    times.push_back(local.substr(0, 10) + " " + local.substr(11, 8));
  }
  return times;
}

Json list_jobs(const AdminCall& call) {
  const Form& form = call.form;
  const GroupIds groups(call.rest);
  const std::string description = description_in(form);
  std::string path = "/jobs?sort=-id";
  if (!description.empty()) path += "&q=" + http::url_encode(description);
  if (const std::int64_t group = form.number("jobGroup", 0); group > 0) {
    path += "&group=" + http::url_encode(groups.name_of(group));
  }
  std::map<std::int64_t, std::vector<std::int64_t>> children;
  for (const Json& child : all_children(call.rest)) {
    for (const Json& parent : child["after"]) children[parent["id"]].push_back(child["id"]);
  }
  const std::int64_t status = form.number("triggerStatus", -1);
  Page page(form);
  call.rest.each(path, [&](const Json& job) {
    Json info = job_info(job);
    const bool wanted =
        (status < 0 || info["triggerStatus"] == status) &&
        std::ranges::all_of(std::array{"jobDesc", "name", "executorHandler", "author"},
                            [&](auto key) { return matches(form, key, info[key]); });
    if (!wanted) return true;
    page.add([&] {
      info["jobGroup"] = groups.id_of(job["group"]);
      info["childJobId"] = fmt::format("{}", fmt::join(children[job["id"]], ","));
      return info;
    });
    return true;
  });
  return page.reply();
}

}  // namespace rota::xxl_job::console
