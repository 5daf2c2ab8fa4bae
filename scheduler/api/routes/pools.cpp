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

/// What the caller may see of a pool, copied so that it can be written away from the core.
struct PoolView {
  struct User {
    Job job;
    std::int64_t waiting = 0;
  };

  PoolView(const Call& call, const Scheduler& core, const std::string& name)
      : status(core.pool_status(name)) {
    PoolUsers seen = core.pool_users(
        name, most_shown_of_pool, [&](std::string_view group) { return call.allowed_in(group); });
    const auto listed = [&](Run& run) -> store::ListedRun {
      const Job* job = core.find_job(run.job);
      return {std::move(run), job != nullptr ? job->spec->name : ""};
    };
    for (Run& run : seen.holders) holders.push_back(listed(run));
    for (Run& run : seen.waiters) waiters.push_back(listed(run));
    for (const JobId id : seen.jobs) users.push_back({core.job(id), core.backlog(id).waiting});
  }

  PoolStatus status;
  std::vector<store::ListedRun> holders;
  std::vector<store::ListedRun> waiters;
  std::vector<User> users;
};

void write_pool_view(JsonWriter& json, const PoolView& view) {
  write_pool(json, view.status);
  write_objects(json, "holders", view.holders, write_run);
  write_objects(json, "waiters", view.waiters, write_run);
  write_objects(json, "users", view.users, [&](JsonWriter&, const PoolView::User& user) {
    json.field("job", user.job.id).field("job_name", user.job.spec->name);
    json.field("group", user.job.spec->group).field("waiting", user.waiting);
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
    call.work([&call, view = PoolView(call, core, pool_in_path(call, core).name)] {
      call.send(object_response(view, write_pool_view));
    });
  });
}

void post_pool(Call& call) {
  call.edit([&call, pool = read_pool(call.body())](Change& change) {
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
  call.edit([&call, pool = read_pool(call.body())](Change& change) {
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
  call.edit([&call](Change& change) {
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
