// Runs and membership changes as rows.

#include <fmt/core.h>

#include "common/json_writer.hpp"
#include "scheduler/store/records.hpp"

namespace rota::store {
namespace {

constexpr std::string_view run_columns =
    "id job previous number fire attempt group_name:text scheduled_at flow state open:text "
    "executor:text started_after finished_after codes revision sequence shard_index shard_total "
    "exit_code log_size message:text details:text";
constexpr std::string_view backlog_columns = " lane accepted_at trigger_key:text";

/// In place of a waiting run's message. Like the word in `open`, it keeps room for the result.
constexpr std::string_view room_for_result = "waiting in the backlog";

sql::Parameter null_if(bool absent, sql::Parameter value) { return absent ? nullptr : value; }

sql::Parameter millis_after(Time origin, std::optional<Time> time) {
  return time ? sql::Parameter((*time - origin).count()) : nullptr;
}

/// Unlike JsonValue::text_map(), which judges input, this takes whatever was stored.
TextMap stored_text_map(JsonValue json) {
  TextMap map;
  json.each_member(
      [&](std::string_view name, JsonValue value) { map.emplace_back(name, value.view()); });
  return map;
}

}  // namespace

RunDetails decode_details(std::string_view text) try {
  thread_local JsonDocument parser;
  RunDetails details;
  parser.parse(text).each_member([&](std::string_view name, JsonValue value) {
    const auto number = [&] { return value.integer(std::numeric_limits<std::int64_t>::min()); };
    if (name == "params") details.params = value.view();
    if (name == "hash_key") details.hash_key = value.view();
    if (name == "priority") details.priority = static_cast<std::int32_t>(number());
    if (name == "expires_at") details.expires_at = from_millis(number());
    if (name == "pools") {
      value.each_item([&](JsonValue item) { details.pools.emplace_back(item.view()); });
    }
    if (name == "actor") details.actor = value.view();
    if (name == "output") details.output = value.view();
    if (name == "output_size") details.output_size = number();
    if (name == "output_received") details.output_received = number();
    if (name == "item") details.item = value.view();
    if (name == "backfill") details.backfill.id = number();
    if (name == "backfill_concurrency")
      details.backfill.concurrency = static_cast<std::int32_t>(number());
    if (name == "progress") details.progress = static_cast<int>(number());
    if (name == "cpu")
      details.usage = {Duration(number()), details.usage.value_or(rota::Usage()).peak_memory};
    if (name == "memory")
      details.usage = {details.usage.value_or(rota::Usage()).cpu_time, number()};
    if (name == "not_before") details.not_before = from_millis(number());
    if (name == "count") details.count = number();
    if (name == "last_scheduled_at") details.last_scheduled_at = from_millis(number());
    if (name == "held") details.held = value.boolean();
    if (name == "executors") {
      value.each_item([&](JsonValue item) { details.executors.emplace_back(item.view()); });
      std::ranges::sort(details.executors);
    }
    if (name == "inputs") details.inputs = Inputs::of(stored_text_map(value));
    if (name == "inputs_of") {
      details.inputs = {value.at("flow").integer(),
                        static_cast<std::int32_t>(value.at("step").integer()),
                        value.at("bytes").integer()};
    }
    if (name == "message_code") details.message_code = value.view();
    if (name == "message_arguments") details.message_arguments = stored_text_map(value);
    if (name == "unreadable") details.unreadable = value.boolean();
  });
  return details;
} catch (const Error&) {
  return {.unreadable = true};
}

void add_tally(Tally& sum, const Tally& more) {
  for (const RunState state : finished_states) sum.counts[state] += more.counts[state];
  sum.started += more.started;
  sum.lateness_sum += more.lateness_sum;
  sum.lateness_max = std::max(sum.lateness_max, more.lateness_max);
}

std::string encode_details(const Sparse<RunDetails>& details) {
  if (!details.edited()) return {};
  JsonWriter json;
  json.begin_object()
      .field_if_set("params", details->params)
      .field_if_set("hash_key", details->hash_key)
      .field_if_set("executors", details->executors)
      .field_if_set("priority", details->priority)
      .field_if_set("pools", details->pools)
      .field_if_set("actor", details->actor)
      .field_if_set("output", details->output)
      .field_if_set("output_size", details->output_size)
      .field_if_set("output_received", details->output_received)
      .field_if_set("item", details->item)
      .field_if_set("backfill", details->backfill.id)
      .field_if_set("backfill_concurrency", details->backfill.concurrency)
      .field_if_set("progress", details->progress)
      .field_if_set("message_code", details->message_code)
      .field_if_set("message_arguments", details->message_arguments)
      .field_if_set("unreadable", details->unreadable)
      .field_if_set("held", details->held);
  if (const Inputs& inputs = details->inputs; inputs.flow != 0) {
    json.key("inputs_of").begin_object().field("flow", inputs.flow).field("step", inputs.step);
    json.field("bytes", inputs.bytes).end_object();
  } else {
    json.field_if_set("inputs", inputs.texts());
  }
  if (const auto& usage = details->usage)
    json.field("cpu", usage->cpu_time.count()).field("memory", usage->peak_memory);
  if (details->not_before) json.field("not_before", to_millis(*details->not_before));
  if (details->expires_at) json.field("expires_at", to_millis(*details->expires_at));
  if (details->count != 1) json.field("count", details->count);
  if (const auto last = details->last_scheduled_at)
    json.field("last_scheduled_at", to_millis(*last));
  return json.size() == 1 ? std::string() : json.end_object().take();
}

const Table& tables::runs() {
  static const Table table = Table::of("runs", std::string(run_columns).append(backlog_columns));
  return table;
}

const Table& tables::runs_to_write(bool changed, bool with_backlog_columns) {
  const auto table = [](bool replaces, std::string_view more) {
    return Table::of("runs", std::string(run_columns).append(more), replaces ? "id" : "",
                     "group_name");
  };
  static const std::array all{table(false, ""), table(true, ""), table(false, backlog_columns),
                              table(true, backlog_columns)};
  return all[(changed ? 1 : 0) + (with_backlog_columns ? 2 : 0)];
}

void add_row(Rows& rows, const Run& run) {
  std::string details = encode_details(run.details);
  const std::int64_t codes = code_of(run.route) | code_of(run.trigger) << 4 |
                             code_of(run.choice) << 8 | code_of(run.reason) << 12;
  const std::array<sql::Parameter, 26> values{
      run.id,
      run.job,
      run.previous,
      run.number,
      null_if(run.fire == run.id, run.fire),
      run.attempt,
      run.group,
      to_millis(run.scheduled_at),
      null_if(run.flow == 0, run.flow),
      code_of(run.state),
      null_if(!run.open || run.lane != 0, "open"),
      run.executor,
      millis_after(run.scheduled_at, run.started_at),
      millis_after(run.scheduled_at, run.finished_at),
      codes,
      run.revision,
      run.sequence,
      run.shard_index,
      run.shard_total,
      run.exit_code,
      run.log_size,
      run.lane != 0 ? room_for_result : null_if(run.message.empty(), run.message),
      details.empty() ? nullptr : sql::Parameter(rows.keep(std::move(details))),
      null_if(run.lane == 0, run.lane),
      millis_or_null(run.accepted_at),
      null_if(run.details->key.empty(), run.details->key)};
  rows.add(std::span(values).first(rows.width()));
}

Run run_from(Fields& row) {
  Run run;
  run.id = row.number();
  run.job = row.number();
  run.previous = row.number();
  run.number = row.number();
  run.fire = row.maybe_number().value_or(run.id);
  run.attempt = row.number<std::int32_t>();
  run.group = row.text();
  run.scheduled_at = row.time();
  run.flow = row.number();
  run.state = row.number<RunState>();
  run.open = !row.text().empty();
  run.executor = row.text();
  run.started_at = row.maybe_time(run.scheduled_at);
  run.finished_at = row.maybe_time(run.scheduled_at);
  const std::int64_t codes = row.number();
  run.route = static_cast<Route>(codes & 15);
  run.trigger = static_cast<Trigger>(codes >> 4 & 15);
  run.choice = static_cast<Choice>(codes >> 8 & 15);
  run.reason = static_cast<Reason>(codes >> 12);
  run.revision = row.number<std::int32_t>();
  run.sequence = row.number();
  run.shard_index = row.number<std::int32_t>();
  run.shard_total = row.number<std::int32_t>();
  run.exit_code = row.maybe_number();
  run.log_size = row.number();
  run.message = row.text();
  if (const auto text = row.text(); !text.empty()) run.details.edit() = decode_details(text);
  run.lane = row.number();
  run.accepted_at = row.maybe_time();
  if (const auto key = row.text(); !key.empty()) run.details.edit().key = key;
  if (run.lane != 0) {
    run.open = true;
    run.message.clear();
  }
  return run;
}

const Table& tables::membership_changes() {
  static const Table table = Table::of(
      "membership_changes",
      "at group_name:text executor:text joined cause:text cause_code:text cause_arguments:text");
  return table;
}

void add_row(Rows& rows, const MembershipChange& change) {
  rows.add({to_millis(change.at), change.group, change.executor, int{change.joined}, change.cause,
            change.cause_code, rows.keep(JsonWriter().value(change.cause_arguments).take())});
}

MembershipChange membership_change_from(Fields& row) {
  MembershipChange change;
  change.at = row.time();
  change.group = row.text();
  change.executor = row.text();
  change.joined = row.number<bool>();
  change.cause = row.text();
  change.cause_code = row.text();
  if (const auto arguments = row.text(); !arguments.empty()) {
    change.cause_arguments = stored_text_map(JsonDocument().parse(arguments));
  }
  return change;
}

}  // namespace rota::store
