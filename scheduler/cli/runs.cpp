#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/follow.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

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
       {"JOB", run_label},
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
  auto& retry = run.command("retry", "Run a finished run again, or repair its flow").alias("rerun");
  start_action(retry, [path = id_argument(retry, "/runs")](Client& client) {
    return client.post(path() + "/retry");
  });
  add_verb(run, "release", "Stop a lost or cancelled run from holding up its job");
}

}  // namespace rota::cli
