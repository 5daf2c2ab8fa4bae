#include "common/task.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "common/text.hpp"

namespace rota {
namespace {

constexpr std::size_t max_command_bytes = 64 << 10;  // Linux takes 128 KiB in one argument.
constexpr std::size_t max_script_bytes = 1 << 20;
constexpr std::size_t max_task_name_bytes = 255;
constexpr std::size_t max_url_bytes = 8192;

bool is_control_byte(unsigned char c) { return c < 0x20 || c == 0x7F; }

bool is_http_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(c)) != std::string_view::npos;
  });
}

std::string read_task_text(JsonValue json, std::size_t max_bytes) {
  std::string text = json.text(max_bytes);
  if (trim_blanks(text).empty()) json.fail("must not be empty");
  return text;
}

std::string read_task_name(JsonValue json) {
  std::string name = read_task_text(json, max_task_name_bytes);
  if (std::ranges::any_of(name, is_control_byte)) json.fail("must be one line of plain text");
  return name;
}

std::string read_task_url(JsonValue json) {
  std::string url = json.text(max_url_bytes);
  const std::string start = in_capitals(url.substr(0, 8));
  if (!start.starts_with("HTTP://") && !start.starts_with("HTTPS://")) {
    json.fail("must start with http:// or https://");
  }
  const std::size_t host = url.find("//") + 2;
  if (host == url.size() || url.find_first_of("/?#:", host) == host) json.fail("must name a host");
  if (url.find(' ') != std::string::npos || std::ranges::any_of(url, is_control_byte)) {
    json.fail("must not contain spaces or line breaks; write a space as %20");
  }
  return url;
}

std::shared_ptr<const HttpCall> read_http_call(JsonValue json) {
  json.allow_only({"url", "method", "headers", "body"});
  auto call = std::make_shared<HttpCall>();
  call->url = read_task_url(json.at("url"));
  if (const auto method = json.find("method")) {
    call->method = in_capitals(method->text(32));
    if (!is_http_token(call->method)) method->fail("must be an HTTP method, such as GET or POST");
  }
  if (const auto headers = json.find("headers")) call->headers = read_headers(*headers);
  if (const auto body = json.find("body")) call->body = body->text(max_script_bytes);
  return call;
}

}  // namespace

bool Task::operator==(const Task& other) const {
  return kind == other.kind && text == other.text && interpreter == other.interpreter &&
         (http && other.http ? *http == *other.http : http == other.http);
}

TextMap read_headers(JsonValue json) {
  TextMap headers = json.text_map();
  for (const auto& [name, value] : headers) {
    if (!is_http_token(name)) json.fail(fmt::format("\"{}\" is not a header name", name));
    if (value.find_first_of("\r\n") != std::string::npos) {
      json.at(name).fail("must not contain a line break");
    }
  }
  return headers;
}

Task read_task(JsonValue json) {
  Task task;
  int kinds = 0;
  json.allow_only({"command", "script", "interpreter", "http", "handler"});
  json.each_member([&](std::string_view key, JsonValue value) {
    if (value.is_null()) return;
    const auto kind = from_name<TaskKind>(key);
    if (!kind) {
      if (!value.view().empty()) task.interpreter = read_task_name(value);
      return;
    }
    ++kinds;
    task.kind = *kind;
    if (*kind == TaskKind::handler) task.text = read_task_name(value);
    if (*kind == TaskKind::command) task.text = read_task_text(value, max_command_bytes);
    if (*kind == TaskKind::script) task.text = read_task_text(value, max_script_bytes);
    if (*kind == TaskKind::http) task.http = read_http_call(value);
  });
  if (kinds != 1) json.fail("must have exactly one of " + list_names<TaskKind>());
  if (!task.interpreter.empty() && task.kind != TaskKind::script) {
    json.at("interpreter").fail("applies only to a script");
  }
  return task;
}

void write_task(JsonWriter& json, const Task& task) {
  json.begin_object().key(name_of(task.kind));
  if (task.kind == TaskKind::http) {
    json.begin_object()
        .field("url", task.http->url)
        .field("method", task.http->method)
        .field_if_set("headers", task.http->headers)
        .field_if_set("body", task.http->body)
        .end_object();
  } else {
    json.value(task.text).field_if_set("interpreter", task.interpreter);
  }
  json.end_object();
}

}  // namespace rota
