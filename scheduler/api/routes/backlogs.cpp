#include <fmt/core.h>

#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"

namespace rota::api {
namespace {

struct JobBacklog {
  Job job;
  BacklogStatus status;
};

void write_backlog(JsonWriter& json, const JobBacklog& backlog) {
  const auto& [job, status] = backlog;
  json.field("job", job.id).field("job_name", job.spec->name).field("group", job.spec->group);
  json.field("waiting", status.waiting).field("bytes", status.bytes);
  json.field("oldest", status.oldest).field("next_due", status.next_due);
  json.field("rate", status.rate).field("reason", unless_empty(status.reason));
}

std::string largest_first(const JobBacklog& backlog) {
  return fmt::format("{:016x}{:08x}", no_maximum - backlog.status.waiting, backlog.job.id);
}

void get_backlogs(Call& call) {
  const auto group = call.query().text("group");
  if (group) call.require(*group);
  call.visit([&call, group](const Scheduler& core) {
    std::vector<JobBacklog> backlogs;
    for (const BacklogStatus& status : core.backlogs()) {
      const Job& job = core.job(status.job);
      if (group ? job.spec->group == *group : call.allowed_in(job.spec->group)) {
        backlogs.push_back({job, status});
      }
    }
    call.work([&call, backlogs = std::move(backlogs)]() mutable {
      call.send(page_response(page_of(std::move(backlogs), call.query().paging(), largest_first),
                              write_backlog));
    });
  });
}

void get_backlog(Call& call) {
  call.visit([&call](const Scheduler& core) {
    const Job& job = permitted_job(call, core, call.id());
    call.send(object_response(JobBacklog{job, core.backlog(job.id)}, write_backlog));
  });
}

void cancel_whole_backlog(Call& call) {
  // A body with keys must not pass for a request to cancel everything.
  call.body().allow_only({});
  call.change([&call](Change& change) {
    const Job job = permitted_job(call, change.core, call.id());
    const std::int64_t count = change.core.cancel_backlog(job.id, call.caller().actor());
    if (count > 0)
      change.audit(job_action("backlog.cancel", job, fmt::format("{} waiting", count)));
    return call.answer(object_response([&](JsonWriter& json) { json.field("cancelled", count); }));
  });
}

}  // namespace

Routes backlog_routes() {
  return {
      {"GET", "/backlogs", group_viewer, get_backlogs, {"group", "limit", "cursor"}},
      {"GET", "/jobs/{id}/backlog", group_viewer, get_backlog},
      {"DELETE", "/jobs/{id}/backlog", group_operator, cancel_whole_backlog},
  };
}

}  // namespace rota::api
