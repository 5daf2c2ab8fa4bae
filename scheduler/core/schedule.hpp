#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/time.hpp"

namespace rota {

class JsonValue;
class JsonWriter;

/// Consecutive due times of one schedule.
struct Stretch {
  Time first;
  Time last;
  std::int64_t count = 0;
};

/// When a job is due. Immutable, cheap to copy, and safe to share between threads.
///
/// `anchor` gives an `every` schedule without `start` its phase: it is any earlier due time, or
/// the moment of scheduling. Other kinds ignore it.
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

  /// The first due time strictly after `after`, within `start` and `end` and outside `exclude`.
  /// For `delay`, `after` is when the last run ended.
  std::optional<Time> next_after(Time after, Time anchor) const;

  /// The due times from `first`, which is one, up to and including `until`. It does not visit
  /// each of them: a year of a secondly schedule takes well under a millisecond.
  Stretch stretch(Time first, Time until) const;

  bool operator==(const Schedule& other) const;

 private:
  struct Rule;
  std::shared_ptr<const Rule> rule_;
};

}  // namespace rota
