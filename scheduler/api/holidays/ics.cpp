// From the events of an iCalendar file to the days that they cover.

#include <libical/ical.h>

#include <algorithm>
#include <memory>
#include <span>

#include "common/text.hpp"
#include "scheduler/api/holidays/ics_events.hpp"

namespace rota::api::holidays {
namespace {

Day day_on(LocalTime clock) {
  return Day(std::chrono::floor<std::chrono::days>(clock.time_since_epoch()));
}

Day new_year(int year) { return std::chrono::year(year) / 1 / 1; }

icaltimetype ical_date(Day day) {
  const std::chrono::year_month_day date(day);
  // Not icaltime_null_date(), whose hour of -1 moves repeats back a day or makes them endless.
  icaltimetype time = icaltime_null_time();
  time.is_date = 1;
  time.year = static_cast<int>(date.year());
  time.month = static_cast<int>(static_cast<unsigned>(date.month()));
  time.day = static_cast<int>(static_cast<unsigned>(date.day()));
  return time;
}

/// The values in one of a rule's BY lists.
std::span<const short> listed(std::span<const short> list) {
  return {list.begin(), std::ranges::find(list, short{ICAL_RECURRENCE_ARRAY_MAX})};
}

/// libical cannot be interrupted, checks few ranges, and searches up to the year 20000 for a rule
/// that matches no day. These bounds keep that search short, and leave it what holidays need.
bool is_tractable(const icalrecurrencetype& rule) {
  constexpr std::size_t most_values = 32;
  std::size_t values = 0;
  const auto within = [&](std::span<const short> list, int least, int greatest) {
    values += listed(list).size();
    return std::ranges::all_of(listed(list),
                               [&](int n) { return n != 0 && n >= least && n <= greatest; });
  };
  // A weekday and its place in the month or year share one number.
  constexpr int last_weekday = 53 * 8 + 7;
  return rule.freq >= ICAL_DAILY_RECURRENCE && rule.freq <= ICAL_YEARLY_RECURRENCE &&
         rule.interval >= 1 && rule.interval <= 366 && listed(rule.by_week_no).empty() &&
         within(rule.by_month, 1, 12) && within(rule.by_month_day, -31, 31) &&
         within(rule.by_year_day, -366, 366) && within(rule.by_set_pos, -366, 366) &&
         within(rule.by_day, -last_weekday, last_weekday) && values <= most_values;
}

/// In daily and weekly rules, libical 3.0 ignores BYSETPOS and days counted from the month's end.
bool is_followed_faithfully(const icalrecurrencetype& rule) {
  return rule.freq >= ICAL_MONTHLY_RECURRENCE ||
         (listed(rule.by_set_pos).empty() &&
          std::ranges::all_of(listed(rule.by_month_day), [](int day) { return day > 0; }));
}

icalrecurrencetype parse_rule(const RepeatRule& written) {
  const std::string text = in_capitals(written.text);
  const bool is_plain = text.size() <= 500 && text.find("RSCALE") == std::string::npos;
  if (is_plain) {
    icalrecurrencetype rule = icalrecurrencetype_from_string(text.c_str());
    // Only the days matter.
    rule.by_hour[0] = rule.by_minute[0] = rule.by_second[0] = ICAL_RECURRENCE_ARRAY_MAX;
    if (is_tractable(rule) && is_followed_faithfully(rule)) return rule;
  }
  throw refusal(
      Phrase("import_unsupported_rule",
             "line {line}: the rule \"{value}\" is not supported; use a plain daily, weekly, "
             "monthly or yearly one, or list its dates in RDATE",
             written.line, excerpt(written.text)));
}

/// Reads one zone's times on the clock of another. The system's rules are used, since expanding
/// those in the file could take any time. A zone that only the file knows, such as Outlook's
/// "China Standard Time", has its summer offset all year, which matters only beside a time in UTC.
class Clocks {
 public:
  explicit Clocks(const IcsFile& file) : file_(file) {}

  LocalTime read(const Moment& moment, const std::string& zone) {
    if (moment.zone == zone || moment.zone.empty() || zone.empty()) return moment.clock;
    const Time as_if_utc(moment.clock.time_since_epoch());
    const Time instant =
        as_if_utc - offset_at(moment.zone, as_if_utc - offset_at(moment.zone, as_if_utc));
    return LocalTime(instant.time_since_epoch() + offset_at(zone, instant));
  }

 private:
  Duration offset_at(const std::string& name, Time instant) {
    const auto [known, is_new] = zones_.try_emplace(name);
    try {
      if (is_new) known->second = &Zone::named(name);
    } catch (const Error&) {
      if (!file_.offsets.contains(name)) {
        throw refusal(Phrase("import_unknown_zone", "it does not define the time zone \"{zone}\"",
                             excerpt(name)));
      }
    }
    return known->second != nullptr ? known->second->span_at(instant).offset
                                    : file_.offsets.at(name);
  }

  const IcsFile& file_;
  std::map<std::string, const Zone*> zones_;
};

class Expansion {
 public:
  Expansion(const IcsFile& file, int present_year, const Checkpoint& checkpoint)
      : file_(file),
        clocks_(file),
        checkpoint_(checkpoint),
        first_repeat_(new_year(present_year - years_back)),
        last_repeat_(new_year(present_year + years_ahead + 1) - std::chrono::days(1)) {
    for (const IcsEvent& event : file.events) {
      if (event.replaces) replaced_.emplace(event.uid, *event.replaces);
      marks_days_off_ = marks_days_off_ || event.special_day == "WORK-HOLIDAY";
    }
  }

  void add(const IcsEvent& event) {
    if (event.cancelled) return;
    const bool worked = event.special_day == "ALTERNATE-WORKDAY" ||
                        (event.special_day != "WORK-HOLIDAY" && names_a_workday(event.summary));
    // Apple's and Google's feeds also have festivals and solar terms, on which people work.
    const bool day_off =
        marks_days_off_ ? event.special_day == "WORK-HOLIDAY" : !event.is_observance;
    if (!worked && !day_off) return;
    if (!event.start) {
      throw refusal(Phrase("import_event_without_start", "line {line}: this event has no DTSTART",
                           event.line));
    }

    const Moment& start = *event.start;
    const std::string& zone = zone_of(start);
    const Duration length = length_of({start, event.end, event.length}, 0s);
    const std::set<Day> excluded = exclusions_of(event, zone);
    const auto cover = [&](const Moment& from, Duration lasting, bool repeats) {
      checkpoint_();
      const LocalTime begin = clocks_.read(from, zone);
      const Day first = day_on(begin);
      // The end is exclusive. Many feeds give a single day an end that equals its start.
      const Day last = lasting == 0s ? first : day_on(begin + lasting - 1ms);
      const Day earliest = repeats ? first_repeat_ : new_year(first_calendar_year);
      if (excluded.contains(first) || first < earliest) return;
      days_.add(first, lasting < 0s ? first - std::chrono::days(1) : last, worked, event.line);
    };

    cover(start, length, !event.rules.empty());
    for (const Occurrence& extra : event.extra) cover(extra.start, length_of(extra, length), false);
    for (const RepeatRule& rule : event.rules) {
      each_repeat(rule, start, [&](const Moment& repeat) { cover(repeat, length, true); });
    }
  }

  MarkedDays take() { return std::move(days_); }

 private:
  /// The zone whose midnights divide an event's days.
  const std::string& zone_of(const Moment& start) const {
    return start.zone == "UTC" && !file_.home_zone.empty() ? file_.home_zone : start.zone;
  }

  Duration length_of(const Occurrence& occurrence, Duration otherwise) {
    if (!occurrence.end) return occurrence.length.value_or(otherwise);
    const std::string& zone = zone_of(occurrence.start);
    return clocks_.read(*occurrence.end, zone) - clocks_.read(occurrence.start, zone);
  }

  std::set<Day> exclusions_of(const IcsEvent& event, const std::string& zone) {
    std::set<Day> days;
    const auto exclude = [&](const Moment& moment) {
      checkpoint_();
      days.insert(day_on(clocks_.read(moment, zone)));
    };
    std::ranges::for_each(event.excluded, exclude);
    if (event.replaces) return days;
    for (auto [each, end] = replaced_.equal_range(event.uid); each != end; ++each) {
      exclude(each->second);
    }
    return days;
  }

  /// The last day on which a repeat may start.
  Day last_day_of(const icalrecurrencetype& rule, const Moment& start, Duration time_of_day) {
    const icaltimetype& until = rule.until;
    const std::optional<Day> day = day_of(until.year, until.month, until.day);
    if (!day || until.is_date != 0) return std::min(day.value_or(last_repeat_), last_repeat_);
    const LocalTime clock = LocalTime(day->time_since_epoch()) + std::chrono::hours(until.hour) +
                            std::chrono::minutes(until.minute) + std::chrono::seconds(until.second);
    const Moment limit{clock, false, icaltime_is_utc(until) != 0 ? "UTC" : ""};
    return std::min(day_on(clocks_.read(limit, start.zone) - time_of_day), last_repeat_);
  }

  template <class Visit>
  void each_repeat(const RepeatRule& written, const Moment& start, Visit visit) {
    checkpoint_();
    const Day first = day_on(start.clock);
    const Duration time_of_day = start.clock.time_since_epoch() - first.time_since_epoch();
    icalrecurrencetype rule = parse_rule(written);
    const Day last = last_day_of(rule, start, time_of_day);
    if (last < first) return;
    rule.until = ical_date(last);
    // Before 1583 libical counts in the Julian calendar.
    const std::unique_ptr<icalrecur_iterator, void (*)(icalrecur_iterator*)> repeats(
        first < new_year(1583) ? nullptr : icalrecur_iterator_new(rule, ical_date(first)),
        icalrecur_iterator_free);
    if (!repeats) {
      throw refusal(Phrase("import_rule_without_dates", "line {line}: \"{value}\" gives no dates",
                           written.line, excerpt(written.text)));
    }
    for (;;) {
      const icaltimetype next = icalrecur_iterator_next(repeats.get());
      const std::optional<Day> day = day_of(next.year, next.month, next.day);
      if (!day || *day > last) return;
      visit({LocalTime(day->time_since_epoch()) + time_of_day, start.is_date, start.zone});
    }
  }

  const IcsFile& file_;
  Clocks clocks_;
  const Checkpoint& checkpoint_;
  Day first_repeat_;
  Day last_repeat_;
  /// By UID, the times of a series for which another event stands in.
  std::multimap<std::string, Moment> replaced_;
  bool marks_days_off_ = false;
  MarkedDays days_;
};

}  // namespace

MarkedDays read_ics(std::string_view text, int present_year, const Checkpoint& checkpoint) {
  const IcsFile file = read_ics_events(text, checkpoint);
  Expansion expansion(file, present_year, checkpoint);
  for (const IcsEvent& event : file.events) expansion.add(event);
  return expansion.take();
}

}  // namespace rota::api::holidays
