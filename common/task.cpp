#include "common/task.hpp"

#include <algorithm>
#include <cctype>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "common/phrases.hpp"
#include "common/text.hpp"

namespace rota {
namespace {

constexpr std::size_t max_command_bytes = 64 << 10;  // Linux takes 128 KiB in one argument.
constexpr std::size_t max_script_bytes = 1 << 20;
constexpr std::size_t max_task_name_bytes = 255;
constexpr std::size_t max_url_bytes = 8192;
constexpr std::size_t max_success_statuses = 100;

bool is_control_byte(unsigned char c) { return c < 0x20 || c == 0x7F; }

bool is_http_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(c)) != std::string_view::npos;
  });
}

std::string read_task_text(JsonValue json, std::size_t max_bytes) {
  std::string text = json.text(max_bytes);
  if (trim_blanks(text).empty()) json.fail(phrases::empty());
  return text;
}

std::string read_task_name(JsonValue json) {
  std::string name = read_task_text(json, max_task_name_bytes);
  if (std::ranges::any_of(name, is_control_byte))
    json.fail(Phrase("not_plain_line", "must be one line of plain text"));
  return name;
}

std::string read_task_url(JsonValue json) {
  std::string url = json.text(max_url_bytes);
  const std::string start = in_capitals(url.substr(0, 8));
  if (!start.starts_with("HTTP://") && !start.starts_with("HTTPS://")) {
    json.fail(Phrase("not_http_url", "must start with http:// or https://"));
  }
  const std::size_t host = url.find("//") + 2;
  if (host == url.size() || url.find_first_of("/?#:", host) == host)
    json.fail(Phrase("url_without_host", "must name a host"));
  if (url.find(' ') != std::string::npos || std::ranges::any_of(url, is_control_byte)) {
    json.fail(
        Phrase("url_with_spaces", "must not contain spaces or line breaks; write a space as %20"));
  }
  return url;
}

HttpTask read_http_task(JsonValue json) {
  json.allow_only({"url", "method", "headers", "body", "success_statuses", "follow_redirects"});
  auto request = std::make_shared<HttpTask::Request>();
  request->url = read_task_url(json.at("url"));
  if (const auto method = json.find("method")) {
    request->method = in_capitals(method->text(32));
    if (!is_http_token(request->method))
      method->fail(Phrase("not_http_method", "must be an HTTP method, such as GET or POST"));
  }
  if (const auto headers = json.find("headers")) request->headers = read_headers(*headers);
  if (const auto body = json.find("body")) request->body = body->text(max_script_bytes);
  if (const auto statuses = json.find("success_statuses")) {
    if (statuses->size() > max_success_statuses)
      statuses->fail(phrases::too_many_items(max_success_statuses));
    statuses->each_item([&](JsonValue status) {
      request->success_statuses.push_back(static_cast<int>(status.integer(100, 599)));
    });
  }
  if (const auto follow = json.find("follow_redirects"))
    request->follow_redirects = follow->boolean();
  return {std::move(request)};
}

Task read_task_of(TaskKind kind, JsonValue json) {
  switch (kind) {
    case TaskKind::command:
      return CommandTask{read_task_text(json, max_command_bytes)};
    case TaskKind::script:
      return ScriptTask{read_task_text(json, max_script_bytes)};
    case TaskKind::http:
      return read_http_task(json);
    case TaskKind::handler:
      return HandlerTask{read_task_name(json)};
  }
  throw std::logic_error("a kind of task has no reader");
}

}  // namespace

const std::string& text_of(const Task& task) {
  return *match(
      task, [](const CommandTask& each) { return &each.command; },
      [](const ScriptTask& each) { return &each.script; },
      [](const HttpTask& each) { return &each.request->url; },
      [](const HandlerTask& each) { return &each.name; });
}

TextMap read_headers(JsonValue json) {
  TextMap headers = json.text_map();
  for (const auto& [name, value] : headers) {
    if (!is_http_token(name))
      json.fail(Phrase("not_header_name", "\"{name}\" is not a header name", name));
    if (value.find_first_of("\r\n") != std::string::npos) {
      json.at(name).fail(Phrase("has_line_break", "must not contain a line break"));
    }
  }
  return headers;
}

Task read_task(JsonValue json) {
  Task task;
  std::string interpreter;
  int kinds = 0;
  json.allow_only({"command", "script", "interpreter", "http", "handler"});
  json.each_member([&](std::string_view key, JsonValue value) {
    if (value.is_null()) return;
    if (const auto kind = from_name<TaskKind>(key)) {
      ++kinds;
      task = read_task_of(*kind, value);
    } else if (!value.view().empty()) {
      interpreter = read_task_name(value);
    }
  });
  if (kinds != 1) {
    json.fail(
        Phrase("needs_exactly_one", "must have exactly one of {names}", list_names<TaskKind>()));
  }
  if (auto* script = std::get_if<ScriptTask>(&task)) {
    script->interpreter = std::move(interpreter);
  } else if (!interpreter.empty()) {
    json.at("interpreter").fail(Phrase("only_for_script", "applies only to a script"));
  }
  return task;
}

void write_task(JsonWriter& json, const Task& task) {
  json.begin_object().key(name_of(kind_of(task)));
  match(
      task, [&](const CommandTask& each) { json.value(each.command); },
      [&](const ScriptTask& each) {
        json.value(each.script).field_if_set("interpreter", each.interpreter);
      },
      [&](const HttpTask& each) {
        json.begin_object()
            .field("url", each.request->url)
            .field("method", each.request->method)
            .field_if_set("headers", each.request->headers)
            .field_if_set("body", each.request->body)
            .field_if_set("success_statuses", each.request->success_statuses)
            .field_if_set("follow_redirects", each.request->follow_redirects)
            .end_object();
      },
      [&](const HandlerTask& each) { json.value(each.name); });
  json.end_object();
}

}  // namespace rota
