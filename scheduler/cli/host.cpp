#include <fmt/core.h>

#include "scheduler/api/reset_password.hpp"
#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/cli/resource.hpp"
#include "scheduler/server/demo.hpp"
#include "scheduler/server/serve.hpp"
#include "scheduler/store/maintenance.hpp"

namespace rota::cli {
namespace {

void add_store_options(flags::Command& command, store::Options& options) {
  command.option("data", options.data, "The data folder").value_name("DIR");
  command
      .option("database", options.database,
              "A postgresql:// URL, instead of SQLite in the data folder")
      .value_name("URL");
}

void add_listener_options(flags::Command& command, ServeOptions& options) {
  command.option("listen", options.listen, "Where to listen").value_name("HOST:PORT");
  command.option("public-url", options.public_url, "Where people reach the dashboard")
      .value_name("URL");
  command.secret("admin-token", options.admin_token,
                 "The administrator's API token; generated if there is none");
}

void add_serve_options(flags::Command& command, ServeOptions& options) {
  store::Retention& retention = options.store.retention;
  add_store_options(command, options.store);
  add_listener_options(command, options);
  command.option("advertise-url", options.advertise_url, "Where other schedulers reach this one")
      .value_name("URL");
  command.option("tls-certificate", options.tls_certificate, "The listener's certificate chain")
      .value_name("FILE");
  command.option("tls-key", options.tls_key, "Its private key").value_name("FILE");
  command.option("idle-timeout", flags::at_least(options.idle_timeout, 1s),
                 "How long an idle connection stays open; longer than at your load balancer");
  command
      .option("ca-file", options.ca_file,
              "Certificates to trust when calling other schedulers and XXL-JOB executors")
      .value_name("FILE");
  command.option("lost-after", flags::at_least(options.core.lost_after, 1s),
                 "An executor's silence after which its runs are lost");
  command.option("lost-hold", options.core.lost_hold,
                 "How long a run that may still be going counts for overlap");
  command.option("max-open-runs", flags::between(options.core.max_open_runs, 1, 100'000'000),
                 "The most runs that may be pending or running");
  command.option("history-age", flags::at_least(retention.max_age, 1s),
                 "How long finished runs are kept");
  command.option("history-size", flags::size_in_bytes(retention.max_history_bytes),
                 "The space for finished runs");
  command.option("log-size", flags::size_in_bytes(retention.max_log_bytes),
                 "The space for the logs of runs");
  command.log_options().configurable();
}

void add_serve(flags::Command& rota) {
  auto& command = rota.command("serve", "Run the scheduler", host_heading);
  auto& options = command.keep<ServeOptions>();
  add_serve_options(command, options);
  command.example("rota serve --data /var/lib/rota --listen 0.0.0.0:8080")
      .example("rota serve --config /etc/rota/scheduler.yaml")
      .action([&] { return serve(options), 0; });
}

void add_demo(flags::Command& rota) {
  auto& command =
      rota.command("demo", "Try Rota: a scheduler, three executors and sample jobs", host_heading);
  auto& options = command.keep<ServeOptions>();
  add_listener_options(command, options);
  command.log_options().configurable().example("rota demo --listen 127.0.0.1:9000");
  command.action([&] { return demo(options), 0; });
}

/// Adds `--data` and `--database`, which also come from the variables and the configuration file
/// of `rota serve`.
const store::Options& installation_options(flags::Command& command) {
  auto& options = command.keep<ServeOptions>();
  add_store_options(command, options.store);
  flags::Command scheduler("serve", "");
  add_serve_options(scheduler, options);
  command.configurable().ignore_keys_of(scheduler);
  return options.store;
}

void add_backup(flags::Command& rota) {
  auto& command =
      rota.command("backup", "Copy the database, even while it is in use", host_heading);
  auto& file = command.keep<std::filesystem::path>();
  command.argument("FILE", file, "A new SQLite file").required();
  const store::Options& options = installation_options(command);
  command.example("rota backup --config /etc/rota/scheduler.yaml /backups/rota-$(date +%F).db");
  command.action([&] {
    const auto bytes = static_cast<double>((Progress("Copying"), store::backup(options, file)));
    print_line(fmt::format("Wrote {} ({:.1f} MB)", file.string(), bytes / 1e6));
    return 0;
  });
}

std::vector<store::MovedTable> move_with_progress(const store::Options& options) {
  if (options.database.empty()) throw Error(Cause::invalid, "give the target with --database");
  Progress progress("connecting");
  return store::move_to_postgres(
      options, [&](std::string_view stage, std::int64_t done, std::int64_t total) {
        progress.update(stage, done, total);
      });
}

void add_move(flags::Command& rota) {
  auto& command = rota.command("move", "Copy a SQLite installation to PostgreSQL", host_heading);
  const store::Options& options = installation_options(command);
  command.details("Stop the scheduler first. The PostgreSQL database must be unused.")
      .example("rota move --data /var/lib/rota --database postgresql://rota@db/rota");
  command.action([&] {
    std::vector<Row> rows{{"TABLE", "ROWS"}};
    for (const auto& table : move_with_progress(options)) {
      rows.push_back({table.name, std::to_string(table.rows)});
    }
    print_raw(format_table(std::move(rows)));
    print_line("Every row was compared and is the same. Start `rota serve` with this --database.");
    return 0;
  });
}

void add_reset_password(flags::Command& rota) {
  auto& command =
      rota.command("reset-password", "Set a user's password, as an administrator", host_heading);
  auto& name = command.keep<std::string>("admin");
  command.argument("USER", name, "Created if need be, and made an administrator of all groups");
  const store::Options& options = installation_options(command);
  command.details("The password is asked for, or read from standard input.")
      .example("sudo -u rota rota reset-password --config /etc/rota/scheduler.yaml");
  command.action([&] {
    const bool is_new = api::reset_administrator(options, name, ask_password());
    print_line(fmt::format("{} the administrator {}", is_new ? "Created" : "Reset", name));
    return 0;
  });
}

}  // namespace

void add_host_commands(flags::Command& rota) {
  add_serve(rota);
  add_demo(rota);
  add_backup(rota);
  add_move(rota);
  add_reset_password(rota);
}

}  // namespace rota::cli
