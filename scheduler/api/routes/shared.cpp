#include "scheduler/api/routes/shared.hpp"

#include <charconv>
#include <limits>
#include <unordered_set>

#include "common/phrases.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/views/changes.hpp"
#include "scheduler/api/views/views.hpp"

namespace rota::api {

const Job& permitted_job(const Call& call, const Scheduler& core, JobId id) {
  const Job& job = core.job(id);
  call.require(job.spec->group);
  return job;
}

store::ListedJob permitted_job(const Call& call, store::Connection& db, JobId id) {
  auto listed = store::find_job(db, id);
  if (!listed) throw Error(Cause::not_found, phrases::job_not_found(id));
  call.require(listed->job.spec->group);
  return std::move(*listed);
}

store::ListedRun permitted_run(const Call& call, store::Connection& db, RunId id) {
  auto listed = store::find_run(db, id);
  if (!listed) throw run_not_found(id);
  call.require(listed->run.group);
  return std::move(*listed);
}

JobPath JobPath::read(JsonValue json) {
  JobPath path;
  const std::string text = json.is_integer() ? std::to_string(json.integer(1)) : json.text(512);
  if (const std::size_t slash = text.find('/'); slash != std::string::npos) {
    path.group_ = text.substr(0, slash);
    path.name_ = text.substr(slash + 1);
    return path;
  }
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, path.id_.emplace());
  if (stop != end || error != std::errc()) {
    json.fail(Phrase("bad_job_path", "must be GROUP/NAME or a job's id"));
  }
  return path;
}

const Job& JobPath::find(const Call& call, const Scheduler& core, const std::string& field) const {
  try {
    if (id_) return permitted_job(call, core, *id_);
    call.require(group_);
    if (const Job* job = core.find_job(group_, name_)) return *job;
    throw Error(Cause::not_found, job_name_not_found(group_, name_));
  } catch (const Error& error) {
    throw Error(error.cause() == Cause::not_found ? Cause::invalid : error.cause(), error.phrase(),
                field);
  }
}

void require_rights_for(const Call& call, const Scheduler& core, const JobSpec& spec,
                        const Job* before) {
  call.require(spec.group);
  if (call.allowed_in(all_groups)) return;
  std::unordered_set<JobId> granted;
  if (before != nullptr && before->spec->group == spec.group) {
    for (const Upstream& upstream : before->spec->options->after) granted.insert(upstream.job);
  }
  for (const Upstream& upstream : spec.options->after) {
    const std::string& named_group = upstream.group.empty() ? spec.group : upstream.group;
    const Job* job = upstream.name.empty() ? core.find_job(upstream.job)
                                           : core.find_job(named_group, upstream.name);
    if (job != nullptr && granted.contains(job->id)) continue;
    try {
      call.require(job != nullptr ? job->spec->group : named_group);
    } catch (const Error& error) {
      throw error.within("after");
    }
  }
}

void require_rights_on_steps(const Call& call, const Scheduler& core, const FlowShape& shape) {
  if (call.allowed_in(all_groups)) return;
  for (const FlowNode& node : shape.nodes) {
    call.require(node.group);
    // The job may have moved to another group since.
    if (const Job* job = core.find_job(node.job)) call.require(job->spec->group);
  }
}

std::optional<std::int32_t> expected_revision(const Call& call) {
  std::string_view tag = call.request().header("If-Match");
  if (tag.empty() || tag == "*") return std::nullopt;
  // A proxy that compresses a response marks its tag as weak.
  if (tag.starts_with("W/")) tag.remove_prefix(2);
  if (tag.size() >= 2 && tag.front() == '"' && tag.back() == '"')
    tag = tag.substr(1, tag.size() - 2);
  return parse_integer(tag, "If-Match", 0, std::numeric_limits<std::int32_t>::max());
}

std::string idempotency_key(const Call& call) {
  const std::string_view key = call.request().header("Idempotency-Key");
  const auto printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (key.size() > 255 || !std::all_of(key.begin(), key.end(), printable)) {
    throw Error(Cause::invalid,
                Phrase("bad_idempotency_key", "must be at most 255 ASCII characters"),
                "Idempotency-Key");
  }
  return std::string(key);
}

JobClaims::Claim claim_reruns(const Call& call, JobId job) {
  if (JobClaims::Claim claim = call.context().reruns.claim(job)) return claim;
  throw Error(Cause::overloaded,
              Phrase("rerun_under_way", "another call is rerunning this job's fires; try again"));
}

store::AuditAction job_action(std::string name, const Job& job, std::string detail) {
  return {std::move(name), job.spec->group, job.spec->name, job.id, std::move(detail)};
}

Call::Step replace_job(Call& call, Change& change, JobId id, JobDraft draft,
                       const std::string& action) {
  const Job before = permitted_job(call, change.core, id);
  require_rights_for(call, change.core, draft.spec, &before);
  const Job& after =
      change.core.replace_job(id, std::move(draft), expected_revision(call), call.caller().actor());
  if (after.revision != before.revision) {
    const std::string fields = changed_fields(compare(*before.spec, *after.spec));
    change.audit(job_action(action, after, fields));
    if (after.spec->group != before.spec->group) change.audit(job_action(action, before, fields));
  }
  return answer_with_job(call, change.core, id);
}

void set_paused(const Call& call, Change& change, JobId id, bool paused) {
  if (permitted_job(call, change.core, id).spec->paused == paused) return;
  const Job& job = change.core.set_paused(id, paused, call.caller().actor());
  change.audit(job_action(paused ? "job.pause" : "job.resume", job));
}

void delete_job(const Call& call, Change& change, JobId id) {
  const Job job = permitted_job(call, change.core, id);
  if (expected_revision(call).value_or(job.revision) != job.revision) {
    throw Error(
        Cause::stale,
        Phrase("job_changed_since_read", "the job has changed since you read it; read it again"),
        "If-Match");
  }
  change.core.delete_job(id);
  change.audit(job_action("job.delete", job));
}

Call::Step answer_with_job(Call& call, const Scheduler& core, JobId id) {
  return call.finish([&call, listed = store::ListedJob{core.job(id), core.job_status(id)}] {
    call.context().services.store.read(
        [&](store::Connection& db) { call.send(job_response(JobView::of(db, listed))); });
  });
}

const Group& permitted_group(const Call& call, const Scheduler& core, const std::string& name) {
  call.require(name);
  const Group* group = core.find_group(name);
  if (group == nullptr) throw Error(Cause::not_found, phrases::group_not_found(name));
  return *group;
}

void check_limits(const Call& call, const Group& stored, Group& draft) {
  const auto check = [&](const char* field, std::optional<std::int64_t>& limit, std::int64_t kept) {
    limit = limit.value_or(kept);
    try {
      if (limit != kept) call.require(Role::administrator, all_groups);
    } catch (const Error& error) {
      throw error.within(field);
    }
  };
  check("max_waiting", draft.max_waiting, stored.waiting_limit());
  check("max_waiting_bytes", draft.max_waiting_bytes, stored.waiting_bytes_limit());
}

bool may_see(const Call& call, const Pool& pool) {
  const auto may_view = [&](std::string_view group) {
    return call.caller().roles.allow(Role::viewer, group);
  };
  return !pool.groups || may_view(all_groups) || std::ranges::any_of(*pool.groups, may_view);
}

}  // namespace rota::api
