// Flows and their steps as rows.

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "scheduler/store/records.hpp"

namespace rota::store {
namespace {

void write_stored_output(JsonWriter& json, std::string_view name,
                         const std::optional<StoredOutput>& output) {
  if (!output) return;
  json.key(name).begin_object().field("source", output->source).field("bytes", output->bytes);
  json.field("of_items", output->of_items).end_object();
}

std::optional<StoredOutput> stored_output_in(JsonValue json, std::string_view name, RunId flow) {
  const std::optional<JsonValue> output = json.find(name);
  if (!output) return std::nullopt;
  return StoredOutput{flow, output->at("source").integer(), output->at("of_items").boolean(),
                      output->at("bytes").integer()};
}

void write_fan_out(JsonWriter& json, const FanOut& fan_out) {
  json.begin_object().field("id", fan_out.id).field("fire", fan_out.fire);
  json.field("total", fan_out.total).field("reached", fan_out.reached);
  json.field("redo_from", fan_out.redo_from).field("output_bytes", fan_out.output_bytes);
  for (const RunState state : finished_states) json.field(name_of(state), fan_out.counts[state]);
  json.field("has_list", fan_out.has_list).field("list_text", fan_out.list_text);
  write_stored_output(json, "list", fan_out.list);
  json.field("despite_pause", fan_out.despite_pause).field("halted", fan_out.halted);
  json.field("worst_run", fan_out.worst_run).field("worst_state", fan_out.worst_state);
  json.field("worst_message", fan_out.worst_message).end_object();
}

FanOut read_fan_out(JsonValue json, RunId flow) {
  const auto count = [&](std::string_view name) {
    return static_cast<std::int32_t>(json.at(name).integer());
  };
  FanOut fan_out{.id = json.at("id").integer(),
                 .fire = json.at("fire").integer(),
                 .total = json.find("total") ? std::optional(count("total")) : std::nullopt,
                 .reached = count("reached"),
                 .redo_from = count("redo_from"),
                 .output_bytes = json.at("output_bytes").integer(),
                 .has_list = json.at("has_list").boolean(),
                 .list = stored_output_in(json, "list", flow),
                 .list_text = std::string(json.at("list_text").view()),
                 .despite_pause = json.at("despite_pause").boolean(),
                 .halted = json.at("halted").boolean(),
                 .worst_run = json.at("worst_run").integer(),
                 .worst_state = json.at("worst_state").choice<RunState>(),
                 .worst_message = std::string(json.at("worst_message").view())};
  for (const RunState state : finished_states) fan_out.counts[state] = count(name_of(state));
  return fan_out;
}

sql::Parameter keep_unless_empty(Rows& rows, JsonWriter& object) {
  return object.size() == 1 ? nullptr : sql::Parameter(rows.keep(object.end_object().take()));
}

sql::Parameter encode_step_details(Rows& rows, const Sparse<StepDetails>& details) {
  if (!details.edited()) return nullptr;
  JsonWriter json;
  write_stored_output(json.begin_object(), "stored_output", details->stored_output);
  if (details->fan_out.id != 0) write_fan_out(json.key("fan_out"), details->fan_out);
  json.field_if_set("left_to_other_flow", details->left_to_other_flow);
  return keep_unless_empty(rows, json.field_if_set("has_joined", details->has_joined));
}

/// A step whose details are damaged has an output that cannot be read, rather than none.
StepDetails decode_step_details(std::string_view text, RunId flow) try {
  thread_local JsonDocument parser;
  const JsonValue json = parser.parse(text);
  const std::optional<JsonValue> fan_out = json.find("fan_out");
  return {stored_output_in(json, "stored_output", flow),
          fan_out ? read_fan_out(*fan_out, flow) : FanOut(),
          json.find("left_to_other_flow").has_value(), json.find("has_joined").has_value()};
} catch (const Error&) {
  return {.stored_output = StoredOutput{.flow = flow, .bytes = 1}};
}

sql::Parameter encode_flow_details(Rows& rows, const Flow& flow) {
  if (!flow.details.edited() && flow.backfill.concurrency == 0) return nullptr;
  const FlowDetails& details = *flow.details;
  JsonWriter json;
  json.begin_object().field_if_set("scheduled_date", details.scheduled_date);
  json.field_if_set("deadline", details.deadline).field_if_set("queued", details.queued);
  json.field_if_set("root_overrides", encode_details(details.root_overrides));
  json.field_if_set("backfill_concurrency", flow.backfill.concurrency);
  return keep_unless_empty(rows, json.field_if_set("has_stored_parts", details.has_stored_parts));
}

void decode_flow_details(std::string_view text, Flow& flow) try {
  thread_local JsonDocument parser;
  FlowDetails& details = flow.details.edit();
  parser.parse(text).each_member([&](std::string_view name, JsonValue value) {
    if (name == "scheduled_date") details.scheduled_date = value.view();
    if (name == "deadline") details.deadline = value.time();
    if (name == "queued") details.queued = value.boolean();
    if (name == "root_overrides") details.root_overrides.edit() = decode_details(value.view());
    if (name == "has_stored_parts") details.has_stored_parts = value.boolean();
    if (name == "backfill_concurrency")
      flow.backfill.concurrency = static_cast<std::int32_t>(value.integer());
  });
} catch (const Error&) {
  flow.details.edit().root_overrides.edit().unreadable = true;
}

}  // namespace

const Table& tables::flows() {
  static const Table table = Table::of(
      "flows",
      "id job backfill group_name:text name:text state step_count scheduled_at started_at "
      "finished_at kind shape cancelled_by:text reruns text_bytes details:text params:text",
      "id", "state");
  return table;
}

void add_row(Rows& rows, const Flow& flow) {
  const std::string& params = flow.details->params;
  rows.add({flow.id, flow.job, flow.backfill.id == 0 ? nullptr : sql::Parameter(flow.backfill.id),
            flow.group, flow.name, code_of(flow.state), flow.step_count,
            to_millis(flow.scheduled_at), to_millis(flow.started_at),
            millis_or_null(flow.finished_at), code_of(flow.kind), flow.shape, flow.cancelled_by,
            flow.reruns, flow.text_bytes, encode_flow_details(rows, flow),
            params.empty() ? nullptr : sql::Parameter(params)});
}

Flow flow_from(Fields& row) {
  Flow flow;
  flow.id = row.number();
  flow.job = row.number();
  flow.backfill.id = row.number();
  flow.group = row.text();
  flow.name = row.text();
  flow.state = row.number<RunState>();
  flow.step_count = row.number<std::int32_t>();
  flow.scheduled_at = row.time();
  flow.started_at = row.time();
  flow.finished_at = row.maybe_time();
  flow.kind = row.number<FireKind>();
  flow.shape = row.number();
  if (const auto actor = row.text(); !actor.empty()) flow.cancelled_by = actor;
  flow.reruns = row.number<std::int32_t>();
  flow.text_bytes = row.number();
  if (const auto details = row.text(); !details.empty()) decode_flow_details(details, flow);
  if (const auto params = row.text(); !params.empty()) flow.details.edit().params = params;
  return flow;
}

const Table& tables::flow_steps() {
  static const Table table = Table::of(
      "flow_steps", "flow position state fire message:text output:text reruns details:text",
      "flow, position", "state");
  return table;
}

void add_row(Rows& rows, const FlowStep& step) {
  rows.add({step.flow, step.position, code_of(step.state), step.fire, step.message, step.output,
            step.reruns, encode_step_details(rows, step.details)});
}

FlowStep flow_step_from(Fields& row) {
  FlowStep step;
  step.flow = row.number();
  step.position = row.number<std::int32_t>();
  step.state = row.number<RunState>();
  step.fire = row.number();
  step.message = row.text();
  step.output = row.text();
  step.reruns = row.number<std::int32_t>();
  if (const auto details = row.text(); !details.empty())
    step.details.edit() = decode_step_details(details, step.flow);
  return step;
}

}  // namespace rota::store
