#include "scheduler/core/zone.hpp"

#include <cctz/time_zone.h>
#include <xxhash.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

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

/// Empty if the system has no such zone.
std::vector<ZoneSpan> read_spans(const std::string& name, std::size_t reloads) {
  // cctz keeps what it has read under a name for good, a failure too.
  std::string path = name;
  for (std::size_t i = 0; i < reloads && name != "UTC"; ++i) path.insert(0, "./");
  cctz::time_zone zone;
  if (!looks_like_zone(name) || !cctz::load_time_zone(path, &zone)) return {};
  const auto offset_at = [&zone](Time time) -> Duration {
    return std::chrono::seconds(zone.lookup(time).offset);
  };
  constexpr Duration ages = 20'000 * 365 * 24h;
  Time time;
  std::vector<ZoneSpan> spans{{time - ages, time + ages, offset_at(time)}};
  cctz::time_zone::civil_transition change;
  while (zone.next_transition(time, &change) && change.to.year() < end_calendar_year) {
    time = zone.lookup(change.to).trans;
    const Duration jump = offset_at(time) - spans.back().offset;
    if (jump == 0ms) continue;
    spans.back().end = time;
    spans.push_back({time, Time(ages), offset_at(time), jump});
  }
  return spans;
}

struct LoadedZones {
  std::mutex mutex;
  std::map<std::string_view, Zone*> by_name;
  /// The first few names that were not found.
  std::set<std::string> missing;
  std::size_t reloads = 0;
};

LoadedZones& loaded_zones() {
  // Never destroyed, so that a thread which outlives main() keeps its schedules.
  static auto& zones = *new LoadedZones();
  return zones;
}

}  // namespace

Zone::Zone(std::string name, Spans spans)
    : name_(std::move(name)), spans_(&editions_.emplace_back(std::move(spans))) {}

const Zone& Zone::named(std::string_view name) {
  constexpr std::size_t most_missing = 1000;
  LoadedZones& zones = loaded_zones();
  const std::lock_guard lock(zones.mutex);
  if (const auto found = zones.by_name.find(name); found != zones.by_name.end())
    return *found->second;
  const std::string current = current_zone_name(name);
  if (const auto found = zones.by_name.find(current); found != zones.by_name.end())
    return *found->second;
  Spans spans = read_spans(current, zones.reloads);
  if (spans.empty()) {
    if (looks_like_zone(current) && zones.missing.size() < most_missing)
      zones.missing.insert(current);
    throw Error(Cause::invalid, Phrase("unknown_time_zone",
                                       "\"{zone}\" is not a time zone; give an IANA name with its "
                                       "capitals, such as Asia/Shanghai, America/New_York or UTC",
                                       utf8_prefix(current, 64)));
  }
  auto* const zone = new Zone(current, std::move(spans));
  zones.by_name.emplace(zone->name(), zone);
  return *zone;
}

bool Zone::reload() {
  LoadedZones& zones = loaded_zones();
  const std::lock_guard lock(zones.mutex);
  ++zones.reloads;
  bool changed = std::erase_if(zones.missing, [&](const std::string& name) {
                   return !read_spans(name, zones.reloads).empty();
                 }) > 0;
  for (const auto& [name, zone] : zones.by_name) {
    // A zone that has gone from the system keeps its last rules.
    Spans spans = read_spans(zone->name_, zones.reloads);
    if (spans.empty() || spans == *zone->spans_) continue;
    zone->spans_ = &zone->editions_.emplace_back(std::move(spans));
    changed = true;
  }
  return changed;
}

std::int64_t Zone::fingerprint() {
  LoadedZones& zones = loaded_zones();
  const std::lock_guard lock(zones.mutex);
  XXH64_hash_t hash = 0;
  for (const auto& [name, zone] : zones.by_name) {
    if (name == "UTC") continue;
    const Spans& spans = *zone->spans_;
    hash = XXH3_64bits_withSeed(spans.data(), spans.size() * sizeof(ZoneSpan), hash);
  }
  return static_cast<std::int64_t>(hash >> 1);
}

const Zone& Zone::utc() {
  static const Zone& zone = named("UTC");
  return zone;
}

Date Zone::date_of(Time time) const {
  return std::chrono::floor<std::chrono::days>(span_at(time).local(time));
}

Time Zone::instant(LocalTime local) const {
  const ZoneSpan* span = &span_at(Time(local.time_since_epoch()) - 24h);
  while (span->instant(local) >= span->end && &span_at(span->end) != span)
    span = &span_at(span->end);
  return std::max(span->instant(local), span->begin);
}

const ZoneSpan& Zone::span_at(Time time) const {
  const Spans& spans = *spans_;
  return *std::ranges::upper_bound(spans.begin(), spans.end() - 1, time, {}, &ZoneSpan::end);
}

}  // namespace rota
