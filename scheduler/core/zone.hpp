#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "common/time.hpp"
#include "scheduler/core/dates.hpp"

namespace rota {

/// A reading of a zone's wall clock.
using LocalTime = std::chrono::local_time<Duration>;

/// Calendars are worked out for the years from the first up to, but without, the second.
inline constexpr int first_calendar_year = 1970;
inline constexpr int end_calendar_year = 2200;

/// A time during which a zone's offset from UTC stays the same.
struct ZoneSpan {
  Time begin;
  Time end;
  Duration offset{};
  /// How far the clocks jumped at `begin`: positive in spring, negative in autumn.
  Duration jump{};

  bool operator==(const ZoneSpan&) const = default;

  LocalTime local(Time time) const { return LocalTime(time.time_since_epoch() + offset); }
  Time instant(LocalTime local) const { return Time(local.time_since_epoch() - offset); }
};

/// An IANA time zone. Each is loaded once and lives as long as the process.
class Zone {
 public:
  /// An old name gives the zone under its current one. Safe to call from any thread. Throws Error.
  static const Zone& named(std::string_view name);
  static const Zone& utc();
  /// Reads the system's rules again. Returns whether a zone's have changed, or one that could not
  /// be loaded now can.
  static bool reload();
  /// A hash of the rules of the zones that are loaded.
  static std::int64_t fingerprint();

  const std::string& name() const { return name_; }
  const ZoneSpan& span_at(Time time) const;
  Date date_of(Time time) const;
  /// When the clocks first show this, or the end of the gap that skips it.
  Time instant(LocalTime local) const;

 private:
  using Spans = std::vector<ZoneSpan>;

  Zone(std::string name, Spans spans);

  std::string name_;
  /// Every edition is kept, since another thread may be reading an earlier one.
  std::deque<Spans> editions_;
  std::atomic<const Spans*> spans_;
};

}  // namespace rota
