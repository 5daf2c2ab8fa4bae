#include <fmt/core.h>

#include "scheduler/api/call.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"

namespace rota::api {
namespace {

void write_flow(JsonWriter& json, const Flow& flow) {
  json.field("id", flow.id).field("job", flow.job).field("job_name", flow.name);
  json.field("group", flow.group).field("state", flow.state).field("step_count", flow.step_count);
  json.field("scheduled_at", flow.scheduled_at).field("started_at", flow.started_at);
  json.field("finished_at", flow.finished_at);
}

void write_step(JsonWriter& json, const FlowStep& step, bool visible) {
  static const FlowStep hidden;
  const FlowStep& shown = visible ? step : hidden;
  json.field("position", step.position).field("state", step.state);
  json.field("job", unless_empty(shown.job)).field("job_name", shown.name);
  json.field("group", shown.group).field("fire", unless_empty(shown.fire));
  json.field("message", shown.message).field("output", shown.output);
  write_objects(json, "after", step.after, [](JsonWriter& out, const FlowEdge& edge) {
    out.field("from", edge.from).field("on", edge.on);
  });
}

FlowGraph stored_flow(const Call& call, store::Connection& db) {
  auto graph = store::find_flow(db, call.id());
  if (graph) return std::move(*graph);
  const auto root = store::find_run(db, call.id());
  if (root && root->run.lane != 0 && call.allowed_in(root->run.group)) {
    throw Error(
        Cause::not_found,
        Phrase("flow_not_begun",
               "there is no flow {flow} yet: a flow begins when its first run starts", call.id()));
  }
  throw Error(Cause::not_found, Phrase("flow_not_found", "there is no flow {flow}", call.id()));
}

void send_flow(Call& call, store::Connection& db, int status) {
  FlowGraph graph = stored_flow(call, db);
  const auto visible = [&](const FlowStep& step) {
    return call.caller().roles.allow(Role::viewer, step.group);
  };
  if (!call.caller().roles.allow(Role::viewer, graph.flow.group)) {
    // A run links to its flow, so whoever may see one step may see the flow's shape.
    if (std::none_of(graph.steps.begin(), graph.steps.end(), visible)) {
      call.require(graph.flow.group);
    }
    graph.flow.group = graph.flow.name = "";
  }
  const auto write = [&](JsonWriter& json) {
    write_flow(json, graph.flow);
    write_objects(json, "steps", graph.steps, [&](JsonWriter&, const FlowStep& step) {
      write_step(json, step, visible(step));
    });
  };
  call.send(object_response(write, status));
}

void get_flows(Call& call) {
  call.read([&call](store::Connection& db) {
    const Query query = call.query();
    const store::FlowFilter filter{call.groups(), query.integer("job"),
                                   query.choice<RunState>("state")};
    call.send(page_response(store::list_flows(db, filter, query.paging()), write_flow));
  });
}

void get_flow(Call& call) {
  call.read([&call](store::Connection& db) { send_flow(call, db, 200); });
}

void require_rights_on_steps(const Call& call, const Scheduler& core, const FlowGraph& graph) {
  for (const FlowStep& step : graph.steps) {
    call.require(step.group);
    // The job may have moved to another group since.
    if (const Job* job = core.find_job(step.job)) call.require(job->spec->group);
  }
}

void rerun_failed_steps(const Call& call, Change& change, FlowGraph stored, const Run* root) {
  const RunId id = stored.flow.id;
  const FlowGraph* running = change.core.find_flow(id);
  const std::vector<FlowStep> before = running != nullptr ? running->steps : stored.steps;
  change.core.rerun_flow(std::move(stored), call.caller().actor(), root);
  const FlowGraph* after = change.core.find_flow(id);
  if (after == nullptr) return;
  std::vector<RunId> replaced;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i].fire != 0 && before[i].fire != after->steps[i].fire)
      replaced.push_back(before[i].fire);
  }
  note_reruns(change, std::move(replaced));
}

template <bool rerun>
void act_on_flow(Call& call) {
  call.body().allow_only({});
  call.read([&call](store::Connection& db) {
    FlowGraph graph = stored_flow(call, db);
    auto root = store::find_run(db, graph.flow.id);
    call.change([&call, graph = std::move(graph), root = std::move(root)](Change& change) mutable {
      require_rights_on_steps(call, change.core, graph);
      const Flow flow = graph.flow;
      if (rerun) {
        rerun_failed_steps(call, change, std::move(graph), root ? &root->run : nullptr);
      } else {
        change.core.cancel_flow(flow.id, call.caller().actor());
      }
      change.audit({rerun ? "flow.rerun" : "flow.cancel", flow.group, flow.name, flow.job,
                    fmt::format("flow {}", flow.id)});
      return call.finish([&call] {
        call.context().services.store.read(
            [&](store::Connection& after) { send_flow(call, after, rerun ? 202 : 200); });
      });
    });
  });
}

}  // namespace

Routes flow_routes() {
  return {
      {"GET", "/flows", group_viewer, get_flows, {"job", "group", "state", "limit", "cursor"}},
      {"GET", "/flows/{id}", group_viewer, get_flow},
      {"POST", "/flows/{id}/cancel", group_operator, act_on_flow<false>},
      {"POST", "/flows/{id}/rerun", group_operator, act_on_flow<true>},
  };
}

}  // namespace rota::api
