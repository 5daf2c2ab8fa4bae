#include "scheduler/core/members.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

namespace rota {

JsonMembers::JsonMembers(JsonValue object, std::initializer_list<std::string_view> known)
    : object_(object) {
  std::uint64_t seen = 0;
  const auto gather = [&](std::string_view key, JsonValue value) {
    const auto* const place = std::ranges::find(known, key);
    const std::uint64_t bit = std::uint64_t{1} << (place - known.begin());
    if (place == known.end() || (seen & bit) != 0) object.allow_only(known);  // It words the error.
    seen |= bit;
    if (!value.is_null()) present_.at(size_++) = {key, value};
  };
  object.each_member(std::cref(gather));
}

Duration duration_between(JsonValue json, Duration least, Duration most) {
  const Duration duration = json.duration();
  if (duration < least) json.fail(fmt::format("must be at least {}", format_duration(least)));
  if (duration > most) json.fail(fmt::format("must be at most {}", format_duration(most)));
  return duration;
}

void each_item_up_to(JsonValue list, std::size_t most,
                     const std::function<void(JsonValue)>& visit) {
  if (list.size() > most) list.fail(fmt::format("must have at most {} items", most));
  list.each_item(visit);
}

}  // namespace rota
