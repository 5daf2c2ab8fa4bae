#include <fmt/core.h>

#include "scheduler/api/call.hpp"
#include "scheduler/api/output_stream.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/store/flow_store.hpp"
#include "scheduler/store/outputs.hpp"

namespace rota::api {
namespace {

void write_flow(JsonWriter& json, const Flow& flow) {
  json.field("id", flow.id).field("job", flow.job).field("job_name", flow.name);
  json.field("group", flow.group).field("state", flow.state).field("step_count", flow.step_count);
  json.field("scheduled_at", flow.scheduled_at).field("started_at", flow.started_at);
  json.field("finished_at", flow.finished_at).field("scheduled_date", flow.scheduled_date());
  json.field("backfill", unless_empty(flow.backfill.id)).field("queued", flow.details->queued);
}

void write_fan_out(JsonWriter& json, const FlowStep& step) {
  const FanOut& fan_out = step.details->fan_out;
  if (fan_out.id == 0) return void(json.null());
  OutcomeCounts outcomes = fan_out.counts;
  std::int64_t unfinished = fan_out.total.value_or(0) - outcomes.sum();
  if (is_finished(step.state)) outcomes[RunState::cancelled] += std::exchange(unfinished, 0);
  json.begin_object().field("total", fan_out.total).field("unfinished", unfinished);
  write_outcomes(json, "outcomes", outcomes);
  json.end_object();
}

void write_step(JsonWriter& json, const FlowNode& node, const FlowStep& step, bool visible) {
  static const FlowNode hidden_node;
  static const FlowStep hidden_step;
  const FlowNode& place = visible ? node : hidden_node;
  const FlowStep& shown = visible ? step : hidden_step;
  const FlowStep& ended = is_finished(step.state) ? shown : hidden_step;
  json.field("position", step.position).field("state", step.state);
  json.field("job", unless_empty(place.job)).field("job_name", place.name);
  json.field("group", place.group).field("fire", unless_empty(shown.fire));
  json.field("message", shown.message).field("output", ended.output);
  json.field_if_set("output_omitted", ended.output_omitted);
  if (const auto& stored = ended.details->stored_output) json.field("output_size", stored->bytes);
  const auto list = std::ranges::find_if(node.after, &FlowEdge::lists_items);
  json.field("for_each", list == node.after.end() ? std::nullopt : std::optional(list->from));
  write_fan_out(json.field("join", node.join).key("fan_out"), shown);
  write_objects(json, "after", node.after, [](JsonWriter& out, const FlowEdge& edge) {
    out.field("from", edge.from).field("on", edge.on);
  });
}

FlowGraph stored_flow(const Call& call, store::Connection& db, store::Outputs outputs) {
  auto graph = store::FlowReader(db).find(call.id(), outputs);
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
  FlowGraph graph = stored_flow(call, db, store::Outputs::to_show);
  const auto visible = [&](const FlowNode& node) {
    return call.caller().roles.allow(Role::viewer, node.group);
  };
  if (!call.caller().roles.allow(Role::viewer, graph.flow.group)) {
    // A run links to its flow, so whoever may see one step may see the flow's shape.
    if (std::ranges::none_of(graph.shape->nodes, visible)) {
      call.require(graph.flow.group);
    }
    graph.flow.group = graph.flow.name = graph.flow.details.edit().params = "";
  }
  const auto write = [&](JsonWriter& json) {
    write_flow(json, graph.flow);
    json.field("params", graph.flow.details->params);
    write_objects(json, "steps", graph.steps, [&](JsonWriter&, const FlowStep& step) {
      const FlowNode& node = graph.shape->at(step.position);
      write_step(json, node, step, visible(node));
    });
  };
  call.send(object_response(write, status));
}

void get_flows(Call& call) {
  call.read([&call](store::Connection& db) {
    const Query query = call.query();
    const store::FlowFilter filter{call.groups(), query.integer("job"),
                                   query.choice<RunState>("state"), query.integer("backfill")};
    call.send(page_response(store::list_flows(db, filter, query.paging()), write_flow));
  });
}

void get_flow(Call& call) {
  call.read([&call](store::Connection& db) { send_flow(call, db, 200); });
}

FlowStep permitted_step(const Call& call, store::Connection& db) {
  const FlowGraph graph = stored_flow(call, db, store::Outputs::none);
  const std::int64_t position = parse_integer(call.segment("position"), "position");
  if (position >= graph.flow.step_count) {
    call.require(graph.flow.group);
    throw Error(Cause::not_found,
                Phrase("step_not_found", "flow {flow} has no step {step}", call.id(), position));
  }
  FlowStep step = graph.at(static_cast<std::int32_t>(position));
  call.require(graph.shape->at(step.position).group);
  if (step.output_omitted) step.output = store::FlowReader(db).output_of(step);
  return step;
}

void get_step_failures(Call& call) {
  call.read([&call](store::Connection& db) {
    const FlowStep step = permitted_step(call, db);
    const FanOut& fan_out = step.details->fan_out;
    const auto page =
        store::list_unsuccessful_items(db, step.flow, fan_out.id, call.query().paging());
    call.send(page_response(page, [&](JsonWriter& json, const ItemResult& result) {
      json.field("index", result.index).key("item");
      fan_out.has_list ? json.value(result.item) : json.null();
      json.field("state", result.state).field("run", result.run).field("message", result.message);
    }));
  });
}

void get_step_output(Call& call) {
  call.read([&call](store::Connection& db) {
    FlowStep step = permitted_step(call, db);
    if (!is_finished(step.state)) step = {};
    http::Response response{200, {{"Content-Type", "text/plain; charset=utf-8"}}, step.output};
    if (!step.details->stored_output) return call.send(std::move(response));
    send_outputs(call.context().services, call.responder(),
                 {.head = guarded(std::move(response)),
                  .texts = {"", ""},
                  .outputs = {*step.details->stored_output},
                  .caller = call.caller().actor()});
  });
}

template <bool rerun>
void act_on_flow(Call& call) {
  call.body().allow_only({});
  call.read([&call](store::Connection& db) {
    FlowGraph graph =
        stored_flow(call, db, rerun ? store::Outputs::passed_on : store::Outputs::none);
    auto root = store::find_run(db, graph.flow.id);

    call.change([&call, graph = std::move(graph), root = std::move(root)](Change& change) {
      require_rights_on_steps(call, change.core, *graph.shape);
      const Flow flow = graph.flow;
      if (rerun) {
        change.core.rerun_flow(graph, call.caller().actor(), root ? &root->run : nullptr);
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
      {"GET",
       "/flows",
       group_viewer,
       get_flows,
       {"job", "group", "state", "backfill", "limit", "cursor"}},
      {"GET",
       "/flows/{id}/steps/{position}/failures",
       group_viewer,
       get_step_failures,
       {"limit", "cursor"}},
      {"GET", "/flows/{id}/steps/{position}/output", group_viewer, get_step_output},
      {"GET", "/flows/{id}", group_viewer, get_flow},
      {"POST", "/flows/{id}/cancel", group_operator, act_on_flow<false>},
      {"POST", "/flows/{id}/rerun", group_operator, act_on_flow<true>},
  };
}

}  // namespace rota::api
