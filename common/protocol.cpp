#include "common/protocol.hpp"

#include <algorithm>
#include <limits>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "common/phrases.hpp"

namespace rota {
namespace {

constexpr std::size_t max_wire_name_bytes = 255;
constexpr std::size_t max_wire_names = 10'000;
constexpr std::size_t max_executor_labels = 100;
constexpr std::size_t max_offered_names = 2000;
constexpr std::size_t max_profile_bytes = 64 << 10;
constexpr std::size_t max_wire_items = 4 * static_cast<std::size_t>(max_slots);
constexpr std::size_t max_retained_document_bytes = 1 << 20;
constexpr std::int64_t last_wire_millis = 253'402'300'799'999;  // The end of the year 9999.

/// Parses with this thread's buffers, unless the message is so large that it would pin them.
template <class Read>
auto decode_with(std::string_view text, Read read) {
  if (text.size() > max_retained_document_bytes) {
    JsonDocument once;
    return read(once.parse(text));
  }
  thread_local JsonDocument reused;
  return read(reused.parse(text));
}

/// One pass over an object. Null counts as absent.
template <class Visit>
void each_field(JsonValue json, Visit visit) {
  json.each_member([&visit](std::string_view key, JsonValue value) {
    if (!value.is_null()) visit(key, value);
  });
}

template <class Read>
auto read_wire_list(JsonValue json, std::size_t most, Read read) {
  std::vector<decltype(read(json))> items;
  const std::size_t size = json.size();
  if (size > most) json.fail(phrases::too_many_items(most));
  json.each_item([&](JsonValue item) {
    items.push_back(read(item));
    if (items.size() == 1) items.reserve(std::min<std::size_t>(size, 4096));
  });
  return items;
}

template <class Item, class Write>
void write_wire_list(JsonWriter& json, std::string_view key, const std::vector<Item>& items,
                     Write write) {
  if (items.empty()) return;
  json.key(key).begin_array();
  for (const Item& item : items) {
    write(json.begin_object(), item);
    json.end_object();
  }
  json.end_array();
}

int read_wire_int(JsonValue json, int min, int max = std::numeric_limits<int>::max()) {
  return static_cast<int>(json.integer(min, max));
}

Time read_wire_time(JsonValue json) { return from_millis(json.integer(0, last_wire_millis)); }
std::string read_wire_name(JsonValue json) { return json.text(max_wire_name_bytes); }

std::string read_required_name(JsonValue json) {
  if (json.view().empty()) json.fail(phrases::empty());
  return read_wire_name(json);
}

std::string read_executor_id(JsonValue json) {
  const std::string_view id = json.view();
  json.checked([id] { check_executor_id(id); });
  return std::string(id);
}

/// What a task printed is no reason to refuse its result, so it is cut and cleaned instead.
std::string read_clipped(JsonValue json, std::size_t max_bytes) {
  std::string text(utf8_prefix(json.view(), max_bytes));
  std::ranges::replace(text, '\0', ' ');
  return text;
}

/// A newer executor may offer more than this scheduler knows of.
template <class Enum>
std::vector<Enum> read_known_names(JsonValue list) {
  std::vector<Enum> known;
  for (const std::string& name : read_wire_list(list, max_wire_names, read_wire_name)) {
    const auto value = from_name<Enum>(name);
    if (value && std::ranges::count(known, *value) == 0) known.push_back(*value);
  }
  return known;
}

ExecutorProfile read_profile(JsonValue json) {
  ExecutorProfile profile;
  const auto names = [](JsonValue list) {
    return read_wire_list(list, max_wire_names, read_required_name);
  };
  each_field(json, [&](std::string_view key, JsonValue value) {
    if (key == "slots") profile.slots = read_wire_int(value, 0, max_slots);
    if (key == "inline_slots") profile.inline_slots = read_wire_int(value, 0, max_slots);
    if (key == "weight") profile.weight = read_wire_int(value, 1, max_weight);
    if (key == "interpreters") profile.interpreters = names(value);
    if (key == "handlers") profile.handlers = names(value);
    if (key == "inline_handlers") profile.inline_handlers = names(value);
    if (key == "users") profile.users = names(value);
    if (key == "problem") profile.problem = read_clipped(value, max_message_bytes);
    if (key == "version") profile.version = read_wire_name(value);
    if (key == "labels") {
      profile.labels = value.text_map();
      if (profile.labels.size() > max_executor_labels) {
        value.fail(phrases::too_many_entries(max_executor_labels));
      }
    }
    if (key == "tasks") profile.tasks = read_known_names<TaskKind>(value);
    if (key == "abilities") profile.abilities = read_known_names<Ability>(value);
  });
  std::ranges::sort(profile.handlers);
  std::ranges::sort(profile.inline_handlers);
  return profile;
}

/// A profile from the store may be larger: it was accepted once, and must load.
ExecutorProfile read_offered_profile(JsonValue json) {
  ExecutorProfile profile = read_profile(json);
  std::size_t names = 0;
  std::size_t bytes = 0;
  for (const auto* list : {&profile.interpreters, &profile.handlers, &profile.inline_handlers}) {
    names += list->size();
    for (const std::string& name : *list) bytes += name.size();
  }
  if (profile.users) {
    for (const std::string& name : *profile.users) bytes += name.size();
  }
  for (const auto& [name, value] : profile.labels) bytes += name.size() + value.size();
  if (names > max_offered_names) {
    json.fail(
        Phrase("too_many_handlers",
               "names more than {limit} handlers and interpreters; the handler * stands for any",
               max_offered_names));
  }
  if (bytes > max_profile_bytes) {
    json.fail(Phrase("profile_too_large",
                     "its labels, handlers and interpreters come to over {limit} bytes",
                     max_profile_bytes));
  }
  return profile;
}

void write_profile(JsonWriter& json, const ExecutorProfile& profile) {
  json.begin_object()
      .field("slots", profile.slots)
      .field_if_set("inline_slots", profile.inline_slots)
      .field("weight", profile.weight)
      .field_if_set("labels", profile.labels)
      .field_if_set("tasks", profile.tasks)
      .field_if_set("interpreters", profile.interpreters)
      .field_if_set("handlers", profile.handlers)
      .field_if_set("inline_handlers", profile.inline_handlers)
      .field("abilities", profile.abilities)
      .field_if_set("users", profile.users)
      .field_if_set("problem", profile.problem)
      .field_if_set("version", profile.version)
      .end_object();
}

RunOfJob read_run_of_job(JsonValue json) {
  const auto job = json.find("job");
  return {json.at("run").integer(1), job ? job->integer() : 0};
}

void write_run_of_job(JsonWriter& json, const RunOfJob& each) {
  json.field("run", each.run).field("job", each.job);
}

Heartbeat read_heartbeat(JsonValue json) {
  Heartbeat heartbeat;
  heartbeat.group = read_required_name(json.at("group"));
  heartbeat.id = read_executor_id(json.at("id"));
  heartbeat.incarnation = read_required_name(json.at("incarnation"));
  each_field(json, [&](std::string_view key, JsonValue value) {
    if (key == "replaces") heartbeat.replaces = read_wire_name(value);
    if (key == "beat") heartbeat.beat = value.integer();
    if (key == "installation") heartbeat.installation = read_wire_name(value);
    if (key == "epoch") heartbeat.epoch = value.integer();
    if (key == "sequence") heartbeat.sequence = value.integer();
    if (key == "presence") heartbeat.presence = value.choice<Presence>();
    if (key == "reloading") heartbeat.reloading = value.boolean();
    if (key == "profile") heartbeat.profile = read_offered_profile(value);
    if (key == "watermark") heartbeat.watermark = read_wire_name(value);
    if (key == "lasting")
      heartbeat.lasting = read_wire_list(value, max_wire_items, read_run_of_job);
    if (key == "holding") {
      heartbeat.holding =
          read_wire_list(value, max_wire_items, [](JsonValue run) { return run.integer(1); });
    }
  });
  return heartbeat;
}

void read_start_option(Start& start, std::string_view key, JsonValue value) {
  if (key == "attempt") start.attempt = read_wire_int(value, 1);
  if (key == "shard_index") start.shard_index = read_wire_int(value, 0);
  if (key == "shard_total") start.shard_total = read_wire_int(value, 1);
  if (key == "params") start.params = value.view();
  if (key == "timeout") start.timeout = Duration(value.integer(0, last_wire_millis));
  if (key == "env") start.env = value.text_map();
  if (key == "secret_env") start.secret_env = value.text_map();
  if (key == "secret_headers") start.secret_headers = value.text_map();
  if (key == "workdir") start.workdir = value.text();
  if (key == "user") start.user = value.text();
  if (key == "limits") start.limits = read_limits(value);
  if (key == "log_encoding") start.log_encoding = read_wire_name(value);
  if (key == "inputs") start.inputs = value.text_map(max_output_bytes);
  if (key == "scheduled_date") start.scheduled_date = read_wire_name(value);
  if (key == "flow") start.flow = value.integer();
  if (key == "flow_params") start.flow_params = value.view();
  if (key == "item") start.item = value.view();
  if (key == "max_output")
    start.max_output =
        std::clamp(static_cast<std::size_t>(value.integer()), small_output_bytes, max_output_bytes);
}

Start read_start(JsonValue json) {
  Start start;
  bool has_task = false;
  each_field(json, [&](std::string_view key, JsonValue value) {
    if (key == "sequence") {
      start.sequence = value.integer(1);
    } else if (key == "run") {
      start.run = value.integer(1);
    } else if (key == "job") {
      start.job = value.integer();
    } else if (key == "job_name") {
      start.job_name = value.view();
    } else if (key == "scheduled_at") {
      start.scheduled_at = from_millis(value.integer(-last_wire_millis, last_wire_millis));
    } else if (key == "task") {
      start.task = read_task(value);
      has_task = true;
    } else {
      read_start_option(start, key, value);
    }
  });
  if (start.sequence == 0 || start.run == 0 || !has_task)
    json.fail(Phrase("incomplete_start", "needs sequence, run and task"));
  return start;
}

/// A start that makes no sense here must not keep the others from running.
Start read_start_or_cause(JsonValue json) {
  try {
    return read_start(json);
  } catch (const Error& error) {
    return {.sequence = json.at("sequence").integer(1),
            .run = json.at("run").integer(1),
            .unreadable = error.what()};
  }
}

void write_start(JsonWriter& json, const Start& start) {
  json.field("sequence", start.sequence)
      .field("run", start.run)
      .field("job", start.job)
      .field("job_name", start.job_name)
      .field("scheduled_at", to_millis(start.scheduled_at));
  write_task(json.key("task"), start.task);
  if (start.attempt != 1) json.field("attempt", start.attempt);
  if (start.shard_total != 1) json.field("shard_total", start.shard_total);
  json.field_if_set("shard_index", start.shard_index)
      .field_if_set("params", start.params)
      .field_if_set("timeout", start.timeout.count())
      .field_if_set("env", start.env)
      .field_if_set("secret_env", start.secret_env)
      .field_if_set("secret_headers", start.secret_headers)
      .field_if_set("workdir", start.workdir)
      .field_if_set("user", start.user)
      .field_if_set("log_encoding", start.log_encoding)
      .field_if_set("scheduled_date", start.scheduled_date)
      .field_if_set("flow", start.flow)
      .field_if_set("flow_params", start.flow_params)
      .field_if_set("item", start.item)
      .field_if_set("inputs", start.inputs);
  if (start.max_output != small_output_bytes) json.field("max_output", start.max_output);
  if (start.limits != Limits()) write_limits(json.key("limits"), start.limits);
}

Orders read_orders(JsonValue json) {
  Orders orders;
  orders.installation = read_wire_name(json.at("installation"));
  orders.epoch = json.at("epoch").integer();
  if (const auto starts = json.find("starts")) {
    orders.starts = read_wire_list(*starts, max_wire_items, read_start_or_cause);
  }
  if (const auto stops = json.find("stops")) {
    orders.stops = read_wire_list(*stops, max_wire_items, read_run_of_job);
  }
  if (const auto watermark = json.find("watermark")) orders.watermark = read_wire_name(*watermark);
  return orders;
}

Result read_result(JsonValue json) {
  Result result;
  bool has_outcome = false;
  each_field(json, [&](std::string_view key, JsonValue value) {
    if (key == "run") {
      result.run = value.integer(1);
    } else if (key == "sequence") {
      result.sequence = value.integer();
    } else if (key == "outcome") {
      result.outcome = value.choice<Outcome>();
      has_outcome = true;
    } else if (key == "started_at") {
      result.started_at = read_wire_time(value);
    } else if (key == "finished_at") {
      result.finished_at = read_wire_time(value);
    } else if (key == "exit_code") {
      result.exit_code = read_wire_int(value, std::numeric_limits<int>::min());
    } else if (key == "message") {
      result.message = read_clipped(value, max_message_bytes);
    } else if (key == "output") {
      result.output = read_clipped(value, max_output_bytes);
    } else if (key == "output_size") {
      result.output_size = value.integer(0);
    } else if (key == "usage") {
      result.usage = {Duration(value.at("cpu_time").integer(0, last_wire_millis)),
                      value.at("peak_memory").integer(0)};
    }
  });
  if (result.run == 0 || !has_outcome)
    json.fail(Phrase("incomplete_result", "needs run and outcome"));
  return result;
}

void write_result(JsonWriter& json, const Result& result) {
  json.field("run", result.run)
      .field_if_set("sequence", result.sequence)
      .field("outcome", result.outcome);
  if (result.started_at) json.field("started_at", to_millis(*result.started_at));
  if (result.finished_at) json.field("finished_at", to_millis(*result.finished_at));
  json.field_if_set("exit_code", result.exit_code)
      .field_if_set("message", result.message)
      .field_if_set("output", result.output)
      .field_if_set("output_size", result.output_size);
  if (!result.usage) return;
  json.key("usage").begin_object().field("cpu_time", result.usage->cpu_time.count());
  json.field("peak_memory", result.usage->peak_memory).end_object();
}

LogChunk read_log_chunk(JsonValue json) {
  const auto offset = json.find("offset");
  return {json.at("run").integer(1), offset ? offset->integer(0, std::int64_t{1} << 60) : 0,
          read_clipped(json.at("text"), max_report_bytes)};
}

Progress read_progress(JsonValue json) {
  const auto message = json.find("message");
  return {json.at("run").integer(1),
          static_cast<int>(std::clamp(json.at("percent").number(), 0.0, 100.0)),
          message ? read_clipped(*message, max_message_bytes) : std::string()};
}

Report read_report(JsonValue json) {
  Report report;
  report.group = read_required_name(json.at("group"));
  report.id = read_executor_id(json.at("id"));
  each_field(json, [&](std::string_view key, JsonValue value) {
    if (key == "installation") report.installation = read_wire_name(value);
    if (key == "receiving") report.receiving = value.boolean();
    if (key == "logs") report.logs = read_wire_list(value, max_wire_items, read_log_chunk);
    if (key == "outputs") report.outputs = read_wire_list(value, max_wire_items, read_log_chunk);
    if (key == "progress") report.progress = read_wire_list(value, max_wire_items, read_progress);
    if (key == "results") report.results = read_wire_list(value, max_wire_items, read_result);
  });
  return report;
}

}  // namespace

void check_executor_id(std::string_view id) {
  const auto unfit = [](unsigned char c) { return c <= ' ' || c == 0x7F; };
  if (id.empty() || id.size() > max_wire_name_bytes || std::ranges::any_of(id, unfit)) {
    throw Error(
        Cause::invalid,
        Phrase("not_executor_id", "must be 1 to 255 bytes long, without spaces or line breaks"));
  }
}

std::size_t size_of(const TextMap& map) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : map) bytes += name.size() + value.size();
  return bytes;
}

std::size_t size_of(const Task& task) {
  const auto* http = std::get_if<HttpTask>(&task);
  return text_of(task).size() +
         (http != nullptr ? http->request->body.size() + size_of(http->request->headers) : 0);
}

std::size_t size_of(const Start& start) {
  return size_of(start.task) + start.params.size() + size_of(start.env) +
         size_of(start.secret_env) + size_of(start.secret_headers) + size_of(start.inputs) +
         start.flow_params.size() + (start.item ? start.item->size() : 0);
}

std::string encode(const Heartbeat& heartbeat) {
  JsonWriter json;
  json.begin_object()
      .field("group", heartbeat.group)
      .field("id", heartbeat.id)
      .field("incarnation", heartbeat.incarnation)
      .field_if_set("replaces", heartbeat.replaces)
      .field("beat", heartbeat.beat)
      .field_if_set("installation", heartbeat.installation)
      .field("epoch", heartbeat.epoch)
      .field("sequence", heartbeat.sequence)
      .field_if_set("presence", heartbeat.presence)
      .field_if_set("reloading", heartbeat.reloading)
      .field_if_set("holding", heartbeat.holding)
      .field_if_set("watermark", heartbeat.watermark);
  write_wire_list(json, "lasting", heartbeat.lasting, write_run_of_job);
  write_profile(json.key("profile"), heartbeat.profile);
  return json.end_object().take();
}

std::string encode(const Orders& orders) {
  JsonWriter json;
  json.begin_object().field("installation", orders.installation).field("epoch", orders.epoch);
  write_wire_list(json, "starts", orders.starts, write_start);
  write_wire_list(json, "stops", orders.stops, write_run_of_job);
  json.field_if_set("watermark", orders.watermark);
  return json.end_object().take();
}

std::string encode(const Report& report) {
  JsonWriter json;
  json.begin_object()
      .field("group", report.group)
      .field("id", report.id)
      .field_if_set("installation", report.installation)
      .field_if_set("receiving", report.receiving);
  const auto write_chunk = [](JsonWriter& item, const LogChunk& chunk) {
    item.field("run", chunk.run).field("offset", chunk.offset).field("text", chunk.text);
  };
  write_wire_list(json, "logs", report.logs, write_chunk);
  write_wire_list(json, "outputs", report.outputs, write_chunk);
  write_wire_list(json, "progress", report.progress, [](JsonWriter& item, const Progress& step) {
    item.field("run", step.run).field("percent", step.percent);
    item.field_if_set("message", step.message);
  });
  write_wire_list(json, "results", report.results, write_result);
  return json.end_object().take();
}

std::string encode(const ExecutorProfile& profile) {
  JsonWriter json;
  write_profile(json, profile);
  return json.take();
}

Heartbeat decode_heartbeat(std::string_view json) { return decode_with(json, read_heartbeat); }
Orders decode_orders(std::string_view json) { return decode_with(json, read_orders); }
Report decode_report(std::string_view json) { return decode_with(json, read_report); }
ExecutorProfile decode_profile(std::string_view json) { return decode_with(json, read_profile); }

}  // namespace rota
