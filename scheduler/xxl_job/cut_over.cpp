#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "scheduler/xxl_job/import.hpp"

namespace rota::xxl_job {
namespace {

/// The ids of the source's enabled jobs in the groups that go by this name in Rota.
std::set<std::int64_t> enabled_in(const Source& source, const std::string& name) {
  std::set<std::int64_t> groups;
  for (const auto& [id, group] : source.groups) {
    if (group.name == name) groups.insert(id);
  }
  if (groups.empty()) {
    throw Error(Cause::not_found, fmt::format("the XXL-JOB database has no group \"{}\"", name));
  }
  std::set<std::int64_t> enabled;
  for (const auto& [id, job] : source.jobs) {
    if (is_enabled(job) && groups.contains(job.number("jobGroup", 0))) {
      enabled.insert(id);
    }
  }
  return enabled;
}

}  // namespace

void raise_run_ids(const Rest& rest, const Source& source) {
  // The old admin goes on handing out ids for the groups that it still runs.
  constexpr std::int64_t margin = 100'000'000;
  rest.send("POST", "/cluster/raise-run-ids", {{"floor", source.highest_log_id + margin}});
}

CutOver cut_over(const Rest& rest, const Source& source, const std::string& group, bool dry_run) {
  std::set<std::int64_t> not_imported = enabled_in(source, group);
  const Json status = rest.get("/groups/" + http::url_encode(group)).at("status");
  CutOver result;
  std::vector<std::int64_t> still_enabled;
  Json jobs = Json::array();
  for (Json& job : rest.all("/jobs?group=" + http::url_encode(group))) {
    const std::int64_t old_id = old_id_of(job, source);
    if (old_id == 0) continue;
    not_imported.erase(old_id);
    const auto row = source.jobs.find(old_id);
    if (row != source.jobs.end() && is_enabled(row->second)) still_enabled.push_back(old_id);
    const std::string stage = text_in(job["labels"], stage_label);
    if (stage == "moved") continue;
    if (stage == "running") {
      job["paused"] = false;
      result.resumed.push_back(job["name"]);
    }
    job["labels"][stage_label] = "moved";
    jobs.push_back(std::move(job));
  }
  if (!still_enabled.empty()) {
    throw Error(Cause::conflict,
                fmt::format("nothing was resumed, since both schedulers would fire: stop these "
                            "jobs in XXL-JOB first: {}",
                            fmt::join(still_enabled, ", ")));
  }
  for (const std::int64_t id : not_imported) {
    result.notes["Enabled in XXL-JOB but not imported; import again"].push_back(
        fmt::format("job {}", id));
  }
  if (status["executors"].value("online", 0) == 0) {
    result.notes["No executor is online; point them at Rota"].push_back("group " + group);
  }
  if (!dry_run) raise_run_ids(rest, source);
  rest.send("POST", "/jobs/apply", {{"jobs", jobs}, {"dry_run", dry_run}});
  return result;
}

}  // namespace rota::xxl_job
