#include "scheduler/xxl_job/job_fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <nlohmann/json.hpp>

#include "common/json_writer.hpp"
#include "common/phrases.hpp"
#include "scheduler/core/job.hpp"
#include "scheduler/xxl_job/messages.hpp"

namespace rota::xxl_job {
namespace {

const std::string description_label = "xxl-job.description";
const std::string schedule_label = "xxl-job.stopped-schedule";
const std::string channel_prefix = "mail-";

/// Rota's name and XXL-JOB's. Any other differs only in letter case.
constexpr auto strategy_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"round_robin", "ROUND"},
    {"broadcast", "SHARDING_BROADCAST"},
    {"queue", "SERIAL_EXECUTION"},
    {"replace", "COVER_EARLY"},
    {"run_once", "FIRE_ONCE_NOW"},
});

/// `skip` is XXL-JOB's name for skipping, which depends on the field.
template <class Enum>
void set_strategy(Json& job, const char* key, const Form& fields, const char* field,
                  std::string_view skip = {}) {
  const std::string given = fields.word(field);
  if (given.empty()) return;
  std::string name = given == skip ? "skip" : boost::to_lower_copy(given);
  for (const auto& pair : strategy_names) {
    if (pair.second == given) name = pair.first;
  }
  if (!from_name<Enum>(name)) {
    throw Error(Cause::invalid,
                Phrase("xxl_job_unknown_value", "\"{value}\" is not one of its values", given),
                field);
  }
  job[key] = name;
}

std::string strategy_name(const Json& job, const char* key, std::string_view skip = {}) {
  const std::string name = text_in(job, key);
  for (const auto& pair : strategy_names) {
    if (pair.first == name) return std::string(pair.second);
  }
  return name == "skip" ? std::string(skip) : boost::to_upper_copy(name);
}

std::string one_line(std::string text, std::size_t max_bytes) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return boost::trim_copy(std::string(utf8_prefix(valid_utf8(text), max_bytes)));
}

std::string label_of(const Json& job, const std::string& name) {
  return job.contains("labels") ? text_in(job["labels"], name) : "";
}

void set_label(Json& job, const std::string& name, const std::string& value) {
  Json& labels = job["labels"];
  if (labels.is_null()) labels = Json::object();
  labels.erase(name);
  if (!value.empty()) labels[name] = value;
}

std::vector<std::string> channels_of(const Json& job) {
  const Json channels = job.value("/alerts/channels"_json_pointer, Json());
  return channels.is_array() ? channels.get<std::vector<std::string>>()
                             : std::vector<std::string>();
}

void set_alarms(Json& job, const std::vector<std::string>& addresses) {
  std::vector<std::string> channels = channels_of(job);
  std::erase_if(channels, [](const std::string& name) { return name.starts_with(channel_prefix); });
  for (const std::string& address : addresses) {
    if (!is_email_address(address)) {
      throw Error(
          Cause::invalid,
          Phrase("xxl_job_bad_email_address", "\"{address}\" is not an email address", address),
          "alarmEmail");
    }
    channels.push_back(channel_prefix + address);
  }
  job["alerts"]["channels"] = channels.empty() ? Json() : Json(channels);
}

std::int64_t whole_seconds(const std::string& duration) {
  if (duration.empty()) return 0;
  return std::chrono::ceil<std::chrono::seconds>(parse_duration(duration)).count();
}

void describe_schedule(Json& info, const Json& schedule) {
  const std::string cron = text_in(schedule, "cron");
  const std::int64_t rate = whole_seconds(text_in(schedule, "every"));
  info["scheduleType"] = !cron.empty() ? "CRON" : rate > 0 ? "FIX_RATE" : "NONE";
  info["scheduleConf"] = rate > 0 ? std::to_string(rate) : cron;
  info["jobCron"] = cron;
}

}  // namespace

Json new_job(const std::string& group) {
  return {{"group", group},
          {"route", "first"},
          {"overlap_scope", "executor"},
          {"misfire", "skip"},
          {"misfire_grace", "5s"},
          {"retry", {{"max", 0}, {"on_lost", true}}},
          {"labels", Json::object()},
          {"paused", true}};
}

std::string job_name_for(const std::string& description) {
  // Leaves room for an id within the 200 bytes of a name.
  const std::string name = one_line(description, 180);
  return name.empty() ? "job" : name;
}

void set_name(Json& job, const std::string& name, const std::string& description) {
  job["name"] = name;
  if (job_name_for(description) != description) job["description"] = description;
  set_label(job, description_label, name == description ? "" : one_line(description, 512));
}

Json task_of(const Form& fields) {
  const std::string type = fields.word("glueType");
  if (type.empty() || type == "BEAN") {
    const std::string handler = fields.word("executorHandler");
    if (handler.empty()) throw Error(Cause::invalid, phrases::empty(), "executorHandler");
    return {{"handler", handler}};
  }
  const auto* glue = std::ranges::find(glue_types, type, &Glue::type);
  if (glue == glue_types.end()) {
    throw Error(Cause::invalid,
                Phrase("xxl_job_unknown_job_type", "\"{type}\" is not a job type", type),
                "glueType");
  }
  // The console creates a job first and saves its code later, and Rota takes no empty script.
  const char* comment = type == "GLUE_GROOVY" || type == "GLUE_NODEJS" ? "//" : "#";
  return {{"script", fields.word("glueSource").empty() ? comment : fields.text("glueSource")},
          {"interpreter", glue->interpreter}};
}

Json schedule_of(const Form& fields, const std::string& timezone) {
  const bool typed = fields.has("scheduleType");
  const std::string type = typed                            ? fields.word("scheduleType")
                           : fields.word("jobCron").empty() ? "NONE"
                                                            : "CRON";
  if (type == "NONE") return nullptr;
  if (type == "FIX_RATE") return {{"every", fmt::format("{}s", fields.number("scheduleConf", 0))}};
  if (type != "CRON")
    throw Error(Cause::invalid,
                Phrase("xxl_job_unknown_schedule_type", "must be NONE, CRON or FIX_RATE"),
                "scheduleType");
  return {{"cron", fields.word(typed ? "scheduleConf" : "jobCron")}, {"timezone", timezone}};
}

void set_policies(Json& job, const Form& fields) {
  if (fields.has("author")) job["owner"] = one_line(fields.text("author"), 200);
  if (fields.has("executorParam")) job["params"] = fields.text("executorParam");
  set_strategy<Route>(job, "route", fields, "executorRouteStrategy");
  set_strategy<Overlap>(job, "overlap", fields, "executorBlockStrategy", "DISCARD_LATER");
  set_strategy<Misfire>(job, "misfire", fields, "misfireStrategy", "DO_NOTHING");
  if (fields.has("executorTimeout")) {
    const std::int64_t seconds = fields.number("executorTimeout", 0);
    job["timeout"] = seconds > 0 ? Json(fmt::format("{}s", seconds)) : Json();
  }
  if (fields.has("executorFailRetryCount")) {
    job["retry"]["max"] = std::max<std::int64_t>(fields.number("executorFailRetryCount", 0), 0);
  }
  if (fields.has("alarmEmail")) set_alarms(job, fields.list("alarmEmail"));
}

bool is_email_address(const std::string& text) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("._-+@").find(c) != std::string_view::npos;
  };
  return text.size() <= 120 && std::ranges::all_of(text, allowed) &&
         std::ranges::count(text, '@') == 1 && text.front() != '@' && text.back() != '@';
}

void ensure_channels(const Rest& rest, const std::vector<std::string>& addresses) {
  for (const std::string& address : addresses) {
    const std::string name = channel_prefix + address;
    try {
      rest.get("/channels/" + http::url_encode(name));
    } catch (const Error& error) {
      if (error.cause() != Cause::not_found) throw;
      rest.send("POST", "/channels",
                {{"name", name}, {"kind", "email"}, {"to", Json::array({address})}});
    }
  }
}

bool is_running(const Json& job) {
  return !job.value("paused", false) && label_of(job, schedule_label).empty();
}

Json stated_schedule(const Json& job) {
  const Json set_aside = Json::parse(label_of(job, schedule_label), nullptr, false);
  return set_aside.is_object() ? set_aside : job.value("schedule", Json());
}

void set_running(Json& job, bool running) {
  const Json schedule = stated_schedule(job);
  const bool only_follows = !running && !label_of(job, child_label).empty();
  set_label(job, schedule_label, only_follows ? to_text(schedule) : "");
  job["schedule"] = only_follows ? Json() : schedule;
  job["paused"] = !running && !only_follows;
}

void set_schedule(Json& job, Json schedule) {
  const bool running = is_running(job);
  set_label(job, schedule_label, "");
  job["schedule"] = std::move(schedule);
  set_running(job, running);
}

void set_parents(Json& job, Json after) {
  const bool running = is_running(job);
  set_label(job, child_label, after.empty() ? "" : "true");
  job["after"] = std::move(after);
  set_running(job, running);
}

Json job_info(const Json& job) {
  const Json& task = job.at("task");
  const std::string description = label_of(job, description_label);
  const std::string name = description.empty() ? text_in(job, "name") : description;
  const std::string next_fire = text_in(job, "next_fire_at");
  std::string emails;
  for (const std::string& channel : channels_of(job)) {
    if (!channel.starts_with(channel_prefix)) continue;
    emails.append(emails.empty() ? "" : ",").append(channel, channel_prefix.size());
  }
  const Task kind = task.contains("script")
                        ? Task(ScriptTask{.interpreter = text_in(task, "interpreter")})
                        : HandlerTask{};
  Json info = {
      {"id", job.at("id")},
      {"jobDesc", name},
      {"name", name},
      {"author", text_in(job, "owner")},
      {"alarmEmail", emails},
      {"addTime", job.at("created_at")},
      {"updateTime", job.at("updated_at")},
      {"misfireStrategy", strategy_name(job, "misfire", "DO_NOTHING")},
      {"executorRouteStrategy", strategy_name(job, "route")},
      {"executorBlockStrategy", strategy_name(job, "overlap", "DISCARD_LATER")},
      {"executorHandler", text_in(task, "handler")},
      {"executorParam", text_in(job, "params")},
      {"executorTimeout", whole_seconds(text_in(job, "timeout"))},
      {"executorFailRetryCount", job.value("/retry/max"_json_pointer, 0)},
      {"glueType", glue_type(kind)},
      {"glueSource", text_in(task, "script")},
      {"triggerStatus", is_running(job) ? 1 : 0},
      {"triggerNextTime", next_fire.empty() ? 0 : to_millis(parse_time(next_fire))},
  };
  describe_schedule(info, stated_schedule(job));
  return info;
}

}  // namespace rota::xxl_job
