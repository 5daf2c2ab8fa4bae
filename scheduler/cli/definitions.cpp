#include "scheduler/cli/definitions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"
#include "common/text_file.hpp"
#include "common/yaml.hpp"
#include "scheduler/cli/output.hpp"
#include "scheduler/core/group.hpp"

namespace rota::cli {
namespace {

constexpr std::size_t max_definition_bytes = std::size_t{128} << 20;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// The API's fields that take a number or a boolean. Names in a map of texts are the user's own.
bool is_typed_field(YamlFile::Keys keys) {
  if (keys.empty()) return false;
  if (keys.size() > 1 &&
      is_among(keys[keys.size() - 2], {"env", "labels", "executor_labels", "headers"})) {
    return false;
  }
  return is_among(keys.back(), {"paused",
                                "max_queued",
                                "max",
                                "on_lost",
                                "virtual_nodes",
                                "max_load_factor",
                                "after",
                                "job",
                                "id",
                                "import_id",
                                "port",
                                "priority",
                                "concurrency",
                                "shards",
                                "max_parallel",
                                "flow_concurrency",
                                "slots",
                                "count",
                                "max_waiting",
                                "max_waiting_bytes",
                                "cpus",
                                "processes",
                                "success_statuses",
                                "follow_redirects"});
}

bool goes_without_saying(std::string_view key, JsonValue value) {
  if (key == "max_waiting") return value.integer() == Group().waiting_limit();
  if (key == "max_waiting_bytes") return value.integer() == Group().waiting_bytes_limit();
  // A pool with an empty list is open to no group, and one without a list to all.
  if (key == "groups") return value.is_null();
  // Likewise, a calendar without weekdays would get Monday to Friday.
  if (key == "weekdays") return false;
  return is_among(value.dump(), {"null", "\"\"", "{}", "[]"});
}

void write_upstream(JsonWriter& json, JsonValue upstream, const std::string& own_group) {
  const std::string name = text_at(upstream, "job");
  const std::string group = text_at(upstream, "group");
  const std::string on = text_at(upstream, "on");
  if (group == own_group && on == "success") {
    json.value(name);
    return;
  }
  json.begin_object().field("job", name);
  if (group != own_group) json.field("group", group);
  if (on != "success") json.field("on", on);
  json.end_object();
}

}  // namespace

DefinitionFile::DefinitionFile(const std::string& path)
    : name_(shown_path(path)), text_(read_text_file(path, max_definition_bytes)), root_(parse()) {
  if (!root_.is_object()) {
    throw Error(Cause::invalid,
                name_ + (root_.is_null() ? " is empty" : ":1: the top level must be a mapping"));
  }
}

Answer DefinitionFile::parse() const {
  const bool named_json = name_.ends_with(".json");
  try {
    if (named_json || trim_blanks(text_).starts_with('{')) return Answer(text_);
  } catch (const Error& error) {
    // Under another name it may be YAML in flow style.
    if (named_json) throw Error(Cause::invalid, fmt::format("{}: {}", name_, error.what()));
  }
  return Answer(YamlFile(name_, text_).json(is_typed_field));
}

Error DefinitionFile::locate(const Error& error) const {
  try {
    return YamlFile(name_, text_).locate(error);
  } catch (const Error&) {
    // JSON has escapes, such as surrogate pairs, that YAML lacks.
    return {error.cause(), fmt::format("{}: {}", name_, error.what())};
  }
}

void write_definition(JsonWriter& json, JsonValue object) {
  json.begin_object();
  object.each_member([&](std::string_view key, JsonValue value) {
    if (goes_without_saying(key, value) ||
        is_among(key, {"id", "revision", "created_at", "updated_at", "next_fire_at", "status",
                       "secrets", "token"})) {
      return;
    }
    if (key != "after") {
      json.key(key).raw(value.dump());
      return;
    }
    json.key(key).begin_array();
    value.each_item([&](JsonValue item) { write_upstream(json, item, text_at(object, "group")); });
    json.end_array();
  });
  json.end_object();
}

}  // namespace rota::cli
