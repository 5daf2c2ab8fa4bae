#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/text.hpp"

namespace rota {

class JsonValue;
class JsonWriter;

using JobId = std::int64_t;
using RunId = std::int64_t;

enum class TaskKind : std::uint8_t { command, script, http, handler };
constexpr auto names_of(TaskKind) {
  return std::to_array<std::string_view>({"command", "script", "http", "handler"});
}

struct HttpCall {
  std::string url;
  std::string method = "GET";
  TextMap headers;
  std::string body;

  bool operator==(const HttpCall&) const = default;
};

/// What a job does.
struct Task {
  TaskKind kind = TaskKind::command;
  /// The command, the script or the handler's name.
  std::string text;
  /// For scripts. Empty means the script's own `#!` line, or else /bin/sh.
  std::string interpreter;
  /// Set exactly when `kind` is http.
  std::shared_ptr<const HttpCall> http;

  bool operator==(const Task& other) const;
};

/// Validates as it reads. Throws Error.
Task read_task(JsonValue json);
void write_task(JsonWriter& json, const Task& task);
/// HTTP headers that are safe to send: real names, and values of one line. Throws Error.
TextMap read_headers(JsonValue json);

}  // namespace rota
