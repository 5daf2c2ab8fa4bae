#include <fmt/core.h>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/definitions.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

std::size_t count_true(JsonValue items, std::string_view member) {
  std::size_t count = 0;
  items.each_item([&](JsonValue item) { count += text_at(item, member) == "true" ? 1 : 0; });
  return count;
}

flags::Option& triggers_file_option(flags::Command& command, std::string& path) {
  return command
      .option("file", path, "YAML or JSON with the list `triggers`, or - for standard input")
      .letter('f')
      .value_name("FILE");
}

Answer post_triggers_file(Client& client, const std::string& route, const std::string& path,
                          const http::Fields& headers = {}) {
  const DefinitionFile file(path);
  return file.checked([&] { return client.send("POST", route, file.root().dump(), headers); });
}

void add_backlog_list(flags::Command& backlog) {
  auto& command = backlog.command("list", "List the jobs that have one, largest first").alias("ls");
  auto& filters = command.keep<Filters>();
  filters.add_group(command);
  const auto rate = [](JsonValue item) { return fmt::format("{:.1f}", item.at("rate").number()); };
  const auto age = [](JsonValue item) {
    if (!item.find("oldest")) return std::string();
    const Duration waited = std::max<Duration>(wall_now() - item.at("oldest").time(), 0s);
    return format_duration(std::chrono::floor<std::chrono::seconds>(waited));
  };
  list_action(command,
              {{"JOB", job_label},
               {"WAITING", "waiting"},
               {"OLDEST", age},
               {"NEXT DUE", "next_due"},
               {"STARTS/S", rate},
               {"REASON", "reason"}},
              30, "/backlogs", filters);
}

void add_backlog_add(flags::Command& backlog) {
  auto& command = backlog.command("add", "Trigger up to 10,000 fires from a file, all or nothing");
  auto& path = command.keep<std::string>();
  auto& key = command.keep<std::string>();
  triggers_file_option(command, path).required();
  command.option("idempotency-key", key, "A repeat with this key and file adds nothing");
  command
      .details(
          "Each item has `job` as GROUP/NAME, and may have params, key, at or delay, priority,\n"
          "expires_after, hash_key and executors.")
      .example("rota backlog add -f - <<< 'triggers: [{job: shop/close-order, delay: 30m}]'");
  client_action(command, [&](Client& client) {
    const Answer answer = post_triggers_file(
        client, "/triggers", path, {{"Idempotency-Key", key.empty() ? random_token() : key}});
    const JsonValue items = answer.at("items");
    const std::size_t replaced = count_true(items, "replaced");
    return report(client, items,
                  "Accepted " + counted(items.size(), "trigger") +
                      (replaced == 0 ? "" : ", replacing " + counted(replaced, "waiting fire")));
  });
}

int report_cancels(const Client& client, const Answer& answer) {
  const JsonValue items = answer.at("items");
  const std::size_t cancelled = count_true(items, "cancelled");
  report(client, items, "Cancelled " + counted(cancelled, "fire"));
  if (cancelled == items.size()) return 0;
  note("rota: no fire was waiting for " + counted(items.size() - cancelled, "key"));
  return 1;
}

int cancel_by_keys(Client& client, JsonValue job, const std::vector<std::string>& keys) {
  JsonWriter json;
  json.begin_object().key("triggers").begin_array();
  for (const std::string& key : keys) {
    json.begin_object().field("job", job.at("id").integer()).field("key", key).end_object();
  }
  return report_cancels(client,
                        client.post("/triggers/cancel", json.end_array().end_object().take()));
}

void add_backlog_cancel(flags::Command& backlog) {
  auto& command = backlog.command("cancel", "Cancel waiting fires by key, or all of a job's");
  auto& name = command.keep<std::string>();
  auto& group = command.keep<std::string>();
  auto& keys = command.keep<std::vector<std::string>>();
  auto& path = command.keep<std::string>();
  auto& all = command.keep(false);
  auto& yes = command.keep(false);
  command.argument("JOB", name, "NAME, GROUP/NAME or an id").suggest(suggest_from("/jobs"));
  group_option(command, group, "The job's group");
  command.option("key", keys, "The fire with this key. May be repeated").unsplit();
  command.option("all", all, "Every requested fire of the job that has not started");
  command.option("yes", yes, "Do not ask on a terminal").letter('y');
  triggers_file_option(command, path);
  command
      .details(
          "Each item of a file has `job` and `key`. It exits with 1 if some key had no waiting\n"
          "fire, as when that has started.")
      .example("rota backlog cancel close-order --key order-17")
      .example("rota backlog cancel close-order --all");
  client_action(command, [&](Client& client) {
    if (int{!keys.empty()} + int{all} + int{!path.empty()} != 1 || name.empty() == path.empty()) {
      throw Error(Cause::invalid, "name a job with --key or --all, or else give --file");
    }
    if (!path.empty()) {
      return report_cancels(client, post_triggers_file(client, "/triggers/cancel", path));
    }
    const Answer job = find_job(client, name, group);
    if (!all) return cancel_by_keys(client, job, keys);
    if (!yes && !confirmed("Cancel the whole backlog of " + job_label(job) + "?")) return 1;
    const Answer answer = client.send("DELETE", job_path(job) + "/backlog");
    const auto count = static_cast<std::size_t>(answer.at("cancelled").integer());
    return report(client, answer, "Cancelled " + counted(count, "fire"));
  });
}

struct RerunOptions {
  std::string from, to;
  std::vector<std::string> states;
  bool dry_run = false;

  std::string body(JsonValue job, const std::string& cursor) const {
    JsonWriter json;
    json.begin_object().field("job", job.at("id").integer()).field("dry_run", dry_run);
    json.field_if_set("from", from).field_if_set("to", to).field_if_set("states", states);
    return json.field_if_set("cursor", cursor).end_object().take();
  }
};

int rerun_fires(Client& client, JsonValue job, const RerunOptions& options) {
  const std::string_view doing = options.dry_run ? "Counting" : "Rerunning";
  std::size_t count = 0;
  try {
    Progress progress{std::string(doing)};
    std::string cursor;
    do {
      const Answer page = client.post("/runs/rerun", options.body(job, cursor));
      count += static_cast<std::size_t>(page.at("count").integer());
      cursor = text_at(page, "next_cursor");
      progress.update(doing, static_cast<std::int64_t>(count));
    } while (!cursor.empty());
  } catch (const Error&) {
    if (count > 0 && !options.dry_run) {
      note(fmt::format("Queued {} so far. The same command does the rest.",
                       counted(count, "rerun")));
    }
    throw;
  }
  const Answer total(JsonWriter().begin_object().field("count", count).end_object().take());
  return report(client, total,
                options.dry_run ? "Would rerun " + counted(count, "fire")
                                : "Queued " + counted(count, "rerun"));
}

}  // namespace

void add_rerun_command(flags::Command& job) {
  auto& command = job.command("rerun", "Run the fires that failed again, each once");
  auto& options = command.keep<RerunOptions>();
  command.option("from", past_time(options.from),
                 "Due since a time, a date in UTC or a duration ago");
  command.option("to", past_time(options.to), "Due before it");
  command.option("state", options.states, "Their outcomes, instead of failed,timed_out,lost")
      .letter('s')
      .value_name("STATE,...")
      .suggest([] {
        return std::vector<std::string>{"failed", "timed_out", "lost", "cancelled", "skipped"};
      });
  command.option("dry-run", options.dry_run, "Only count them");
  command.details("Fires that have been rerun already are left out, so it is safe to repeat.")
      .example("rota job rerun close-order --from 24h --dry-run");
  client_action(command, [&options, find = job_argument(command)](Client& client) {
    return rerun_fires(client, find(client), options);
  });
}

void add_backlog_commands(flags::Command& rota) {
  auto& backlog =
      rota.command("backlog", "See, add and cancel waiting fires", work_heading).alias("backlogs");
  add_backlog_list(backlog);
  auto& view = backlog.command("view", "Show a job's backlog").alias("get");
  client_action(view, [find = job_argument(view)](Client& client) {
    return show(client, client.get(job_path(find(client)) + "/backlog"));
  });
  add_backlog_add(backlog);
  add_backlog_cancel(backlog);
}

}  // namespace rota::cli
