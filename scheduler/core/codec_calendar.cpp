#include <algorithm>
#include <array>

#include "scheduler/core/codec.hpp"
#include "scheduler/core/codec_parts.hpp"

namespace rota {
namespace {

constexpr auto weekday_names = std::to_array<std::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

std::size_t read_weekday(JsonValue json) {
  const std::string given = in_capitals(json.text(16));
  for (std::size_t day = 0; day < weekday_names.size(); ++day) {
    if (given.size() >= 3 && in_capitals(std::string(weekday_names[day])).starts_with(given))
      return day;
  }
  json.fail(phrases::not_a_choice("mon, tue, wed, thu, fri, sat, sun"));
}

}  // namespace

Calendar read_calendar(JsonValue json) {
  const JsonMembers members(json,
                            {"name", "description", "weekdays", "holidays", "workdays", "status"});
  Calendar calendar{.name = read_group_name(members.at("name"))};
  if (calendar.name == "import") {
    members.at("name").fail(
        Phrase("calendar_name_reserved", "is the path of another call; choose another name"));
  }
  if (const auto v = members.find("description"))
    calendar.description = v->text(max_description_bytes);
  if (const auto v = members.find("weekdays")) {
    calendar.weekdays.reset();
    for (const std::size_t day : read_distinct(*v, 32, read_weekday)) calendar.weekdays.set(day);
  }
  if (const auto v = members.find("holidays")) calendar.holidays = read_dates(*v);
  if (const auto v = members.find("workdays")) calendar.workdays = read_dates(*v);
  for (const Date date : calendar.workdays) {
    if (!std::ranges::binary_search(calendar.holidays, date)) continue;
    members.at("workdays")
        .fail(Phrase("holiday_and_workday", "{date} is also in holidays", format_date(date)));
  }
  if (calendar.weekdays.none() && calendar.workdays.empty())
    json.fail(Phrase("calendar_without_days", "has no working day: give weekdays or workdays"));
  return calendar;
}

void write_calendar_members(JsonWriter& json, const Calendar& calendar) {
  json.field("name", calendar.name).field("description", calendar.description);
  json.key("weekdays").begin_array();
  for (std::size_t day = 0; day < weekday_names.size(); ++day) {
    if (calendar.weekdays[day]) json.value(weekday_names[day].substr(0, 3));
  }
  json.end_array();
  write_dates(json.key("holidays"), calendar.holidays);
  write_dates(json.key("workdays"), calendar.workdays);
}

}  // namespace rota
