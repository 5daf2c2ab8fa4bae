#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/views/changes.hpp"
#include "scheduler/api/views/views.hpp"

namespace rota::api {
namespace {

constexpr std::size_t most_shown_of_pool = 100;

void write_pool(JsonWriter& json, const PoolStatus& status) {
  write_pool_members(json, status.pool);
  json.key("status").begin_object().field("used", status.used).field("waiting", status.waiting);
  json.field("recent_starts", status.recent_starts).field("jobs", status.job_count).end_object();
}

void write_pool_users(JsonWriter& json, const Call& call, const Scheduler& core, PoolUsers users) {
  const auto write_runs = [&](std::string_view name, std::vector<Run>& runs) {
    std::erase_if(runs, [&](const Run& run) { return !call.allowed_in(run.group); });
    write_objects(json, name, runs, [&](JsonWriter&, const Run& run) {
      const Job* job = core.find_job(run.job);
      write_run(json, {run, job != nullptr ? job->spec->name : ""});
    });
  };
  write_runs("holders", users.holders);
  write_runs("waiters", users.waiters);
  std::erase_if(users.jobs, [&](JobId id) { return !call.allowed_in(core.job(id).spec->group); });
  write_objects(json, "users", users.jobs, [&](JsonWriter&, JobId id) {
    const JobSpec& spec = *core.job(id).spec;
    json.field("job", id).field("job_name", spec.name).field("group", spec.group);
    json.field("waiting", core.backlog(id).waiting);
  });
}

const Pool& pool_in_path(const Call& call, const Scheduler& core) {
  const Pool* pool = core.find_pool(call.segment());
  if (pool == nullptr || !may_see(call, *pool)) {
    throw Error(Cause::not_found, pool_not_found(call.segment()));
  }
  return *pool;
}

void get_pools(Call& call) {
  const auto group = call.query().text("group");
  if (group) call.require(*group);
  call.visit([&call, group](const Scheduler& core) {
    std::vector<PoolStatus> pools = core.pools();
    std::erase_if(pools, [&](const PoolStatus& status) {
      return group ? !status.pool.is_open_to(*group) : !may_see(call, status.pool);
    });
    const auto name = [](const PoolStatus& status) { return status.pool.name; };
    call.send(page_response(page_of(std::move(pools), call.query().paging(), name), write_pool));
  });
}

void get_pool(Call& call) {
  call.visit([&call](const Scheduler& core) {
    const std::string& name = pool_in_path(call, core).name;
    call.send(object_response([&](JsonWriter& json) {
      write_pool(json, core.pool_status(name));
      write_pool_users(json, call, core, core.pool_users(name, most_shown_of_pool));
    }));
  });
}

void post_pool(Call& call) {
  call.change([&call, pool = read_pool(call.body())](Change& change) {
    if (change.core.find_pool(pool.name) != nullptr) {
      throw Error(Cause::conflict,
                  Phrase("pool_name_taken", "there is already a pool \"{pool}\"", pool.name),
                  "name");
    }
    change.core.put_pool(pool);
    change.audit({"pool.create", "", pool.name});
    return call.answer(object_response(change.core.pool_status(pool.name), write_pool, 201));
  });
}

void put_pool(Call& call) {
  call.change([&call, pool = read_pool(call.body())](Change& change) {
    const Pool& stored = pool_in_path(call, change.core);
    if (pool.name != stored.name) {
      throw Error(Cause::invalid,
                  Phrase("pool_renamed", "must be the name in the path: a pool cannot be renamed"),
                  "name");
    }
    if (const FieldChanges changes = compare(stored, pool); !changes.empty()) {
      change.core.put_pool(pool);
      change.audit({"pool.update", "", pool.name, 0, changed_fields(changes)});
    }
    return call.answer(object_response(change.core.pool_status(pool.name), write_pool));
  });
}

void remove_pool(Call& call) {
  call.change([&call](Change& change) {
    change.core.delete_pool(call.segment());
    change.audit({"pool.delete", "", call.segment()});
    return call.answer(no_content());
  });
}

}  // namespace

Routes pool_routes() {
  return {
      {"GET", "/pools", group_viewer, get_pools, {"group", "limit", "cursor"}},
      {"POST", "/pools", administrator, post_pool},
      {"GET", "/pools/{name}", group_viewer, get_pool},
      {"PUT", "/pools/{name}", administrator, put_pool},
      {"DELETE", "/pools/{name}", administrator, remove_pool},
  };
}

}  // namespace rota::api
