
#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <string>

#include "common/error.hpp"
#include "common/phrases.hpp"
#include "common/text.hpp"
#include "scheduler/core/cron.hpp"

namespace rota {
namespace {

struct CronField {
  std::string_view name;
  int min = 0;
  int max = 0;
  /// The names of the values from `min` on.
  std::span<const std::string_view> words;
};

constexpr auto month_words =
    std::to_array<std::string_view>({"JANUARY", "FEBRUARY", "MARCH", "APRIL", "MAY", "JUNE", "JULY",
                                     "AUGUST", "SEPTEMBER", "OCTOBER", "NOVEMBER", "DECEMBER"});
constexpr auto weekday_words = std::to_array<std::string_view>(
    {"SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY"});

constexpr CronField second_field{"second", 0, 59};
constexpr CronField minute_field{"minute", 0, 59};
constexpr CronField hour_field{"hour", 0, 23};
constexpr CronField day_field{"day of month", 1, 31};
constexpr CronField month_field{"month", 1, 12, month_words};
constexpr CronField crontab_weekday_field{"day of week", 0, 7, weekday_words};
constexpr CronField quartz_weekday_field{"day of week", 1, 7, weekday_words};
constexpr CronField year_field{"year", first_calendar_year, end_calendar_year - 1};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> cron_shorthands{{
    {"@YEARLY", "0 0 1 1 *"},
    {"@ANNUALLY", "0 0 1 1 *"},
    {"@MONTHLY", "0 0 1 * *"},
    {"@WEEKLY", "0 0 * * 0"},
    {"@DAILY", "0 0 * * *"},
    {"@MIDNIGHT", "0 0 * * *"},
    {"@HOURLY", "0 * * * *"},
}};

constexpr std::size_t max_cron_bytes = 1000;
/// Multiplying seven weekday bits by this repeats them for each week of a month.
constexpr std::uint64_t in_every_week = 1 | 1 << 7 | 1 << 14 | 1 << 21 | 1 << 28;
constexpr std::uint64_t every_weekday = 0x7F * in_every_week;

[[noreturn]] void refuse_cron(Phrase phrase) { throw Error(Cause::invalid, std::move(phrase)); }

std::string_view cron_excerpt(std::string_view part) { return utf8_prefix(part, 40); }

Phrase wrong_cron_field_count(std::size_t count) {
  if (count == 1) {
    return Phrase("cron_has_one_field",
                  "has 1 field; write five as in crontab (minute hour day month weekday), or six "
                  "or seven as in Quartz (second minute hour day month weekday year)");
  }
  return Phrase("cron_field_count",
                "has {count} fields; write five as in crontab (minute hour day month weekday), or "
                "six or seven as in Quartz (second minute hour day month weekday year)",
                count);
}

Phrase bad_cron_value(const CronField& field, std::string_view part, bool quartz) {
  const std::string_view text = cron_excerpt(part);
  const bool needs_quartz = !quartz && part.find_first_of("?LW#") != std::string_view::npos;
  if (field.words.empty() && needs_quartz) {
    return Phrase("cron_bad_number_in_five_fields",
                  "{field} \"{text}\" must be from {min} to {max}; ?, L, W and # need six fields, "
                  "so put the second in front",
                  field.name, text, field.min, field.max);
  }
  if (field.words.empty()) {
    return Phrase("cron_bad_number", "{field} \"{text}\" must be from {min} to {max}", field.name,
                  text, field.min, field.max);
  }
  const std::string_view example = field.words[0].substr(0, 3);
  if (needs_quartz) {
    return Phrase("cron_bad_name_in_five_fields",
                  "{field} \"{text}\" must be from {min} to {max}, or a name such as {example}; ?, "
                  "L, W and # need six fields, so put the second in front",
                  field.name, text, field.min, field.max, example);
  }
  if (&field == &quartz_weekday_field) {
    return Phrase("cron_bad_quartz_weekday",
                  "day of week \"{text}\" must be from 1 to 7, or a name such as SUN; with six or "
                  "seven fields, Sunday is 1",
                  text);
  }
  return Phrase("cron_bad_name",
                "{field} \"{text}\" must be from {min} to {max}, or a name such as {example}",
                field.name, text, field.min, field.max, example);
}

std::optional<int> cron_number(std::string_view text) {
  int number = 0;
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  if (result.ec != std::errc() || result.ptr != end || text.front() == '-') return std::nullopt;
  return number;
}

template <class Visit>
void each_cron_item(std::string_view list, Visit visit) {
  for (std::size_t comma = 0; comma != std::string_view::npos; list.remove_prefix(comma + 1)) {
    comma = list.find(',');
    visit(list.substr(0, comma));
  }
}

}  // namespace

class CronParser {
 public:
  Cron parse(std::string_view text) {
    split(text);
    if (size_ == 1 && parts_[0].starts_with('@')) return CronParser().parse(expand(parts_[0]));
    if (size_ < 5 || size_ > 7) refuse_cron(wrong_cron_field_count(size_));
    quartz_ = size_ > 5;
    const std::span<const std::string_view> part(parts_.begin() + (quartz_ ? 1 : 0), parts_.end());
    cron_.seconds_ = quartz_ ? bits(second_field, parts_[0]) : 1;
    cron_.minutes_ = bits(minute_field, part[0]);
    cron_.hours_ = static_cast<std::uint32_t>(bits(hour_field, part[1]));
    cron_.keeps_pace_ = part[1].starts_with('*');
    cron_.months_ = static_cast<std::uint16_t>(bits(month_field, part[3]));
    quartz_ ? read_quartz_days(part[2], part[4]) : read_crontab_days(part[2], part[4]);
    read_years(size_ == 7 ? part[5] : "*");
    if (!cron_.first_local(LocalTime())) {
      refuse_cron(Phrase("cron_never_fires", "never fires: none of its months has such a day"));
    }
    return cron_;
  }

 private:
  void split(std::string_view text) {
    if (text.size() > max_cron_bytes) {
      refuse_cron(phrases::too_long(max_cron_bytes));
    }
    std::size_t begin = 0;
    for (std::size_t i = 0; i <= text.size(); ++i) {
      const char c = i < text.size() ? text[i] : ' ';
      if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
        if (i > begin && ++size_ <= parts_.size()) parts_[size_ - 1] = {&upper_[begin], i - begin};
        begin = i + 1;
      } else if (c < '!' || c > '~') {
        refuse_cron(Phrase("cron_not_ascii",
                           "character {position} is not plain ASCII; it may be a full-width sign "
                           "or a special space, so type it again",
                           i + 1));
      } else {
        upper_[i] = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
      }
    }
  }

  static std::string_view expand(std::string_view shorthand) {
    for (const auto& [name, expression] : cron_shorthands) {
      if (name == shorthand) return expression;
    }
    refuse_cron(
        Phrase("cron_unknown_shorthand",
               "the shorthands are @yearly, @monthly, @weekly, @daily and @hourly; for an interval "
               "use \"every\", and in place of @reboot use the host's service manager"));
  }

  int value(const CronField& field, std::string_view text) const {
    const std::optional<int> number = cron_number(text);
    if (number && *number >= field.min && *number <= field.max) return *number;
    for (std::size_t i = 0; i < field.words.size() && text.size() >= 3; ++i) {
      if (field.words[i].starts_with(text)) return field.min + static_cast<int>(i);
    }
    refuse_cron(bad_cron_value(field, text, quartz_));
  }

  int step_of(const CronField& field, std::string_view item, std::size_t slash) const {
    if (slash == std::string_view::npos) return 1;
    // crontab(5) takes any step, and one past the field's end leaves only its first value.
    const int most = quartz_ ? field.max - field.min + 1 : 1'000'000;
    const std::optional<int> step = cron_number(item.substr(slash + 1));
    if (step && *step >= 1 && *step <= most) return *step;
    refuse_cron(Phrase(
        "cron_bad_step",
        "{field} \"{text}\" needs a step from 1 to {max}; for another interval use \"every\"",
        field.name, cron_excerpt(item), field.max - field.min + 1));
  }

  /// Visits the values of `*`, `a` or `a-b`, each with an optional `/step`, counted from 0.
  template <class Visit>
  void each_value(const CronField& field, std::string_view item, Visit visit) const {
    const std::size_t slash = item.find('/');
    const std::string_view range = item.substr(0, slash);
    const bool stepped = slash != std::string_view::npos;
    int first = field.min;
    int last = field.max;
    if (range != "*" && !(range.empty() && stepped && quartz_)) {
      const std::size_t dash = range.find('-', 1);
      first = value(field, range.substr(0, dash));
      if (dash != std::string_view::npos) {
        last = value(field, range.substr(dash + 1));
      } else if (!stepped) {
        last = first;
      }
    }
    const int size = field.max - field.min + 1;
    if (&field == &crontab_weekday_field && last == 0 && first > 0) last = 7;
    if (last < first) {
      if (!quartz_ || &field == &year_field) {
        refuse_cron(
            Phrase("cron_range_backwards",
                   "{field} \"{text}\" runs backwards; write ranges that rise, as in 22-23,0-2",
                   field.name, cron_excerpt(item)));
      }
      last += size;
    }
    const int step = step_of(field, item, slash);
    for (int each = first - field.min; each <= last - field.min; each += step) {
      visit(each < size ? each : each - size);
    }
  }

  std::uint64_t bits(const CronField& field, std::string_view list) const {
    if (list == "*") return (std::uint64_t{2} << (field.max - field.min)) - 1;
    std::uint64_t set = 0;
    each_cron_item(list, [&](std::string_view item) {
      each_value(field, item, [&set](int each) { set |= std::uint64_t{1} << each; });
    });
    return set;
  }

  void read_years(std::string_view list) {
    if (list == "*") {
      cron_.years_.set();
      return;
    }
    each_cron_item(list, [this](std::string_view item) {
      each_value(year_field, item, [this](int each) { cron_.years_.set(each); });
    });
  }

  void read_crontab_days(std::string_view days, std::string_view weekdays) {
    cron_.days_ = static_cast<std::uint32_t>(bits(day_field, days));
    const std::uint64_t week = bits(crontab_weekday_field, weekdays);
    cron_.weekdays_ = ((week | week >> 7) & 0x7F) * in_every_week;
    cron_.either_day_ = !days.starts_with('*') && !weekdays.starts_with('*');
  }

  void read_quartz_days(std::string_view days, std::string_view weekdays) {
    const bool any_day = days == "*" || days == "?";
    const bool any_weekday = weekdays == "*" || weekdays == "?";
    if ((!any_day && !any_weekday) || (days == "?" && weekdays == "?")) {
      refuse_cron(Phrase("cron_needs_one_question_mark",
                         "write ? for exactly one of day of month and day of week"));
    }
    each_cron_item(any_day ? "*" : days, [this](std::string_view item) { read_day(item); });
    if (any_weekday) {
      cron_.weekdays_ = every_weekday;
      return;
    }
    each_cron_item(weekdays, [&](std::string_view item) {
      if (days == "*" && is_numeric_weekday(item)) {
        refuse_cron(Phrase("cron_weekday_ambiguous",
                           "day of week \"{text}\" is ambiguous, since Sunday is 1 in Quartz and 0 "
                           "in Spring; write a name such "
                           "as MON, or write ? for the day of month to count as Quartz does",
                           cron_excerpt(item)));
      }
      read_weekday(item);
    });
  }

  static bool is_numeric_weekday(std::string_view item) {
    const std::string_view range = item.substr(0, item.find_first_of("/#"));
    return range.empty() || range.find_first_of("*0123456789") != std::string_view::npos;
  }

  void read_day(std::string_view item) {
    const bool workday = item.ends_with('W');
    const std::string_view day = item.substr(0, item.size() - (workday ? 1 : 0));
    if (day.starts_with('L')) {
      const auto back = day.starts_with("L-") ? cron_number(day.substr(2)) : std::nullopt;
      if (day != "L" && back.value_or(31) > 30) {
        refuse_cron(Phrase("cron_bad_last_day",
                           "day of month \"{text}\" must be L, LW, or L-n with n up to 30",
                           cron_excerpt(item)));
      }
      (workday ? cron_.workdays_from_end_ : cron_.days_from_end_) |= 1U << back.value_or(0);
    } else if (workday) {
      cron_.workdays_ |= 1U << (value(day_field, day) - 1);
    } else {
      cron_.days_ |= static_cast<std::uint32_t>(bits(day_field, item));
    }
  }

  void read_weekday(std::string_view item) {
    const auto add = [this](std::string_view weekday, int week) {
      cron_.weekdays_ |= std::uint64_t{1} << (7 * week + value(quartz_weekday_field, weekday) - 1);
    };
    if (const std::size_t hash = item.find('#'); hash != std::string_view::npos) {
      const int nth = cron_number(item.substr(hash + 1)).value_or(0);
      if (nth < 1 || nth > 5) {
        refuse_cron(Phrase("cron_bad_nth_weekday",
                           "day of week \"{text}\" needs 1 to 5 after the #", cron_excerpt(item)));
      }
      add(item.substr(0, hash), nth - 1);
    } else if (item.size() > 1 && item.ends_with('L')) {
      add(item.substr(0, item.size() - 1), Cron::last_week);
    } else {
      cron_.weekdays_ |= bits(quartz_weekday_field, item == "L" ? "SAT" : item) * in_every_week;
    }
  }

  Cron cron_;
  bool quartz_ = false;
  std::size_t size_ = 0;
  /// Views of `upper_`, which holds the text in capitals.
  std::array<std::string_view, 7> parts_;
  std::array<char, max_cron_bytes> upper_;
};

Cron Cron::parse(std::string_view text) {
  CronParser parser;
  return parser.parse(text);
}

}  // namespace rota
