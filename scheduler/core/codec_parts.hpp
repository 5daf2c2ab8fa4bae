#pragma once

// What the JSON forms of jobs and groups have in common.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/json_writer.hpp"
#include "scheduler/core/alert.hpp"
#include "scheduler/core/members.hpp"

namespace rota {

inline constexpr std::size_t max_name_bytes = 200;
inline constexpr std::size_t max_group_name_bytes = 64;
inline constexpr std::size_t max_description_bytes = 4096;

/// Whether it is not empty, and has only letters, digits and `signs`.
bool is_ascii_word(std::string_view text, std::string_view signs);
/// C0, DEL and C1, and Unicode's line and paragraph separators.
bool has_control_character(std::string_view text);

std::string read_line(JsonValue json, std::size_t max_bytes);
std::string read_name(JsonValue json);
std::string read_group_name(JsonValue json);

AlertRules read_alert_rules(JsonValue json);
void write_alert_rules(JsonWriter& json, const AlertRules& rules);

/// Reads a list, and keeps the first of equal items.
template <class Read>
auto read_distinct(JsonValue json, std::size_t most, Read read) {
  std::vector<decltype(read(json))> items;
  each_item_up_to(json, most, [&](JsonValue each) {
    auto item = read(each);
    if (std::ranges::find(items, item) == items.end()) items.push_back(std::move(item));
  });
  return items;
}

}  // namespace rota
