#include "scheduler/xxl_job/import.hpp"

#include <fmt/core.h>

#include "scheduler/core/zone.hpp"
#include "scheduler/xxl_job/import_plan.hpp"
#include "scheduler/xxl_job/job_fields.hpp"
#include "scheduler/xxl_job/messages.hpp"

namespace rota::xxl_job {
namespace {

/// `stored` is the group as Rota has it, or null.
Json planned_group(const SourceGroup& from, Json stored, const ImportOptions& options,
                   Notes& notes) {
  const auto note = [&](const char* text) { notes[text].push_back("group " + from.name); };
  const bool is_new = stored.is_null();
  Json group = is_new ? Json{{"name", from.name}} : std::move(stored);
  if (!is_new && group["ring"]["scheme"] != "xxl-job" && group["status"]["jobs"] > 0) {
    note("It now uses the xxl-job ring, so the jobs that it already had may change executor");
  }
  if (text_in(group["ring"], "scheme") != "xxl-job") group["ring"] = {{"scheme", "xxl-job"}};
  group["description"] = from.title;
  group["addresses"] = Json::array();
  for (const std::string& address : from.addresses) {
    group["addresses"].push_back(executor_url(address));
  }
  const std::string& token = from.token.empty() ? options.access_token : from.token;
  const bool weak = token.empty() || token == "default_token";
  if (!weak) group["token"] = token;
  if (token.empty() && is_new) {
    note(
        "The database has no access token, so one is generated: set it on the executors, or "
        "import again with theirs in ROTA_ACCESS_TOKEN");
  } else if (weak && !token.empty()) {
    note(
        "Its access token is the public default, which Rota refuses: give the executors the "
        "group's generated token");
  }
  if (!std::ranges::is_sorted(from.addresses)) {
    note(
        "Its addresses are taken in sorted order, which changes first, last, failover, busyover "
        "and shard numbers");
  }
  if (from.name != from.app) note("Its app name is another group's too, so its id is appended");
  return group;
}

Json planned_groups(const Rest& rest, const Source& source, const ImportPlan& plan,
                    const ImportOptions& options, Notes& notes) {
  std::map<std::string, Json> stored;
  for (Json& group : rest.all("/groups")) stored[group["name"]] = group;
  std::set<std::string> seen;
  Json groups = Json::array();
  for (const auto& [id, group] : source.groups) {
    if (!seen.insert(group.name).second) {
      notes["Groups with the same app name and executors became one"].push_back("group " +
                                                                                group.name);
    } else if (plan.moved_groups().contains(group.name)) {
      notes["Already cut over, so its settings and jobs are left as they are"].push_back(
          "group " + group.name);
    } else {
      groups.push_back(planned_group(group, stored[group.name], options, notes));
    }
  }
  return groups;
}

/// Says which of XXL-JOB's jobs or groups a refusal of `jobs[3]` or `groups[0]` is about.
Error in_source_terms(const Error& error, const Json& request) {
  const std::string& field = error.field();
  const std::size_t open = field.find('[');
  if (open == std::string::npos) return error;
  const Json& item = request.at(field.substr(0, open)).at(std::stoul(field.substr(open + 1)));
  const std::string subject = item.contains("labels")
                                  ? "job " + text_in(item["labels"], old_id_label)
                                  : "group " + text_in(item, "name");
  const std::string part = field.substr(std::min(field.size(), field.find(']') + 2));
  return {error.cause(),
          fmt::format("nothing was imported: {}: {}: {}{}", subject, part, error.message(),
                      part.ends_with("id") ? ". With --renumber, jobs get new ids" : "")};
}

Json apply_import(const Rest& rest, Json& request, bool dry_run) {
  request["dry_run"] = dry_run;
  try {
    return rest.send("POST", "/jobs/apply", request);
  } catch (const Error& error) {
    throw in_source_terms(error, request);
  }
}

/// The group ids that management calls use, and the zone that their cron expressions are in.
Json group_records(const Rest& rest, const Source& source, const std::string& timezone,
                   Notes& notes) {
  const Json known = rest.get("/xxl-job/groups").at("items");
  Json records = Json::array();
  for (const auto& entry : source.groups) {
    const std::string& name = entry.second.name;
    const bool taken = std::ranges::any_of(known, [&](const Json& record) {
      return record["id"] == entry.first && record["name"] != name;
    });
    if (taken) {
      notes["Its id is another group's, so management calls must look up its new one"].push_back(
          "group " + name);
    } else {
      records.push_back({{"id", entry.first}, {"name", name}, {"timezone", timezone}});
    }
  }
  return records;
}

void summarise(ImportReport& report, const ImportPlan& plan, const Json& result) {
  report.created = result["created"];
  report.updated = result["updated"];
  report.unchanged = result["unchanged"];
  std::map<std::string, ImportReport::Group> groups;
  for (const Json& group : result["groups"]) groups[group["name"]].token = text_in(group, "token");
  auto applied = result["jobs"].begin();
  for (const auto& [old_id, job] : plan.jobs()) {
    ImportReport::Group& group = groups[job["group"]];
    ++group.jobs;
    if (job["labels"][stage_label] == "running") ++group.to_resume;
    const Json& id = (*applied++)["id"];
    if (!id.is_null() && id != old_id) report.new_ids[old_id] = id;
  }
  for (auto& [name, group] : groups) {
    group.name = name;
    report.groups.push_back(std::move(group));
  }
}

}  // namespace

ImportReport import_source(const Rest& rest, const Source& source, const ImportOptions& options) {
  Zone::named(options.timezone);
  ImportReport report;
  const Json stored = rest.all("/jobs");
  const ImportPlan plan(source, stored, options, report.notes);
  Json request = {{"groups", planned_groups(rest, source, plan, options, report.notes)},
                  {"jobs", Json::array()}};
  for (const auto& [id, job] : plan.jobs()) request["jobs"].push_back(job);
  const Json records = group_records(rest, source, options.timezone, report.notes);
  const std::vector addresses(plan.alarm_addresses().begin(), plan.alarm_addresses().end());
  if (!addresses.empty()) {
    report.notes["Alarms are sent once there is an email channel named `smtp`"] = addresses;
  }

  // What has to be done besides the one atomic call waits until that is known to be acceptable.
  Json result = apply_import(rest, request, true);
  if (!options.dry_run) {
    raise_run_ids(rest, source);
    ensure_channels(rest, addresses);
    result = apply_import(rest, request, false);
    rest.send("POST", "/xxl-job/groups", {{"items", records}});
  }
  summarise(report, plan, result);
  return report;
}

}  // namespace rota::xxl_job
