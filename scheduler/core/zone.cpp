#include "scheduler/core/zone.hpp"

#include <cctz/time_zone.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "common/error.hpp"
#include "common/text.hpp"
#include "common/zone_names.hpp"

namespace rota {
namespace {

/// cctz would open any path. Each part of an IANA name starts with a capital, which also rules out
/// `localtime`, `posix/…` and `right/…`.
bool looks_like_zone(std::string_view name) {
  char before = '/';
  for (const char c : name) {
    const bool capital = c >= 'A' && c <= 'Z';
    const bool other = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ||
                       std::string_view("/_+-").find(c) != std::string_view::npos;
    if (!capital && (before == '/' || !other)) return false;
    before = c;
  }
  return before != '/' && name.size() <= 64;
}

}  // namespace

Zone::Zone(std::string_view name) : name_(name) {
  cctz::time_zone zone;
  if (!looks_like_zone(name) || !cctz::load_time_zone(name_, &zone)) {
    throw Error(Cause::invalid, Phrase("unknown_time_zone",
                                       "\"{zone}\" is not a time zone; give an IANA name with its "
                                       "capitals, such as Asia/Shanghai, America/New_York or UTC",
                                       utf8_prefix(name, 64)));
  }
  const auto offset_at = [&zone](Time time) -> Duration {
    return std::chrono::seconds(zone.lookup(time).offset);
  };
  constexpr Duration ages = 20'000 * 365 * 24h;
  Time time;
  spans_.push_back({time - ages, time + ages, offset_at(time)});
  cctz::time_zone::civil_transition change;
  while (zone.next_transition(time, &change) && change.to.year() < end_calendar_year) {
    time = zone.lookup(change.to).trans;
    const Duration jump = offset_at(time) - spans_.back().offset;
    if (jump == 0ms) continue;
    spans_.back().end = time;
    spans_.push_back({time, Time(ages), offset_at(time), jump});
  }
}

const Zone& Zone::named(std::string_view name) {
  static std::mutex mutex;
  // Never destroyed, so that a thread which outlives main() keeps its schedules.
  static auto& zones = *new std::unordered_map<std::string_view, const Zone*>();
  const std::lock_guard lock(mutex);
  if (const auto found = zones.find(name); found != zones.end()) return *found->second;
  const std::string current = current_zone_name(name);
  if (const auto found = zones.find(current); found != zones.end()) return *found->second;
  const auto* const zone = new Zone(current);
  zones.emplace(zone->name(), zone);
  return *zone;
}

const Zone& Zone::utc() {
  static const Zone& zone = named("UTC");
  return zone;
}

const ZoneSpan& Zone::span_at(Time time) const {
  return *std::ranges::upper_bound(spans_.begin(), spans_.end() - 1, time, {}, &ZoneSpan::end);
}

}  // namespace rota
