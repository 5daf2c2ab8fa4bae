#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "common/json_reader.hpp"

namespace rota {

/// The members of a JSON object, gathered in one pass. A start reads every stored job, and asking
/// the document for each of a job's fields in turn would take most of that time.
class JsonMembers {
 public:
  /// Refuses a member that is not among `known` (at most 48), or that appears twice.
  JsonMembers(JsonValue object, std::initializer_list<std::string_view> known);

  /// The member, unless it is absent or null.
  std::optional<JsonValue> find(std::string_view key) const {
    for (std::size_t i = 0; i < size_; ++i) {
      if (present_[i].first == key) return present_[i].second;
    }
    return std::nullopt;
  }

  /// The member, which is required.
  JsonValue at(std::string_view key) const {
    const auto member = find(key);
    return member ? *member : object_.at(key);
  }

 private:
  JsonValue object_;
  std::size_t size_ = 0;
  std::array<std::pair<std::string_view, JsonValue>, 48> present_;
};

/// Reads a duration and holds it to its bounds.
Duration duration_between(JsonValue json, Duration least, Duration most = Duration::max());

/// Visits the items of a list that has at most `most` of them.
void each_item_up_to(JsonValue list, std::size_t most, const std::function<void(JsonValue)>& visit);

}  // namespace rota
