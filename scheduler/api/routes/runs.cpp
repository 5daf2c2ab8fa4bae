#include <fmt/core.h>

#include <map>

#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/bulk.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/views/views.hpp"
#include "scheduler/store/flow_store.hpp"

namespace rota::api {
namespace {

constexpr std::size_t most_flow_bytes_in_bulk = 128 << 20;

enum class RunAction : std::uint8_t { cancel, retry };
constexpr auto names_of(RunAction) { return std::to_array<std::string_view>({"cancel", "retry"}); }

/// A run as it is stored, with its flow if it is to be rerun.
struct StoredRun : store::ListedRun {
  std::shared_ptr<const FlowGraph> flow;
};

using ActOnRun = Run (*)(const Call&, Change&, const StoredRun&);

store::AuditAction run_action(std::string name, const store::ListedRun& stored) {
  return {std::move(name), stored.run.group, stored.job_name, stored.run.job,
          fmt::format("run {}", stored.run.id)};
}

/// An open run belongs to whoever has its job now, which may have moved to another group.
void require_rights_on_open_run(const Call& call, const Scheduler& core, const Run& run) {
  const Job* job = core.find_job(run.job);
  call.require(job != nullptr ? job->spec->group : run.group);
}

Run cancel_run(const Call& call, Change& change, const StoredRun& stored) {
  require_rights_on_open_run(call, change.core, stored.run);
  change.core.cancel(stored.run, call.caller().actor());
  change.audit(run_action("run.cancel", stored));
  return change.core.show_run(stored.run.id).value_or(stored.run);
}

Run retry_run(const Call& call, Change& change, const StoredRun& stored) {
  call.require(stored.run.group);
  // The job may have moved to another group since.
  permitted_job(call, change.core, stored.run.job);
  Run run = change.core.rerun({stored.run, stored.flow}, call.caller().actor()).value();
  if (!stored.flow) change.rerun_fires.push_back(stored.run.fire);
  store::AuditAction action = run_action("run.retry", stored);
  action.detail += fmt::format(" as run {}", run.id);
  change.audit(std::move(action));
  return run;
}

Run release_run(const Call& call, Change& change, const StoredRun& stored) {
  require_rights_on_open_run(call, change.core, stored.run);
  Run run = change.core.release(stored.run.id);
  change.audit(run_action("run.release", stored));
  return run;
}

void get_runs(Call& call) {
  call.read([&call](store::Connection& db) {
    const Query query = call.query();
    const store::RunFilter filter{
        call.groups(),          query.integer("job"),  query.choices<RunState>("state"),
        query.text("executor"), query.integer("fire"), query.integer("flow"),
        query.time("from"),     query.time("to"),      query.text("key")};
    if (filter.key && !filter.job)
      throw Error(Cause::invalid,
                  Phrase("key_needs_job", "needs `job`, since each job has its own keys"), "key");
    store::Page<store::ListedRun> page = store::list_runs(db, filter, query.paging());
    store::FlowReader flows(db);
    for (store::ListedRun& listed : page.items) flows.show_inputs(listed.run);
    call.send(page_response(page, write_run));
  });
}

void get_run(Call& call) {
  call.read([&call](store::Connection& db) {
    store::ListedRun listed = permitted_run(call, db, call.id());
    store::FlowReader(db).show_inputs(listed.run);
    call.send(object_response(listed, write_run));
  });
}

template <ActOnRun act, int status>
void act_on_run(Call& call) {
  call.body().allow_only({});
  call.read([&call](store::Connection& db) {
    auto found = store::find_run(db, call.id());
    if (!found) throw run_not_found(call.id());
    StoredRun stored{std::move(*found)};
    if (act == retry_run && call.allowed_in(stored.run.group))
      stored.flow = store::FlowReader(db).to_rerun(stored.run.flow);
    const auto prepare = [fire = stored.run.fire](const Scheduler&) {
      return act == cancel_run ? Lookup{.fires = {fire}} : Lookup();
    };
    call.change(prepare, [&call, stored = std::move(stored)](Change& change) {
      store::ListedRun result{act(call, change, stored), stored.job_name};
      return call.finish([&call, result = std::move(result)]() mutable {
        if (result.run.details->inputs.flow != 0) {
          call.context().services.store.read(
              [&](store::Connection& after) { store::FlowReader(after).show_inputs(result.run); });
        }
        call.send(object_response(result, write_run, status));
      });
    });
  });
}

void post_bulk_runs(Call& call) {
  const JsonValue body = call.body();
  const auto ids = read_bulk_ids(body);
  call.read([&call, ids, action = body.at("action").choice<RunAction>()](store::Connection& db) {
    const auto runs = std::make_shared<std::map<RunId, StoredRun>>();
    store::FlowReader flows(db);
    for (const RunId id : ids) {
      auto stored = store::find_run(db, id);
      if (!stored) continue;
      const bool needs_flow = action == RunAction::retry && call.allowed_in(stored->run.group);
      auto flow = flows.to_rerun(needs_flow ? stored->run.flow : 0);
      if (flows.bytes_to_rerun() > most_flow_bytes_in_bulk) {
        throw Error(Cause::too_large,
                    Phrase("flows_too_large", "their flows are too large for one call; send fewer"),
                    "ids");
      }
      runs->emplace(id, StoredRun{std::move(*stored), std::move(flow)});
    }
    const auto prepare = [runs, action](const Scheduler&, RunId id, Lookup& lookup) {
      const auto stored = runs->find(id);
      if (stored == runs->end()) return;
      lookup.rows += rows_to_store(stored->second.run);
      if (const auto& flow = stored->second.flow) lookup.rows += flow->steps.size() / 16;
      if (action == RunAction::cancel) lookup.fires.push_back(stored->second.run.fire);
    };
    const auto act = [&call, runs, action](Change& change, RunId id) -> RunId {
      const auto stored = runs->find(id);
      if (stored == runs->end()) throw run_not_found(id);
      if (action == RunAction::cancel) return cancel_run(call, change, stored->second), 0;
      return retry_run(call, change, stored->second).id;
    };
    act_on_each(call, ids, {prepare, act});
  });
}

}  // namespace

Routes run_routes() {
  const std::vector<std::string_view> listing{"job",  "state", "group", "executor", "fire",  "flow",
                                              "from", "to",    "key",   "limit",    "cursor"};
  return {
      {"GET", "/runs", group_viewer, get_runs, listing},
      {"POST", "/runs/bulk", group_operator, post_bulk_runs},
      {"GET", "/runs/{id}", group_viewer, get_run},
      {"POST", "/runs/{id}/cancel", group_operator, act_on_run<cancel_run, 200>},
      {"POST", "/runs/{id}/retry", group_operator, act_on_run<retry_run, 202>},
      {"POST", "/runs/{id}/release", group_operator, act_on_run<release_run, 200>},
  };
}

}  // namespace rota::api
