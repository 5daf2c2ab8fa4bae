#pragma once

#include <chrono>
#include <cstddef>
#include <vector>

#include "common/time.hpp"
#include "scheduler/core/zone.hpp"

namespace rota {

class JsonValue;
class JsonWriter;

/// The `exclude` of a schedule: local dates and daily windows in which nothing is due.
class Exclusion {
 public:
  /// Times of day, without `to`.
  struct Window {
    Duration from;
    Duration to;

    bool operator==(const Window&) const = default;
  };

  /// A time throughout which due times are either all excluded or all kept.
  struct Spell {
    bool excluded = false;
    Time end;
  };

  /// Throws Error.
  static Exclusion read(JsonValue json);
  void write(JsonWriter& json) const;

  bool empty() const { return dates_.empty() && windows_.empty(); }
  std::size_t date_count() const { return dates_.size(); }
  /// The parts of a day that no window covers, in order. There is at least one.
  const std::vector<Window>& open_hours() const { return open_hours_; }

  /// The spell that `time` is in. The next one may be of the same kind.
  Spell spell_at(Time time, const Zone& zone) const;

  bool operator==(const Exclusion&) const = default;

 private:
  void close(Duration from, Duration to);

  /// Sorted.
  std::vector<Date> dates_;
  /// As written, so one may run past midnight.
  std::vector<Window> windows_;
  std::vector<Window> open_hours_{{0h, 24h}};
};

}  // namespace rota
