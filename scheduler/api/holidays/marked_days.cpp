#include "scheduler/api/holidays/marked_days.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "common/time.hpp"
#include "scheduler/core/zone.hpp"

namespace rota::api::holidays {
namespace {

std::string written_day(Day day) { return format_time(day).substr(0, 10); }

bool is_in_calendar_years(Day day) {
  const int year = static_cast<int>(std::chrono::year_month_day(day).year());
  return year >= first_calendar_year && year < end_calendar_year;
}

}  // namespace

std::optional<Day> day_of(int year, int month, int day) {
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31) return {};
  const auto date = std::chrono::year(year) / month / day;
  return date.ok() ? std::optional<Day>(date) : std::nullopt;
}

Error refusal(Phrase phrase) { return {Cause::invalid, std::move(phrase), "text"}; }

Error no_such_date(int line, std::string_view written) {
  return refusal(Phrase("import_no_such_date", "line {line}: there is no such date as \"{value}\"",
                        line, excerpt(written)));
}

std::string excerpt(std::string_view text) {
  text = trim_blanks(text);
  const std::string_view start = utf8_prefix(text, 80);
  return std::string(start) + (start.size() < text.size() ? "…" : "");
}

std::vector<std::string_view> lines_of(std::string_view text) {
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end =
        std::ranges::find_if(text, [](char c) { return c == '\r' || c == '\n'; }) - text.begin();
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  return lines;
}

bool names_a_workday(std::string_view name) {
  const std::string words = in_capitals(std::string(name));
  const auto has_any = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](auto part) { return words.find(part) != words.npos; });
  };
  if (has_any({"不上班", "不补班", "不補班", "停止上班", "非工作日", "NON-WORK", "NON WORK",
               "NONWORK", "NON_WORK", "NOT A WORK", "OBSERVED", "NEXT WORK", "FOLLOWING WORK",
               "PREVIOUS WORK", "PRECEDING WORK", "一个工作日"})) {
    return false;
  }
  return has_any({"补班", "補班", "上班", "（班）", "(班)", "「班」", "【班】", "[班]", "工作日",
                  "WORKDAY", "WORKING DAY", "WORK DAY"});
}

void MarkedDays::add(Day first, Day last, bool worked, int line) {
  if (last < first) {
    throw refusal(
        Phrase("import_ends_before_start", "line {line}: it ends before it starts", line));
  }
  if (last - first >= longest_stretch) {
    throw refusal(Phrase("import_stretch_too_long", "line {line}: it lasts over {limit} days", line,
                         longest_stretch.count()));
  }
  if (!is_in_calendar_years(first) || !is_in_calendar_years(last)) {
    throw refusal(Phrase("import_year_out_of_range",
                         "line {line}: the year must be from {first} to {last}", line,
                         first_calendar_year, end_calendar_year - 1));
  }
  std::set<Day>& days = worked ? workdays_ : holidays_;
  for (Day day = first; day <= last; day += std::chrono::days(1)) days.insert(day);
  if (days.size() > most_of_a_kind) {
    throw refusal(Phrase("import_too_many_dates",
                         "line {line}: a calendar holds up to {limit} holidays and as many "
                         "workdays, and the file has more",
                         line, most_of_a_kind));
  }
}

std::vector<std::string> MarkedDays::holidays() const {
  std::vector<std::string> dates;
  for (const Day day : holidays_) {
    if (!workdays_.contains(day)) dates.push_back(written_day(day));
  }
  return dates;
}

std::vector<std::string> MarkedDays::workdays() const {
  std::vector<std::string> dates(workdays_.size());
  std::ranges::transform(workdays_, dates.begin(), written_day);
  return dates;
}

}  // namespace rota::api::holidays
