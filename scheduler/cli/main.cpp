#include "scheduler/cli/commands.hpp"

int main(int argc, char** argv) {
  namespace cli = rota::cli;
  rota::flags::Command program("rota", "Rota, a distributed job scheduler");
  program.details("Commands that call a scheduler read ROTA_URL and ROTA_TOKEN.")
      .example("rota demo")
      .example("rota apply -f jobs.yaml --dry-run")
      .example("rota trigger nightly-report --follow");

  cli::add_job_commands(program);
  cli::add_run_commands(program);
  cli::add_flow_commands(program);
  cli::add_backfill_commands(program);
  cli::add_backlog_commands(program);
  cli::add_pool_commands(program);
  cli::add_calendar_commands(program);
  cli::add_apply_command(program);
  cli::add_export_command(program);
  auto& import = program.command("import", "Bring jobs from another scheduler", cli::work_heading);
  cli::add_crontab_command(import);
  cli::add_xxl_job_commands(import);
  cli::add_fleet_commands(program);
  cli::add_ring_command(program);
  cli::add_access_commands(program);
  cli::add_alert_commands(program);
  cli::add_host_commands(program);
  cli::add_system_commands(program);
  cli::add_completion_command(program);
  return rota::flags::run(program, argc, argv);
}
