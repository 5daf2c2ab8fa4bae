#include "scheduler/core/codec_parts.hpp"

#include "common/phrases.hpp"

namespace rota {

bool is_ascii_word(std::string_view text, std::string_view signs) {
  return !text.empty() && std::ranges::all_of(text, [signs](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           signs.find(c) != std::string_view::npos;
  });
}

bool has_control_character(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte < 0x20 || byte == 0x7F) return true;
    if (byte != 0xC2 && byte != 0xE2) continue;
    const std::string_view rest = text.substr(i);
    if (rest < "\xC2\xA0" || rest.starts_with("\u2028") || rest.starts_with("\u2029")) return true;
  }
  return false;
}

std::string read_line(JsonValue json, std::size_t max_bytes) {
  std::string text = json.text(max_bytes);
  if (has_control_character(text))
    json.fail(Phrase("not_one_line", "must be one line, without control characters"));
  return text;
}

std::string read_name(JsonValue json) {
  std::string name = read_line(json, max_name_bytes);
  if (name.find_first_not_of(' ') == std::string::npos) json.fail(phrases::empty());
  return name;
}

std::string read_group_name(JsonValue json) {
  std::string name = json.text(max_group_name_bytes);
  if (!is_ascii_word(name, "._-") || !is_ascii_word(name.substr(0, 1), "")) {
    json.fail(Phrase(
        "bad_name",
        "must be letters, digits, \".\", \"_\" and \"-\", and start with a letter or digit"));
  }
  return name;
}

AlertRules read_alert_rules(JsonValue json) {
  const JsonMembers members(json, {"channels", "events", "running_longer_than", "no_success_within",
                                   "backlog_older_than", "late_after", "summary_every"});
  AlertRules rules;
  if (const auto list = members.find("channels")) {
    rules.channels = read_distinct(*list, 32, read_name);
  }
  if (const auto list = members.find("events")) {
    rules.events = read_distinct(*list, 32, [](JsonValue v) { return v.choice<AlertEvent>(); });
  }
  const auto period = [&members](std::string_view key) {
    const auto member = members.find(key);
    return member ? std::optional(duration_between(*member, 100ms)) : std::nullopt;
  };
  rules.running_longer_than = period("running_longer_than");
  rules.no_success_within = period("no_success_within");
  rules.backlog_older_than = period("backlog_older_than");
  rules.late_after = period("late_after");
  rules.summary_every = period("summary_every");
  return rules;
}

void write_alert_rules(JsonWriter& json, const AlertRules& rules) {
  json.begin_object().field_if_set("channels", rules.channels).field_if_set("events", rules.events);
  json.field_if_set("running_longer_than", rules.running_longer_than);
  json.field_if_set("no_success_within", rules.no_success_within);
  json.field_if_set("backlog_older_than", rules.backlog_older_than);
  json.field_if_set("late_after", rules.late_after);
  json.field_if_set("summary_every", rules.summary_every).end_object();
}

}  // namespace rota
