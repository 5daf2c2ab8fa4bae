#include "scheduler/core/members.hpp"

#include <algorithm>
#include <cstdint>

#include "common/phrases.hpp"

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
  if (duration < least)
    json.fail(Phrase("duration_too_short", "must be at least {least}", format_duration(least)));
  if (duration > most)
    json.fail(Phrase("duration_too_long", "must be at most {most}", format_duration(most)));
  return duration;
}

void each_item_up_to(JsonValue list, std::size_t most,
                     const std::function<void(JsonValue)>& visit) {
  if (list.size() > most) list.fail(phrases::too_many_items(most));
  list.each_item(visit);
}

}  // namespace rota
