#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/match.hpp"
#include "common/text.hpp"

namespace rota {

class JsonValue;
class JsonWriter;

using JobId = std::int64_t;
using RunId = std::int64_t;

struct CommandTask {
  std::string command;

  bool operator==(const CommandTask&) const = default;
};

struct ScriptTask {
  std::string script;
  /// Empty means the script's own `#!` line, or else /bin/sh.
  std::string interpreter;

  bool operator==(const ScriptTask&) const = default;
};

struct HttpTask {
  struct Request {
    std::string url;
    std::string method = "GET";
    TextMap headers;
    std::string body;
    /// Empty means every 2xx.
    std::vector<int> success_statuses;
    bool follow_redirects = false;

    bool operator==(const Request&) const = default;
  };
  /// Never null. It is kept apart so that every other task stays small.
  std::shared_ptr<const Request> request;

  bool operator==(const HttpTask& other) const { return *request == *other.request; }
};

struct HandlerTask {
  std::string name;

  bool operator==(const HandlerTask&) const = default;
};

/// What a job does. Look into it with match(), so that a new kind does not compile until every
/// such place has a case for it.
using Task = std::variant<CommandTask, ScriptTask, HttpTask, HandlerTask>;

/// In the order of Task's alternatives.
enum class TaskKind : std::uint8_t { command, script, http, handler };
constexpr auto names_of(TaskKind) {
  return std::to_array<std::string_view>({"command", "script", "http", "handler"});
}
static_assert(names_of(TaskKind{}).size() == std::variant_size_v<Task>);

inline TaskKind kind_of(const Task& task) { return static_cast<TaskKind>(task.index()); }
/// The command, the script, the URL or the handler's name.
const std::string& text_of(const Task& task);

/// Validates as it reads. Throws Error.
Task read_task(JsonValue json);
void write_task(JsonWriter& json, const Task& task);
/// HTTP headers that are safe to send: real names, and values of one line. Throws Error.
TextMap read_headers(JsonValue json);

}  // namespace rota
