#include "scheduler/xxl_job/import_plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "common/json_reader.hpp"
#include "scheduler/core/schedule.hpp"
#include "scheduler/xxl_job/job_fields.hpp"
#include "scheduler/xxl_job/messages.hpp"

namespace rota::xxl_job {
namespace {

/// Zero unless it is a number.
std::int64_t loose_id(std::string_view text) {
  std::int64_t id = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), id);
  return parsed.ptr == text.end() ? id : 0;
}

bool has_moved(const Json& job) { return text_in(job["labels"], stage_label) == "moved"; }

}  // namespace

std::int64_t old_id_of(const Json& job, const Source& source) {
  const std::int64_t id = loose_id(text_in(job["labels"], old_id_label));
  const auto row = source.jobs.find(id);
  const bool another = row != source.jobs.end() &&
                       row->second.word("addTime") != text_in(job["labels"], added_label);
  return another ? 0 : id;
}

ImportPlan::ImportPlan(const Source& source, const Json& stored, const ImportOptions& options,
                       Notes& notes)
    : source_(source), options_(options), notes_(notes) {
  match_stored(stored);
  for (const auto& [id, row] : source.jobs) add_job(id, row);
  name_new_jobs(stored);
  claim_ids(stored);
  link_children();
  set_stages();
}

void ImportPlan::note(std::int64_t job, const std::string& text) {
  notes_[text].push_back(fmt::format("job {}", job));
}

void ImportPlan::match_stored(const Json& stored) {
  std::set<std::string> groups;
  for (const auto& [id, group] : source_.groups) groups.insert(group.name);
  for (const Json& job : stored) {
    const std::int64_t old_id = old_id_of(job, source_);
    if (old_id == 0 || !groups.contains(job["group"])) continue;
    earlier_.emplace(old_id, &job);
    if (has_moved(job)) {
      moved_groups_.insert(text_in(job, "group"));
    } else if (!source_.jobs.contains(old_id)) {
      note(old_id, "Deleted in XXL-JOB since an earlier import, and left in Rota");
    }
  }
}

void ImportPlan::add_job(std::int64_t id, const Form& row) {
  const auto earlier = earlier_.find(id);
  if (earlier != earlier_.end() && has_moved(*earlier->second)) return;
  const auto group = source_.groups.find(row.number("jobGroup", 0));
  if (group == source_.groups.end()) return note(id, "Not imported: its group no longer exists");
  // Most likely it has been deleted in Rota since the cut-over.
  if (earlier == earlier_.end() && moved_groups_.contains(group->second.name) && !is_enabled(row)) {
    return note(id, "Not imported: it is stopped, and its group has been cut over");
  }
  Json job = earlier != earlier_.end() ? *earlier->second : new_job(group->second.name);
  if (job["group"] != group->second.name) {
    note(id, "In another group in XXL-JOB since an earlier import; move it in Rota too");
  }
  try {
    translate(id, row, job);
  } catch (const Error& error) {
    return note(id,
                fmt::format("Not imported, since XXL-JOB cannot run it either: {}", error.what()));
  }
  jobs_.emplace(id, std::move(job));
}

void ImportPlan::translate(std::int64_t id, Form row, Json& job) {
  job["task"] = task_of(row);
  std::vector<std::string> addresses = row.list("alarmEmail");
  if (std::erase_if(addresses, std::not_fn(is_email_address)) > 0) {
    note(id, "An alarm address that is not a plain email address was left out");
  }
  alarm_addresses_.insert(addresses.begin(), addresses.end());
  row.values["alarmEmail"] = fmt::format("{}", fmt::join(addresses, ","));
  for (const char* nullable : {"author", "executorParam"}) row.values.emplace(nullable, "");
  const std::string block = row.word("executorBlockStrategy");
  if (block != "DISCARD_LATER" && block != "COVER_EARLY") {
    row.values["executorBlockStrategy"] = "SERIAL_EXECUTION";
  }
  if (row.word("misfireStrategy") != "FIRE_ONCE_NOW") row.values["misfireStrategy"] = "DO_NOTHING";
  set_policies(job, row);
  set_schedule(job, usable_schedule(id, row));

  job["labels"][old_id_label] = std::to_string(id);
  if (row.has("addTime")) job["labels"][added_label] = row.word("addTime");
  if (job["task"].contains("script") && row.word("glueUpdatetime") >= "1971") {
    job["labels"][std::string(glue_label)] =
        glue_label_value(ScriptTask{job["task"]["script"]},
                         parse_local_time(row.word("glueUpdatetime"), options_.timezone));
  }
  if (row.word("executorRouteStrategy").empty()) note(id, "It had no route, and now has `first`");
  if (job["retry"]["max"] > 0) note(id, "Retries wait 10 s, and then twice as long each time");
  if (job["route"] == "broadcast" && !row.list("childJobId").empty()) {
    note(id, "Its children run once, after all its shards, instead of after each shard");
  }
}

Json ImportPlan::usable_schedule(std::int64_t id, const Form& row) {
  try {
    Json schedule = schedule_of(row, options_.timezone);
    if (schedule.is_null()) return schedule;
    JsonDocument document;
    const Time now = wall_now();
    if (Schedule::read(document.parse(to_text(schedule))).next_after(now, now)) return schedule;
    note(id, "Imported without its schedule, which has no more due times");
  } catch (const Error& error) {
    note(id, fmt::format("Imported without its schedule: {}", error.what()));
  }
  return nullptr;
}

void ImportPlan::name_new_jobs(const Json& stored) {
  using Name = std::pair<std::string, std::string>;
  const auto description = [&](std::int64_t id) { return source_.jobs.at(id).word("jobDesc"); };
  std::map<Name, int> uses;
  for (const Json& job : stored) ++uses[{job["group"], job["name"]}];
  for (const auto& [id, job] : jobs_) {
    if (!earlier_.contains(id)) ++uses[{job["group"], job_name_for(description(id))}];
  }
  for (auto& [id, job] : jobs_) {
    if (earlier_.contains(id)) {
      set_name(job, text_in(job, "name"), description(id));
      continue;
    }
    Name name{job["group"], job_name_for(description(id))};
    if (uses[name] > 1) {
      do {
        name.second += fmt::format("-{}", id);
      } while (uses[name]++ > 0);
      note(id, "Its name is not unique in its group, so its id is appended");
    }
    set_name(job, name.second, description(id));
  }
}

void ImportPlan::claim_ids(const Json& stored) {
  std::vector<std::int64_t> clashes;
  for (const Json& job : stored) {
    if (jobs_.contains(job["id"]) && !earlier_.contains(job["id"])) clashes.push_back(job["id"]);
  }
  if (!clashes.empty() && !options_.renumber) {
    throw Error(Cause::conflict,
                fmt::format("nothing was imported, since other jobs in Rota have these ids: {}. "
                            "With --renumber, jobs get new ids and keep their executors",
                            fmt::join(clashes, ", ")));
  }
  for (auto& [id, job] : jobs_) {
    if (earlier_.contains(id)) continue;
    if (options_.renumber) {
      job["hash_key"] = std::to_string(id);
    } else {
      job["import_id"] = id;
    }
  }
}

bool ImportPlan::descends_from(std::int64_t job, std::int64_t ancestor) const {
  std::vector<std::int64_t> unvisited{job};
  std::set<std::int64_t> seen{job};
  while (!unvisited.empty() && !seen.contains(ancestor)) {
    const auto parents = parents_.find(unvisited.back());
    unvisited.pop_back();
    if (parents == parents_.end()) continue;
    for (const std::int64_t parent : parents->second) {
      if (seen.insert(parent).second) unvisited.push_back(parent);
    }
  }
  return seen.contains(ancestor);
}

void ImportPlan::link_children() {
  const auto known = [&](std::int64_t id) -> const Json* {
    if (jobs_.contains(id)) return &jobs_.at(id);
    return earlier_.contains(id) && source_.jobs.contains(id) ? earlier_.at(id) : nullptr;
  };
  for (const auto& [id, row] : source_.jobs) {
    if (known(id) == nullptr) continue;
    for (const std::string& text : row.list("childJobId")) {
      const std::int64_t child = loose_id(text);
      if (known(child) == nullptr) {
        note(id, "A child that does not exist was left out");
      } else if (descends_from(id, child)) {
        note(id, "A child that leads back to it was left out, since Rota refuses cycles");
      } else {
        parents_[child].push_back(id);
      }
    }
  }
  for (auto& [id, job] : jobs_) {
    Json after = Json::array();
    for (const std::int64_t parent_id : parents_[id]) {
      const Json& parent = *known(parent_id);
      after.push_back({{"job", parent["name"]}, {"group", parent["group"]}});
      if (parent["group"] != job["group"]) {
        note(id, "Its parent is in another group; cut both groups over together");
      }
    }
    if (after.size() > 1) {
      note(id,
           "It has several parents; when one fire leads to more than one, it runs once, after all");
    }
    set_parents(job, std::move(after));
  }
}

void ImportPlan::set_stages() {
  for (auto& [id, job] : jobs_) {
    const bool enabled = is_enabled(source_.jobs.at(id));
    const bool resumed_by_hand = earlier_.contains(id) && is_running(*earlier_.at(id));
    Json& labels = job["labels"];
    if (!labels.contains(stage_label)) labels[stage_label] = enabled ? "running" : "stopped";
    const bool was_running = labels[stage_label] == "running";
    if (enabled && !was_running) {
      note(id, "Started in XXL-JOB after its first import; resume it by hand after the cut-over");
    }
    set_running(job, was_running || resumed_by_hand);
    if (was_running) job["paused"] = !resumed_by_hand;
    if (!is_running(job) && !job["paused"]) {
      note(id,
           "A stopped child: it is not paused, so that it follows its parent, and has no schedule");
    }
  }
}

}  // namespace rota::xxl_job
