#pragma once

#include "common/flags.hpp"

/// The commands of `rota`. Each function adds those of one source file.
namespace rota::cli {

/// The headings in `rota --help`.
inline constexpr const char* work_heading = "Jobs and runs";
inline constexpr const char* fleet_heading = "Executors and groups";
inline constexpr const char* admin_heading = "Access and alerts";
inline constexpr const char* host_heading = "On the scheduler's host";
inline constexpr const char* other_heading = "Other";

void add_job_commands(flags::Command& rota);
void add_revision_commands(flags::Command& job);
void add_run_commands(flags::Command& rota);
void add_flow_commands(flags::Command& rota);
void add_rerun_command(flags::Command& job);
void add_job_backfill(flags::Command& job);
void add_backfill_commands(flags::Command& rota);
void add_calendar_commands(flags::Command& rota);
void add_backlog_commands(flags::Command& rota);
void add_pool_commands(flags::Command& rota);
void add_apply_command(flags::Command& rota);
void add_export_command(flags::Command& rota);
void add_crontab_command(flags::Command& import);
void add_xxl_job_commands(flags::Command& import);
void add_fleet_commands(flags::Command& rota);
void add_ring_command(flags::Command& rota);
void add_access_commands(flags::Command& rota);
void add_alert_commands(flags::Command& rota);
void add_host_commands(flags::Command& rota);
void add_system_commands(flags::Command& rota);
void add_completion_command(flags::Command& rota);

}  // namespace rota::cli
