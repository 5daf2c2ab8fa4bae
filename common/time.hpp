#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace rota {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
/// A wall-clock instant. Due times and everything that is stored use it.
using Time = std::chrono::sys_time<Duration>;
/// A monotonic instant. Timeouts and liveness use it.
using Tick = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// Both clocks, read together.
struct Now {
  Time wall;
  Tick steady;
};

Now read_clocks();
Time wall_now();

constexpr std::int64_t to_millis(Time time) { return time.time_since_epoch().count(); }
constexpr Time from_millis(std::int64_t millis) { return Time(Duration(millis)); }

/// RFC 3339 in UTC, with milliseconds only when there are any.
std::string format_time(Time time);
/// Reads RFC 3339 with any offset. Throws Error.
Time parse_time(std::string_view text);

/// The shortest form that parse_duration reads back: `500ms`, `1m30s`, `30d`.
std::string format_duration(Duration duration);
/// Reads `500ms`, `90s`, `1h30m` or `30d`, up to 100 years. Throws Error.
Duration parse_duration(std::string_view text);

}  // namespace rota
