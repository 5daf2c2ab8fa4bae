#include "common/time.hpp"

#include <cctz/time_zone.h>
#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rota {
namespace {

struct DurationUnit {
  std::string_view suffix;
  Duration length;
};

constexpr std::array<DurationUnit, 5> duration_units{
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};
constexpr Duration longest_duration = 36525 * 24h;

}  // namespace

Time wall_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Now read_clocks() {
  return {wall_now(), std::chrono::floor<Duration>(std::chrono::steady_clock::now())};
}

std::string format_time(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  std::string text =
      fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}"), static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                  clock.hours().count(), clock.minutes().count(), clock.seconds().count());
  if (clock.subseconds() != 0ms) {
    text += fmt::format(FMT_COMPILE(".{:03}"), clock.subseconds().count());
  }
  return text += 'Z';
}

Time parse_time(std::string_view text) {
  constexpr Time end_of_year_9999 = from_millis(253'402'300'800'000);
  const std::string upper = in_capitals(std::string(text));
  Time time;
  const bool parsed = text.size() <= 64 && text.find('\0') == std::string_view::npos &&
                      cctz::parse("%E4Y-%m-%dT%H:%M:%E*S%Ez", upper, cctz::utc_time_zone(), &time);
  if (!parsed || time < Time() || time >= end_of_year_9999) {
    throw Error(Cause::invalid, Phrase("bad_time",
                                       "\"{text}\" is not an RFC 3339 time from 1970 on, such as "
                                       "2027-03-01T09:30:00Z or 2027-03-01T17:30:00+08:00",
                                       utf8_prefix(text, 64)));
  }
  return time;
}

std::string format_duration(Duration duration) {
  if (duration <= 0ms) return "0s";
  std::string text;
  for (const DurationUnit& unit : duration_units) {
    if (duration >= unit.length) text += fmt::format("{}{}", duration / unit.length, unit.suffix);
    duration %= unit.length;
  }
  return text;
}

Duration parse_duration(std::string_view text) {
  const std::string_view shown = utf8_prefix(text, 64);
  const auto malformed = [shown] {
    return Error(Cause::invalid,
                 Phrase("bad_duration",
                        "\"{text}\" is not a duration such as 500ms, 90s, 1h30m or 30d", shown));
  };
  if (text.empty()) throw malformed();

  Duration total{};
  const auto* allowed = duration_units.begin();  // Units go from large to small, each once.
  for (std::string_view rest = text; !rest.empty();) {
    std::uint64_t amount = 0;
    const auto [end, status] = std::from_chars(rest.data(), rest.data() + rest.size(), amount);
    if (status == std::errc::invalid_argument) throw malformed();
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
    const std::string_view suffix = rest.substr(0, rest.find_first_of("0123456789"));
    rest.remove_prefix(suffix.size());

    const auto* unit = std::find_if(allowed, duration_units.end(),
                                    [suffix](const auto& each) { return each.suffix == suffix; });
    if (unit == duration_units.end()) throw malformed();
    allowed = unit + 1;
    if (status != std::errc() ||
        amount > static_cast<std::uint64_t>((longest_duration - total) / unit->length)) {
      throw Error(Cause::invalid,
                  Phrase("duration_over_100_years",
                         "\"{text}\" is longer than the limit of 100 years", shown));
    }
    total += static_cast<std::int64_t>(amount) * unit->length;
  }
  return total;
}

}  // namespace rota
