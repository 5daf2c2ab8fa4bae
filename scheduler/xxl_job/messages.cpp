#include "scheduler/xxl_job/messages.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <charconv>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"

namespace rota::xxl_job {
namespace {

/// Small enough for a JavaScript number.
std::int64_t script_hash(const Task& task) {
  const std::string& text = text_of(task);
  return static_cast<std::int64_t>(XXH3_64bits(text.data(), text.size()) >> 12);
}

/// Some executors put a handler's return value here, whatever its type.
std::string message_at(JsonValue json, std::string_view key) {
  const auto value = json.find(key);
  if (!value) return {};
  std::string text(
      utf8_prefix(value->is_text() ? value->view() : value->dump(), max_message_bytes));
  std::erase(text, '\0');
  return text;
}

Result read_callback_item(JsonValue item) {
  constexpr std::int64_t any_code = std::numeric_limits<std::int64_t>::min();
  Result result;
  result.run = item.at("logId").integer(any_code);
  const auto handle_code = item.find("handleCode");
  std::int64_t code = handle_code ? handle_code->integer(any_code) : 0;
  result.message = message_at(item, "handleMsg");
  if (const auto old_form = item.find("executeResult"); old_form && code == 0) {
    code = old_form->at("code").integer(any_code);
    result.message = message_at(*old_form, "msg");
  }
  result.outcome = code == 200   ? Outcome::succeeded
                   : code == 502 ? Outcome::timed_out
                                 : Outcome::failed;
  if (code != 200 && result.message.empty()) {
    result.message = fmt::format("the executor reported code {}", code);
  }
  return result;
}

Verdict read_envelope(JsonValue json) {
  using Kind = Verdict::Kind;
  // The Go executor refuses with the body of a callback.
  if (json.is_array() && json.size() > 0) {
    std::string message;
    json.each_item([&](JsonValue item) { message = read_callback_item(item).message; });
    return {Kind::refused, message};
  }
  if (json.at("code").integer() == 200) return {Kind::accepted};
  std::string message = message_at(json, "msg");
  const bool no_path = message.find("uri-mapping(") != std::string::npos &&
                       message.find("not found") != std::string::npos;
  return {no_path ? Kind::no_such_path : Kind::refused, std::move(message)};
}

}  // namespace

std::string_view glue_type(const Task& task) {
  const auto* script = std::get_if<ScriptTask>(&task);
  if (script == nullptr) return "BEAN";
  for (const Glue& glue : glue_types) {
    if (glue.interpreter == script->interpreter) return glue.type;
  }
  return "GLUE_SHELL";
}

std::string glue_label_value(const Task& task, Time updated_at) {
  return fmt::format("{}-{}", script_hash(task), to_millis(updated_at));
}

std::int64_t glue_version(const Task& task, const TextMap& labels) {
  std::int64_t version = script_hash(task);
  const std::string prefix = fmt::format("{}-", version);
  const std::string* label = find_value(labels, glue_label);
  if (label != nullptr && label->starts_with(prefix)) {
    std::from_chars(label->data() + prefix.size(), label->data() + label->size(), version);
  }
  return version;
}

std::string executor_url(std::string_view address) {
  return (address.find("://") == std::string_view::npos ? "http://" : "") + std::string(address);
}

http::OutgoingRequest executor_call(const Credentials& credentials, std::string_view path,
                                    std::string body, Duration timeout) {
  http::OutgoingRequest call{
      {.method = "POST", .target = std::string(path), .body = std::move(body)}, timeout};
  http::Fields& headers = call.request.headers;
  headers.reserve(3);
  headers.emplace_back("Content-Type", "application/json");
  headers.emplace_back(token_header, credentials.token);
  headers.emplace_back(app_header, credentials.app);
  return call;
}

std::string start_body(const Start& start, std::int64_t glue_version) {
  const bool script = kind_of(start.task) == TaskKind::script;
  const std::string_view text = text_of(start.task);
  const auto timeout = std::chrono::ceil<std::chrono::seconds>(start.timeout).count();
  // Exactly these fields: some executors refuse any other. Overlap is settled before a start is
  // sent, so the block strategy is the one that discards nothing.
  return JsonWriter()
      .begin_object()
      .field("jobId", start.job)
      .field("executorHandler", script ? "" : text)
      .field("executorParams", start.params)
      .field("executorBlockStrategy", std::string_view("SERIAL_EXECUTION"))
      .field("executorTimeout", std::min<std::int64_t>(timeout, INT32_MAX))
      .field("logId", start.run)
      .field("logDateTime", to_millis(start.scheduled_at))
      .field("glueType", glue_type(start.task))
      .field("glueSource", script ? text : "")
      .field("glueUpdatetime", glue_version)
      .field("broadcastIndex", start.shard_index)
      .field("broadcastTotal", start.shard_total)
      .end_object()
      .take();
}

std::string job_body(JobId job) { return fmt::format(R"({{"jobId":{}}})", job); }

Verdict read_verdict(const http::Reply& reply) {
  using Kind = Verdict::Kind;
  if (reply.delivery == http::Reply::Delivery::not_sent) return {Kind::not_sent, reply.failure};
  if (!reply.answered()) return {Kind::unknown, reply.failure};
  const int status = reply.response.status;
  if (status != 200) {
    // A 5xx may come from a proxy that had already passed the request on.
    const bool turned_away = status >= 300 && status < 500;
    return {status == 404 ? Kind::no_such_path
            : turned_away ? Kind::refused
                          : Kind::unknown,
            fmt::format("it answered HTTP {}", status)};
  }
  try {
    thread_local JsonDocument document;
    return read_envelope(document.parse(reply.response.body));
  } catch (const Error&) {
    return {Kind::unknown, "its reply is not that of an XXL-JOB executor"};
  }
}

std::vector<Result> read_callback(std::string_view body) {
  JsonDocument document;
  const JsonValue json = document.parse(body);
  const JsonValue list = json.is_array() ? json : json.at("callbackList");
  std::vector<Result> results;
  list.each_item([&](JsonValue item) { results.push_back(read_callback_item(item)); });
  return results;
}

http::Response success(std::string_view payload) {
  return http::json_response(
      fmt::format(R"({{"code":200,"msg":null,"content":{0},"data":{0}}})", payload));
}

http::Response failure(std::string_view message) {
  return http::json_response(
      JsonWriter().begin_object().field("code", 500).field("msg", message).end_object().take());
}

}  // namespace rota::xxl_job
