#include "scheduler/core/dates.hpp"

#include <algorithm>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "scheduler/core/members.hpp"

namespace rota {

std::string format_date(Date date) {
  return format_time(Time(date.time_since_epoch())).substr(0, 10);
}

Date parse_date(std::string_view text) {
  const Time midnight = parse_time(fmt::format("{}T00:00:00Z", utf8_prefix(text, 32)));
  return Date(std::chrono::floor<std::chrono::days>(midnight).time_since_epoch());
}

Date read_date(JsonValue json) {
  const std::string_view text = json.view();
  try {
    return parse_date(text);
  } catch (const Error&) {
    json.fail(Phrase("bad_date", "must be a date such as 2027-12-25"));
  }
}

std::vector<Date> read_dates(JsonValue json) {
  std::vector<Date> dates;
  each_item_up_to(json, max_dates_in_list,
                  [&](JsonValue item) { dates.push_back(read_date(item)); });
  std::ranges::sort(dates);
  dates.erase(std::unique(dates.begin(), dates.end()), dates.end());
  return dates;
}

void write_dates(JsonWriter& json, const std::vector<Date>& dates) {
  json.begin_array();
  for (const Date date : dates) json.value(format_date(date));
  json.end_array();
}

}  // namespace rota
