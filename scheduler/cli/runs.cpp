#include <fmt/format.h>
#include <fmt/ranges.h>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/follow.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

std::string time_taken(JsonValue item) {
  if (!item.find("started_at") || !item.find("finished_at")) return {};
  const Duration taken =
      std::max<Duration>(item.at("finished_at").time() - item.at("started_at").time(), 0s);
  return format_duration(taken < 10s ? taken : std::chrono::round<std::chrono::seconds>(taken));
}

void add_run_list(flags::Command& run) {
  auto& command = run.command("list", "List runs, newest first").alias("ls");
  auto& filters = command.keep<Filters>();
  auto& from = command.keep<std::string>();
  auto& to = command.keep<std::string>();
  filters.add_job(command);
  filters.add(command, "state", "Only these states, such as failed,lost").letter('s');
  filters.add(command, "executor", "Only on this executor").value_name("ID");
  filters.add(command, "flow", "Only this flow's").value_name("ID");
  filters.add(command, "key", "With --job: only those triggered with this key");
  command.option("from", past_time(from), "Due since a time, a date in UTC or a duration ago");
  command.option("to", past_time(to), "Due before it");
  command.example("rota run list --job nightly-report")
      .example("rota run list -s failed --from 24h");
  list_action(
      command,
      {{"ID", "id"},
       {"JOB", job_label},
       {"STATE", "state"},
       {"ATTEMPT", "attempt"},
       {"EXECUTOR", "executor"},
       {"DUE", "scheduled_at"},
       {"TOOK", time_taken},
       {"MESSAGE", "message"}},
      30,
      [&](Client& client) {
        return with_query(filters.apply(client, "/runs"), {{"from", from}, {"to", to}});
      },
      &filters);
}

void add_run_log(flags::Command& run) {
  auto& command = run.command("log", "Print a run's log").alias("logs");
  auto& id = command.keep<std::int64_t>();
  auto& follow = command.keep(false);
  auto& tail = command.keep<std::int64_t>();
  command.argument("ID", id, "The run's id").required();
  command.option("follow", follow, "Until the run has finished").letter('f');
  command.option("tail", tail, "Only the last so many bytes");
  command.example("rota run log 1042 --follow");
  client_action(command,
                [&](Client& client) { return print_run_log(client, id, follow, tail), 0; });
}

/// Adds a command that posts to `collection`/ID/`verb`, and says what state that leaves it in.
void add_verb(flags::Command& parent, const std::string& verb, std::string summary) {
  auto& command = parent.command(verb, std::move(summary));
  const auto path = id_argument(command, '/' + parent.name() + 's');
  client_action(command, [&parent, path, verb](Client& client) {
    const Answer item = client.post(path() + '/' + verb);
    return report(client, item,
                  fmt::format("{} {} of {}: {}", parent.name(), text_at(item, "id"),
                              job_label(item), text_at(item, "state")));
  });
}

int show_flow(Client& client, JsonValue flow) {
  if (client.wants_json()) return show(client, flow);
  print_line(fmt::format("Flow {} of {}: {}", text_at(flow, "id"), job_label(flow),
                         text_at(flow, "state")));
  const auto upstream = [](JsonValue step) {
    std::vector<std::string> edges;
    step.at("after").each_item([&](JsonValue edge) {
      const std::string on = text_at(edge, "on");
      edges.push_back(text_at(edge, "from") + (on == "success" ? "" : " (" + on + ")"));
    });
    return fmt::to_string(fmt::join(edges, ", "));
  };
  const auto job = [](JsonValue step) { return step.find("job") ? job_label(step) : "(hidden)"; };
  Listing steps(client, {{"STEP", "position"},
                         {"JOB", job},
                         {"AFTER", upstream},
                         {"STATE", "state"},
                         {"RUN", "fire"},
                         {"MESSAGE", "message"}});
  flow.at("steps").each_item([&](JsonValue step) { steps.add(step); });
  steps.print();
  return 0;
}

void add_flow_commands(flags::Command& rota) {
  auto& flow = rota.command("flow", "Follow chains of jobs", work_heading).alias("flows");
  auto& list = flow.command("list", "List flows, newest first").alias("ls");
  auto& filters = list.keep<Filters>();
  filters.add_job(list);
  filters.add(list, "state", "running, succeeded, failed or cancelled").letter('s');
  list.example("rota flow list --state failed");
  list_action(list,
              {{"ID", "id"},
               {"JOB", job_label},
               {"STATE", "state"},
               {"STEPS", "step_count"},
               {"STARTED", "started_at"},
               {"TOOK", time_taken}},
              30, "/flows", filters);
  auto& view = flow.command("view", "Show a flow's steps and what each waits for").alias("get");
  client_action(view, [path = id_argument(view, "/flows")](Client& client) {
    return show_flow(client, client.get(path()));
  });
  add_verb(flow, "cancel", "Cancel a flow");
  add_verb(flow, "rerun", "Run a flow again from the steps that failed");
}

}  // namespace

void add_run_commands(flags::Command& rota) {
  auto& run =
      rota.command("run", "See runs and logs; cancel and retry", work_heading).alias("runs");
  add_run_list(run);
  auto& view = run.command("view", "Show a run").alias("get");
  client_action(view, [path = id_argument(view, "/runs")](Client& client) {
    return show(client, client.get(path()));
  });
  add_run_log(run);
  auto& watch = run.command("watch", "Follow a run and its retries, and exit with the outcome");
  client_action(watch, [path = id_argument(watch, "/runs")](Client& client) {
    return follow_fire(client, client.get(path()));
  });
  add_verb(run, "cancel", "Cancel a run, with its other shards and its retries");
  auto& retry = run.command("retry", "Run a finished run again").alias("rerun");
  start_action(retry, [path = id_argument(retry, "/runs")](Client& client) {
    return client.post(path() + "/retry");
  });
  add_verb(run, "release", "Stop a lost or cancelled run from holding up its job");
  add_flow_commands(rota);
}

}  // namespace rota::cli
