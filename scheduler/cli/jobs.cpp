#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/follow.hpp"
#include "scheduler/cli/resource.hpp"
#include "scheduler/core/run.hpp"

namespace rota::cli {
namespace {

std::string describe_due_times(JsonValue schedule) {
  for (const std::string kind : {"every", "delay", "at"}) {
    if (const auto text = text_at(schedule, kind); !text.empty()) {
      return fmt::format("{} {}", kind, text);
    }
  }
  const JsonValue cron = schedule.at("cron");
  if (cron.is_text()) return std::string(cron.view());
  std::vector<std::string_view> expressions;
  cron.each_item([&](JsonValue each) { expressions.push_back(each.view()); });
  return fmt::to_string(fmt::join(expressions, " | "));
}

std::string describe_timing(JsonValue schedule) {
  std::string text = describe_due_times(schedule);
  const std::string zone = text_at(schedule, "timezone");
  if (!zone.empty() && zone != "UTC") text += fmt::format(" ({})", zone);
  if (!schedule.find("calendar")) return text;
  const std::string moved = text_at(schedule, "on_holiday");
  text += ", working days of " + text_at(schedule, "calendar");
  return moved.empty() || moved == "skip" ? text : fmt::format("{} (else {})", text, moved);
}

std::string describe_schedule(JsonValue job) {
  std::string text = "manual";
  if (const auto schedule = job.find("schedule")) {
    text = describe_timing(*schedule);
  } else if (job.find("for_each")) {
    text = "for each of " + text_at(job, "for_each");
  } else if (!text_at(job, "after").empty()) {
    const std::string join = text_at(job, "join");
    text = join == "any" || join == "all" ? "after " + join + " of its jobs" : "after other jobs";
  }
  const auto shards = job.find("shards");
  return shards ? text + ", " + counted(shards->integer(), "shard") : text;
}

std::string describe_activity(JsonValue job) {
  if (!text_at(job, "status.broken.message").empty()) return "broken";
  if (text_at(job, "paused") == "true") return "paused";
  if (text_at(job, "status.finished") == "true") return "finished";
  return text_at(job, "status.failing") == "true" ? "failing" : "active";
}

std::string last_outcome(JsonValue job) {
  const std::string recent = text_at(job, "status.recent");
  return recent.substr(0, recent.find(','));
}

void add_job_list(flags::Command& job) {
  auto& command = job.command("list", "List jobs").alias("ls");
  auto& filters = command.keep<Filters>();
  auto& paused = command.keep(false);
  auto& failing = command.keep(false);
  auto& broken = command.keep(false);
  filters.add_group(command);
  filters.add(command, "search", "Part of the name, description, owner or a label", "q")
      .letter('s');
  filters.add(command, "label", "Only jobs with this label").value_name("NAME=VALUE");
  filters.add(command, "sort", "id, name, next_fire_at or last_run; a minus reverses");
  command.option("paused", paused, "Only paused jobs");
  command.option("failing", failing, "Only jobs that have failed and not succeeded since");
  command.option("broken", broken, "Only jobs that do not run because their record is damaged");
  command.example("rota job list --group billing --failing");
  list_action(
      command,
      {{"ID", "id"},
       {"GROUP", "group"},
       {"NAME", "name"},
       {"SCHEDULE", describe_schedule},
       {"STATE", describe_activity},
       {"LAST", last_outcome},
       {"NEXT", "next_fire_at"}},
      0,
      [&](Client& client) {
        return with_query(filters.apply(client, "/jobs?form=brief"),
                          {{"paused", paused ? "true" : ""},
                           {"broken", broken ? "true" : ""},
                           {"failing", failing ? "true" : ""}});
      },
      &filters);
}

struct ScheduleFlags {
  std::vector<std::string> cron;
  std::string timezone, every, delay, at, calendar, on_holiday;

  void declare(flags::Command& command) {
    command.option("cron", cron, "A cron expression of 5, 6 or 7 fields. May be repeated")
        .unsplit();
    command.option("timezone", timezone, "Its time zone, UTC unless given").value_name("ZONE");
    command.option("every", every, "A fixed rate").value_name("DURATION");
    command.option("delay", delay, "A pause after each run").value_name("DURATION");
    command.option("at", at, "Once, at this RFC 3339 time").value_name("TIME");
    command.option("calendar", calendar, "Only on its working days")
        .value_name("NAME")
        .suggest(suggest_from("/calendars"));
    command.option("on-holiday", on_holiday, "skip, or move to the next or previous working day")
        .suggest([] {
          return std::vector<std::string>{"skip", "next", "previous"};
        });
  }

  void write(JsonWriter& json) const {
    if (cron.empty() && (timezone + every + delay + at + calendar + on_holiday).empty()) return;
    json.key("schedule").begin_object();
    cron.size() == 1 ? json.field("cron", cron.front()) : json.field_if_set("cron", cron);
    json.field_if_set("calendar", calendar).field_if_set("on_holiday", on_holiday);
    json.field_if_set("timezone", timezone).field_if_set("every", every);
    json.field_if_set("delay", delay).field_if_set("at", at).end_object();
  }
};

/// For an option whose empty value, as from an unset shell variable, must not pass for none.
flags::Value text_if_given(std::optional<std::string>& target, std::string name = "TEXT") {
  return {[&target](const std::string& text) { target = text; }, std::move(name)};
}

/// What both a job and a trigger may say about waiting.
struct WaitingFlags {
  std::optional<std::int64_t> priority;
  std::optional<std::string> expires_after;

  void declare(flags::Command& command) {
    flags::Value number = flags::whole_number(-highest_priority, highest_priority, 0,
                                              [this](std::int64_t given) { priority = given; });
    number.shown_default.clear();
    command.option("priority", std::move(number), "From -100 to 100. Higher goes first");
    command.option("expires-after", text_if_given(expires_after, "DURATION"),
                   "Skip a fire that has been due for so long");
  }

  void write(JsonWriter& json) const {
    json.field_if_set("priority", priority).field_if_set("expires_after", expires_after);
  }
};

struct NewJob {
  std::string name, group, command, handler, params, route, overlap, timeout, description;
  ScheduleFlags schedule;
  WaitingFlags waiting;
  TextMap env;
  std::vector<std::string> pools;
  int concurrency = 1;
  int retries = 0;
  bool paused = false;

  std::string body() const {
    JsonWriter json;
    json.begin_object().field("name", name).field("group", group).field("paused", paused);
    schedule.write(json);
    json.key("task").begin_object().field_if_set("command", command);
    json.field_if_set("handler", handler).end_object();
    json.field_if_set("params", params).field_if_set("env", env).field_if_set("route", route);
    json.field_if_set("overlap", overlap).field_if_set("timeout", timeout);
    json.field("concurrency", concurrency).field_if_set("pools", pools);
    waiting.write(json);
    json.field_if_set("description", description);
    return json.key("retry").begin_object().field("max", retries).end_object().end_object().take();
  }
};

void add_job_create(flags::Command& job) {
  auto& command = job.command("create", "Create a job; `rota apply` takes every field");
  auto& draft = command.keep<NewJob>();
  command.argument("NAME", draft.name, "Unique in its group").required();
  group_option(command, draft.group, "The group that runs it").required();
  command.option("command", draft.command, "A command for /bin/sh");
  command.option("handler", draft.handler, "Or a handler that the executors define");
  draft.schedule.declare(command);
  command.option("params", draft.params, "Text for the task");
  command.option("env", draft.env, "A variable. May be repeated").unsplit();
  command.option("route", draft.route, "How its executor is chosen");
  command.option("overlap", draft.overlap, "queue, skip, replace or allow");
  command.option("concurrency", draft.concurrency, "How many fires go at once");
  command.option("pool", draft.pools, "Pools in which each run takes a slot")
      .value_name("NAME,...")
      .suggest(suggest_from("/pools"));
  draft.waiting.declare(command);
  command.option("timeout", draft.timeout, "How long a run may take").value_name("DURATION");
  command.option("retries", draft.retries, "Further attempts after a failure");
  command.option("description", draft.description, "What it is for");
  command.option("paused", draft.paused, "Create it paused");
  command.example("rota job create report -g billing --cron '30 2 * * *' --command /opt/report");
  client_action(command, [&](Client& client) {
    const Answer created = client.post("/jobs", draft.body());
    const std::string next = text_at(created, "next_fire_at");
    return report(client, created,
                  "Created " + job_label(created) + (next.empty() ? "" : ", next due " + next));
  });
}

void add_job_delete(flags::Command& job) {
  auto& command = job.command("delete", "Delete a job and cancel its runs");
  auto& yes = command.keep(false);
  command.option("yes", yes, "Do not ask on a terminal").letter('y');
  client_action(command, [&yes, find = job_argument(command)](Client& client) {
    const Answer found = find(client);
    if (!yes && !confirmed("Delete " + job_label(found) + "?")) return 1;
    client.send("DELETE", job_path(found));
    return report(client, found, "Deleted " + job_label(found));
  });
}

std::vector<std::string> selected_job_ids(Client& client, const std::vector<std::string>& names,
                                          const std::string& group, const std::string& label,
                                          bool all) {
  if (names.empty() != (all || !label.empty())) {
    throw Error(Cause::invalid, "name the jobs, or else give --all or --label");
  }
  std::vector<std::string> ids;
  const auto add = [&](JsonValue job) { ids.push_back(text_at(job, "id")); };
  for (const std::string& name : names) add(find_job(client, name, group));
  if (names.empty()) {
    client.each(with_query("/jobs?form=brief", {{"group", group}, {"label", label}}), add);
  }
  if (ids.empty()) throw Error(Cause::not_found, "no job matches");
  return ids;
}

int act_on_jobs(Client& client, const std::string& action, const std::vector<std::string>& ids) {
  constexpr std::size_t per_call = 1000;
  JsonWriter results;
  results.begin_array();
  std::size_t failures = 0;
  for (std::size_t first = 0; first < ids.size(); first += per_call) {
    JsonWriter json;
    json.begin_object().field("action", action).key("ids").begin_array();
    for (std::size_t i = first; i < std::min(first + per_call, ids.size()); ++i) json.raw(ids[i]);
    const Answer answer = client.post("/jobs/bulk", json.end_array().end_object().take());
    answer.at("items").each_item([&](JsonValue item) {
      results.raw(item.dump());
      if (item.at("ok").boolean()) return;
      ++failures;
      note(fmt::format("rota: job {}: {}", text_at(item, "id"), text_at(item, "error")));
    });
  }
  report(client, Answer(results.end_array().take()),
         fmt::format("{} {}d", counted(ids.size() - failures, "job"), action));
  return failures == 0 ? 0 : 1;
}

void add_job_switch(flags::Command& job, const std::string& action, std::string summary) {
  auto& command = job.command(action, std::move(summary));
  auto& names = command.keep<std::vector<std::string>>();
  auto& group = command.keep<std::string>();
  auto& label = command.keep<std::string>();
  auto& all = command.keep(false);
  command.argument("JOB", names, "NAME, GROUP/NAME or an id").suggest(suggest_from("/jobs"));
  group_option(command, group, "Their group");
  command.option("label", label, "Every job with this label").value_name("NAME=VALUE");
  command.option("all", all, "Every job, or every job of --group");
  command
      .details(
          "To hold a whole group and leave each job's own pause alone, use\n"
          "`rota group maintenance`.")
      .example("rota job " + action + " nightly-report")
      .example("rota job " + action + " --label team=billing");
  client_action(command, [&, action](Client& client) {
    const int code =
        act_on_jobs(client, action, selected_job_ids(client, names, group, label, all));
    if (all) {
      note(
          "`resume --all` also resumes jobs that were paused on purpose. To hold a group for a "
          "while, use `rota group maintenance start` and `end`.");
    }
    return code;
  });
}

void add_schedule_preview(flags::Command& job) {
  auto& command = job.command("preview", "Show when a schedule would be due");
  auto& schedule = command.keep<ScheduleFlags>();
  auto& count = command.keep(10);
  schedule.declare(command);
  command.option("count", count, "How many times");
  command.example("rota job preview --cron '0 30 2 L * ?' --timezone Asia/Shanghai")
      .example("rota job preview --cron '0 0 18 L * ?' --calendar office --on-holiday previous");
  client_action(command, [&](Client& client) {
    JsonWriter json;
    schedule.write(json.begin_object().field("count", count));
    const Answer answer = client.post("/schedules/preview", json.end_object().take());
    if (client.wants_json()) return show(client, answer.at("times"));
    answer.at("times").each_item([](JsonValue time) { print_line(time.view()); });
    return 0;
  });
}

struct NewTrigger {
  std::optional<std::string> params, key, delay, at;
  std::string hash_key;
  std::vector<std::string> executors;
  WaitingFlags waiting;

  std::string body() const {
    if (delay && at) throw Error(Cause::invalid, "give --in or --at, not both");
    JsonWriter json;
    json.begin_object().field_if_set("params", params).field_if_set("hash_key", hash_key);
    json.field_if_set("executors", executors).field_if_set("key", key);
    waiting.write(json.field_if_set("delay", delay).field_if_set("at", at));
    return json.end_object().take();
  }
};

void declare_trigger(flags::Command& command) {
  auto& draft = command.keep<NewTrigger>();
  auto& once = command.keep<std::string>();
  command.option("params", text_if_given(draft.params), "Instead of the job's own").letter('p');
  command.option("in", text_if_given(draft.delay, "DURATION"), "Not before so long from now");
  command.option("at", text_if_given(draft.at, "TIME"), "Not before this RFC 3339 time");
  command.option("key", text_if_given(draft.key),
                 "Names it while it waits, and replaces the fire that has this key");
  draft.waiting.declare(command);
  command.option("hash-key", draft.hash_key, "Instead of the job's own");
  command.option("executor", draft.executors, "Only on these executors").value_name("ID,...");
  command.option("idempotency-key", once, "A repeat with this key gives the same run");
  command.example("rota trigger nightly-report --follow")
      .example("rota trigger billing/invoice --params '{\"tenant\": 7}'")
      .example("rota trigger close-order --in 30m --key order-17 --params 17")
      .example("rota backlog add -f triggers.yaml    # many at once");
  start_action(command, [&, find = job_argument(command)](Client& client) {
    // With a key, the trigger can be sent again after a broken connection and still run once.
    return client.send("POST", job_path(find(client)) + "/trigger", draft.body(),
                       {{"Idempotency-Key", once.empty() ? random_token() : once}});
  });
}

}  // namespace

void add_job_commands(flags::Command& rota) {
  auto& job = rota.command("job", "List, create, edit and pause jobs", work_heading).alias("jobs");
  add_job_list(job);
  auto& view = job.command("view", "Show a job").alias("get");
  client_action(view,
                [find = job_argument(view)](Client& client) { return show(client, find(client)); });
  add_job_create(job);
  add_job_delete(job);
  add_job_switch(job, "pause", "Pause jobs");
  add_job_switch(job, "resume", "Resume jobs, from now on");
  declare_trigger(job.command("trigger", "The same as `rota trigger`"));
  add_job_backfill(job);
  add_rerun_command(job);
  add_schedule_preview(job);
  add_revision_commands(job);
  declare_trigger(rota.command("trigger", "Run a job, now or later", work_heading));
}

}  // namespace rota::cli
