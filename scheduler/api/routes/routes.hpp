#pragma once

// Each file in this folder lists its routes, with the role that each needs, at its end.

#include "scheduler/api/route.hpp"

namespace rota::api {

Routes alert_routes();
Routes apply_routes();
Routes assignment_routes();
Routes audit_routes();
Routes backfill_routes();
Routes backlog_routes();
Routes calendar_import_routes();
Routes calendar_routes();
Routes executor_routes();
Routes flow_routes();
Routes group_routes();
Routes job_routes();
Routes log_routes();
Routes pool_routes();
Routes preview_routes();
Routes rerun_routes();
Routes revision_routes();
Routes run_routes();
Routes session_routes();
Routes system_routes();
Routes token_routes();
Routes trigger_batch_routes();
Routes trigger_routes();
Routes user_routes();
Routes xxl_job_routes();

inline Routes all_routes() {
  Routes all;
  for (const auto part : {
           alert_routes,    apply_routes,         assignment_routes,      audit_routes,
           backfill_routes, backlog_routes,       calendar_import_routes, calendar_routes,
           executor_routes, flow_routes,          group_routes,           job_routes,
           log_routes,      pool_routes,          preview_routes,         rerun_routes,
           revision_routes, run_routes,           session_routes,         system_routes,
           token_routes,    trigger_batch_routes, trigger_routes,         user_routes,
           xxl_job_routes,
       }) {
    for (Endpoint& route : part()) all.push_back(std::move(route));
  }
  return all;
}

}  // namespace rota::api
