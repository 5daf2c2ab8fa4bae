#pragma once

// What the routes for groups, jobs and runs have in common.

#include <cstdint>
#include <optional>
#include <string>

#include "scheduler/api/call.hpp"

namespace rota::api {

/// Refuses unless the caller has the route's role in the job's or the run's group.
const Job& permitted_job(const Call& call, const Scheduler& core, JobId id);
store::ListedJob permitted_job(const Call& call, store::Connection& db, JobId id);
store::ListedRun permitted_run(const Call& call, store::Connection& db, RunId id);

/// A job as a body names it: `GROUP/NAME`, or an id.
class JobPath {
 public:
  explicit JobPath(std::optional<JobId> id = {}) : id_(id) {}
  static JobPath read(JsonValue json);
  /// Like permitted_job(), with refusals that name `field`.
  const Job& find(const Call& call, const Scheduler& core, const std::string& field) const;

  auto operator<=>(const JobPath&) const = default;  // NOLINT(modernize-use-nullptr)

 private:
  std::string group_;
  std::string name_;
  std::optional<JobId> id_;
};

/// Requires rights in the job's group, and in the group of each job that it newly waits for.
/// `before` is the job that it replaces, if any.
void require_rights_for(const Call& call, const Scheduler& core, const JobSpec& spec,
                        const Job* before);

/// For acting on a flow as a whole.
void require_rights_on_steps(const Call& call, const Scheduler& core, const FlowShape& shape);

/// The revision in `If-Match`.
std::optional<std::int32_t> expected_revision(const Call& call);
/// The header `Idempotency-Key`, or empty.
std::string idempotency_key(const Call& call);

/// Refuses if another call is rerunning the job's fires.
JobClaims::Claim claim_reruns(const Call& call, JobId job);

store::AuditAction job_action(std::string name, const Job& job, std::string detail = {});

/// Replaces the job, with the checks and the audit entry, and answers with it.
Call::Step replace_job(Call& call, Change& change, JobId id, JobDraft draft,
                       const std::string& action);
void set_paused(const Call& call, Change& change, JobId id, bool paused);
void delete_job(const Call& call, Change& change, JobId id);
/// A step that answers with the job as it is now.
Call::Step answer_with_job(Call& call, const Scheduler& core, JobId id);

/// Refuses unless the group exists and the caller has the route's role in it.
const Group& permitted_group(const Call& call, const Scheduler& core, const std::string& name);
/// Gives a draft the stored limits that it leaves out. Other values than those need an
/// administrator of all groups.
void check_limits(const Call& call, const Group& stored, Group& draft);

/// Whether it is open to a group that the caller may view.
bool may_see(const Call& call, const Pool& pool);

}  // namespace rota::api
