#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "common/time.hpp"
#include "scheduler/core/calendar.hpp"

namespace rota {

class JsonValue;
class JsonWriter;
class Zone;

/// What becomes of a due time that is not on a working day.
enum class OnHoliday : std::uint8_t { skip, next, previous };
constexpr auto names_of(OnHoliday) {
  return std::to_array<std::string_view>({"skip", "next", "previous"});
}

/// Consecutive due times of one schedule.
struct Stretch {
  Time first;
  Time last;
  std::int64_t count = 0;
};

/// When a job is due. Immutable, cheap to copy, and safe to share between threads.
///
/// `anchor` gives an `every` schedule without `start` its phase: it is any earlier due time, or
/// the moment of scheduling. Other kinds ignore it. `calendar` is the one that it names, if any.
class Schedule {
 public:
  enum class Kind : std::uint8_t { manual, cron, every, delay, at };

  /// Manual only.
  Schedule() = default;

  /// Validates as it reads. Throws Error.
  static Schedule read(JsonValue json);
  /// Writes what read() reads. Not for a manual schedule.
  void write(JsonWriter& json) const;

  Kind kind() const;
  /// Whether its due times are the same whenever it is scheduled.
  bool has_fixed_times() const;
  /// The most by which a fire is put off. Due times do not include it.
  Duration jitter() const;
  const Zone& zone() const;
  /// Empty if it has none.
  const std::string& calendar_name() const;
  /// Whether the two differ at most in their `jitter`.
  bool has_due_times_of(const Schedule& other) const;
  /// If both are `every` or both `delay`, with one interval: the anchor, or the end of the last
  /// run, by which this one keeps the beat of `before`, which is next due at `due`.
  std::optional<Time> anchor_from(const Schedule& before, Time due) const;

  /// The first due time strictly after `after`, within `start` and `end` and outside `exclude`.
  /// For `delay`, `after` is when the last run ended.
  std::optional<Time> next_after(Time after, Time anchor, const Calendar* calendar = nullptr) const;

  /// The due times from `first`, which is one, up to and including `until`.
  Stretch stretch(Time first, Time until, const Calendar* calendar = nullptr) const;
  /// Whether stretch() does without visiting each, so that a year of a secondly schedule takes
  /// under a millisecond. Several crons and moved due times may coincide, and must be visited.
  bool counts_quickly() const;
  /// Like stretch(), by visiting at most so many.
  Stretch first_few(Time first, Time until, std::int64_t most, const Calendar* calendar) const;

  bool operator==(const Schedule& other) const;

 private:
  struct Rule;
  std::shared_ptr<const Rule> rule_;
};

}  // namespace rota
